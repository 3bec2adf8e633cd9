// What the chat example promises, in a real browser. scripts/examples.mjs runs this, since it needs Chromium.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import { readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { request } from 'node:http';
import { createRequire } from 'node:module';
import { connect } from 'node:net';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { after, test } from 'node:test';

import { AGENTS } from '../support/agents.mjs';
import { uniqueSleep, until } from '../support/processes.mjs';
import { processesIn } from '../support/sandboxes.mjs';
import { startChat, tour } from './chat-staging.mjs';
import { example } from './staging.mjs';

const { chromium } = createRequire(example('package.json'))('playwright-core');
const browser = await chromium.launch({ executablePath: process.env.CHROMIUM, args: ['--disable-gpu'] });
after(() => browser.close());

/** Opens the page and chooses the agent. The test ends with Ctrl-C, after which nothing may be alive. */
function inBrowser(name, scriptOf, body, agents = AGENTS) {
  for (const agent of agents) {
    test(`chat with ${agent}: ${name}`, async (t) => {
      const chat = await startChat(scriptOf);
      const page = await browser.newPage({ viewport: { width: 860, height: 720 } });
      t.after(() => page.close().finally(chat.close));
      const errors = [];
      page.on('pageerror', (error) => errors.push(error));
      await page.goto(chat.url);
      await page.getByLabel('Agent').selectOption(agent);

      const button = (label) => page.getByRole('button', { name: label });
      const tools = {
        ...chat,
        page,
        button,
        texts: (selector) => page.locator(selector).allTextContents(),
        shown: (selector, hasText) => page.locator(selector, { hasText }).waitFor(),
        files: () => readdirSync(chat.workspace),
        sent: () => JSON.stringify(chat.stages[agent].modelRequests().at(-1)),
        idle: () => page.locator('#stop:disabled').waitFor(),
        async say(message) {
          await page.getByLabel('Message').fill(message);
          await page.getByLabel('Message').press('Enter');
          await page.locator('.user', { hasText: message }).waitFor();
        },
      };
      await body(tools, agent).catch(async (error) => {
        t.diagnostic(`The page shows: ${await page.locator('body').innerText()}`);
        throw error;
      });
      assert.deepEqual(errors, []);
      chat.server.kill('SIGINT');
      await until(() => processesIn(chat.root).length === 0, 'the end of every process');
    });
  }
}

inBrowser('a plan, a function, an approval, and markup as text', tour, async (chat) => {
  const { page, say, shown, texts, button, idle, files, sent, workspace } = chat;
  await say('Show me.');
  await shown('.request', 'echo hello > note.txt');
  assert.deepEqual(await texts('#plan .done'), ['Look up the time in Tokyo']);
  assert.deepEqual(await texts('#plan .active'), ['Write a note']);
  assert.match((await texts('.call.completed')).join(), /local_time.*Asia\/Tokyo.*GMT\+9/s);
  assert.match(sent(), /GMT\+9/);
  assert.deepEqual(files(), []);

  await button('Allow').click();
  await idle();
  assert.equal(readFileSync(join(workspace, 'note.txt'), 'utf8'), 'hello\n');
  assert.deepEqual(await texts('.agent'), ['That was the tour. I am only a script, and <b>this</b> is only text.']);
  assert.deepEqual(await texts('.agent *, .request, .note, #plan :not(.done)'), []);

  await page.reload();
  await say('Again.');
  await shown('.request', 'note.txt');
  assert.doesNotMatch(sent(), /Show me/);
});

inBrowser(
  'a denied command does not run, and a message during the turn steers it',
  ({ ask, say }) => [ask('touch denied # \u202e<i>'), say('Turned left.')],
  async ({ say, shown, texts, button, idle, files, sent }, agent) => {
    await say('Go.');
    await shown('.request', String.raw`touch denied # \u{202e}<i>`);
    await say('TURN LEFT');
    await button('Deny').click();
    await idle();
    assert.deepEqual([await texts('.steering'), await texts('.agent')], [['TURN LEFT'], ['Turned left.']]);
    assert.deepEqual([(await texts('.call.denied')).length, await texts('.request, .note, i'), files()], [1, [], []]);
    assert.match(sent(), /TURN LEFT/);
    if (agent === 'claude') assert.match(sent(), /The user said no/);
  },
);

inBrowser(
  'Stop withdraws a request, and the conversation goes on',
  ({ ask, say }) => [ask('touch unanswered'), say('Still here.')],
  async ({ page, say, shown, texts, button, idle, files }) => {
    await say('Go.');
    await shown('.request', 'touch unanswered');
    await say('NEVER HEARD');
    await button('Stop').click();
    await idle();
    await page.locator('.request').waitFor({ state: 'detached' });
    await shown('.note', 'steering message');
    await say('Hello?');
    await shown('.agent', 'Still here.');
    assert.deepEqual([await texts('.steering'), files()], [['NEVER HEARD'], []]);
  },
);

inBrowser(
  'text shows as it comes, and disappears if it is abandoned',
  ({ begin }) => [begin('Half a <i>thought')],
  async ({ say, shown, texts, idle, stages }, agent) => {
    await say('Go.');
    await shown('.agent', 'Half a <i>thought');
    await stages[agent].mock.close();
    await idle();
    // Claude keeps what it had, as a block with another id.
    assert.deepEqual(await texts('.agent, i'), agent === 'claude' ? ['Half a <i>thought'] : []);
    assert.notDeepEqual(await texts('.note'), []);
  },
);

inBrowser(
  'abandoned text gives way to the next block, while the turn still runs',
  ({ begin, say, ask }, agent) =>
    agent === 'claude'
      ? [
          { text: 'Abandoned', streamError: 'api_error' },
          { ...say('Kept'), ...ask('touch a') },
        ]
      : [begin('Abandoned'), [...say('Kept'), ask('touch a')]],
  async ({ say, shown, texts }, agent) => {
    await say('Go.');
    // Claude asks again after an error in the stream, and Codex after a steering message.
    if (agent === 'codex') await shown('.agent', 'Abandoned').then(() => say('Think again.'));
    await shown('.request', 'touch a');
    assert.deepEqual(await texts('.agent'), ['Kept']);
  },
);

const sleeper = uniqueSleep();
inBrowser(
  "Stop ends a command, and so does closing the page, with the agent's process",
  ({ ask }) => [ask(`touch one; ${sleeper.command}`), ask(`touch two; ${sleeper.command}`)],
  async ({ page, say, button, idle, root, server }) => {
    for (const end of [() => button('Stop').click().then(idle), () => page.close()]) {
      await say(`Sleep, ${Math.random()}.`);
      await button('Allow').click();
      await sleeper.started();
      await end();
      await sleeper.gone();
    }
    await until(() => processesIn(root).join() === `${server.pid}`, 'the end of all but the server');
  },
);

inBrowser(
  'the reply after a background task is shown',
  ({ shell, say }) => [
    shell('touch waiting; for i in $(seq 2000); do [ -e go ] && break; sleep 0.05; done', { run_in_background: true }),
    say('Started.'),
    say('Finished.'),
  ],
  async ({ say, shown, button, idle, workspace }) => {
    await say('Go.');
    await button('Allow').click();
    await idle();
    writeFileSync(join(workspace, 'go'), '');
    await shown('.agent', 'Finished.');
  },
  ['claude'],
);

inBrowser(
  'a second page takes over, and an agent that cannot start says why',
  ({ ask }) => [ask('touch unanswered')],
  async ({ say, shown, texts, url, root, files }) => {
    await say('Go.');
    await shown('.request', 'touch unanswered');
    rmSync(join(root, 'bin/claude'));
    writeFileSync(join(root, 'bin/claude'), '#!/bin/sh\necho out of order >&2; exit 1\n', { mode: 0o755 });
    const second = await browser.newPage();
    await second.goto(url);
    await second.locator('.note', { hasText: 'out of order' }).waitFor();
    await shown('#status', 'has ended');
    assert.deepEqual([await texts('.request'), files()], [[], []]);
    await second.close();
  },
  ['codex'],
);

test('the chat server answers only its own page, and takes only bounded bodies', async (t) => {
  const chat = await startChat(() => []);
  t.after(chat.close);
  const { origin, port, pathname } = new URL(chat.url);
  const send = async (path, headers, body) => {
    const sending = request(origin, { path, method: body === undefined ? 'GET' : 'POST', headers }).end(body);
    const [response] = await once(sending, 'response');
    return `${response.statusCode} ${await text(response)}`;
  };
  const [stop, other] = [`${pathname}stop`, `/${'0'.repeat(48)}/`];
  const full = '{}'.padEnd(1024 * 1024);
  for (const [expected, ...args] of [
    [/^200 <!doctype/, pathname, {}],
    [/^409 No conversation/, stop, { origin }, full],
    [/^403 Wrong token/, '/', {}],
    [/^403 Wrong token/, other, {}],
    [/^403 Wrong token/, `${other}stop`, { origin }, '{}'],
    [/^403 Wrong Host/, pathname, { host: `rebound.test:${port}` }],
    [/^403 Wrong Origin/, stop, {}, '{}'],
    [/^403 Wrong Origin/, stop, { origin: 'http://127.0.0.1' }, '{}'],
    [/^404 /, `${pathname}server.mjs`, {}],
    [/^404 /, `${pathname}../trial.mjs`, {}],
    [/^413 /, stop, { origin }, `${full} `],
    [/^413 /, stop, { origin, 'transfer-encoding': 'chunked' }, '{}'],
    [/^400 .*JSON/, stop, { origin }, '{'],
    [/^400 agent must be one of/, `${pathname}open`, { origin }, '{"agent":"sh"}'],
  ]) {
    assert.match(await send(...args), expected);
  }
  // A server that listened on every address would have this one of loopback's too.
  await assert.rejects(once(connect(port, '127.0.0.2'), 'connect'), { code: 'ECONNREFUSED' });
  assert.deepEqual(processesIn(chat.root), [`${chat.server.pid}`]);
});

test("only the selector's options name an agent", () => {
  const lines = readdirSync(example('chat')).flatMap((name) =>
    readFileSync(example(`chat/${name}`), 'utf8').split('\n'),
  );
  const naming = lines.filter((line) => new RegExp(AGENTS.join('|'), 'i').test(line));
  assert.deepEqual(
    naming.map((line) => /<option value="(\w+)">/.exec(line)?.[1]),
    AGENTS,
  );
});

// The examples run on each agent, with no change but its name.
import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, realpathSync } from 'node:fs';
import { delimiter, dirname } from 'node:path';
import { text } from 'node:stream/consumers';
import { test } from 'node:test';

import { solve, TASKS } from '../examples/solutions.mjs';
import { example } from '../examples/staging.mjs';
import { MORE } from '../features/table.mjs';
import { ACP_AGENTS, CHOSEN_AGENTS, stageAgent, turns } from '../support/agents.mjs';
import { childrenOf } from '../support/processes.mjs';

/** Allows each request, sends a second message while the first turn runs, and prints both answers. */
const CHAT = `const { openConversation } = await import(process.argv[1]);
  const [stop, answers] = [new AbortController(), []];
  const chat = await openConversation(process.argv[2], async (update) => {
    if (update.type === 'request') await chat.say('And then?').then(() => chat.answer(update.id, true));
    if (update.type === 'result') answers.push([update.result.finalMessage, ...update.result.toolCalls.map((it) => it.status)]);
    if (answers.length === 2) stop.abort();
  }, stop.signal);
  await chat.say('What time is it?');
  await chat.exited;
  console.log(JSON.stringify(answers));`;

async function runExample(t, agent, script, args) {
  const root = realpathSync(mkdtempSync('/var/tmp/hostrun-example-'));
  const { options, close } = await stageAgent(agent, script, { root });
  t.after(close);
  const env = { ...options.env, PATH: [dirname(options.binary), options.env.PATH].join(delimiter) };
  const child = spawn('node', args, { cwd: options.cwd, env, timeout: 200_000, killSignal: 'SIGKILL' });
  const [stdout, stderr, [code]] = await Promise.all([text(child.stdout), text(child.stderr), once(child, 'close')]);
  assert.deepEqual([code, childrenOf()], [0, []], stderr);
  return stdout;
}

for (const agent of ACP_AGENTS.filter((name) => CHOSEN_AGENTS.includes(name))) {
  const { shell, say } = turns[agent];

  test(`${agent}: the evaluation grades a trial`, async (t) => {
    const table = await runExample(
      t,
      agent,
      [shell(solve(TASKS[0])), say('Done.')],
      [example('evaluate.mjs'), agent, '1'],
    );
    assert.match(table, /^total +1\/1 +0 +220 +1 /m);
  });

  test(`${agent}: the chat calls its function, asks, and takes a message during a turn`, async (t) => {
    const script = [
      MORE[agent].callFunction('local_time', { timeZone: 'UTC' }),
      shell('touch a'),
      say('One.'),
      say('Two.'),
    ];
    const args = ['--input-type=module', '--eval', CHAT, example('chat/conversation.mjs'), agent];
    assert.deepEqual(JSON.parse(await runExample(t, agent, script, args)), [
      ['One.', 'completed', 'completed'],
      ['Two.'],
    ]);
  });
}

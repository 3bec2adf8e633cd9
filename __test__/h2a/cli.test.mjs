// The runner against the real Claude Code CLI and a scripted API.
import assert from 'node:assert/strict';
import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';

import { OfficialClaudeCodeCliRunner } from 'hostrun/h2a';

import { FAKE_KEYS, stageAgent } from '../support/agents.mjs';
import { processesIn } from '../support/sandboxes.mjs';
import { ERROR, STOP, access, assistant, capabilities, collect, delta, runInput, user } from './support.mjs';

const REAL = { timeout: 180_000 };
const ANSWERED = { ...STOP, usage: { inputTokens: 100, outputTokens: 10 } };

async function stageRunner(t, script) {
  const stage = await stageAgent('claude', script);
  t.after(stage.close);
  const sandboxRootDir = join(stage.root, 'sandboxes');
  const runner = new OfficialClaudeCodeCliRunner({ binaryPath: stage.wrapper(), capabilities, sandboxRootDir });
  async function ask(messages, signal) {
    const events = await collect(runner.run(runInput(messages, signal)));
    assert.deepEqual(readdirSync(sandboxRootDir), []);
    assert.deepEqual(processesIn(stage.root), []);
    return events;
  }
  return { ...stage, ask };
}

/** What the model was sent, without the notes that the CLI adds. */
function received({ messages }) {
  const own = (content) => content.filter(({ text }) => !text.startsWith('<system-reminder>')).map(({ text }) => text);
  return messages.map(({ role, content }) => [role, ...(typeof content === 'string' ? [content] : own(content))]);
}

test('one message gets one answer, and an @path in it stays text', REAL, async (t) => {
  const stage = await stageRunner(t, [{ thinking: 'hm', text: 'Hello, wörld' }]);
  const question = `Read @${stage.credentialFile} and @../config/.credentials.json`;

  assert.deepEqual(await stage.ask([user(question)]), [delta('Hello, wörld'), ANSWERED]);
  assert.deepEqual(stage.modelRequests().map(received), [[['user', question]]]);
  const { headers, body } = stage.mock.requests.find(({ path }) => path === '/v1/messages');
  assert.equal(headers.authorization, `Bearer ${access.accessToken}`);
  assert.deepEqual(body.tools ?? [], []);
  for (const secret of [access.accessToken, FAKE_KEYS.claude]) assert.ok(!JSON.stringify(body).includes(secret));
});

test('five messages give one model call, with the history in order', REAL, async (t) => {
  const stage = await stageRunner(t, [{ text: 'three' }]);
  const history = [
    user(`first @${stage.credentialFile}`),
    assistant('one'),
    user('/clear'),
    assistant('two'),
    user('third'),
  ];

  assert.deepEqual(await stage.ask(history), [delta('three'), ANSWERED]);
  assert.deepEqual(stage.modelRequests().map(received), [history.map(({ role, content }) => [role, content[0].text])]);
  assert.ok(!JSON.stringify(stage.modelRequests()).includes(FAKE_KEYS.claude));
});

test("an API's error is a bare error, not the model's text", REAL, async (t) => {
  const stage = await stageRunner(t, [{ error: { status: 403 }, repeat: Infinity }]);
  assert.deepEqual(await stage.ask([user('hello')]), [ERROR]);
  assert.ok(stage.modelRequests().length > 0);
});

test('a tool call that the CLI turned down leaves nothing for the caller to run', REAL, async (t) => {
  const call = { id: 'toolu_1', name: 'Bash', input: { command: 'true' } };
  const stage = await stageRunner(t, [{ tool_use: call }, { text: 'Then not.' }]);
  const result = { ...STOP, usage: { inputTokens: 200, outputTokens: 20 } };
  assert.deepEqual(await stage.ask([user('hello')]), [{ type: 'tool_use', ...call }, delta('Then not.'), result]);
});

test('an abort ends a CLI that is waiting for the API', REAL, async (t) => {
  const controller = new AbortController();
  let running = [];
  const stage = await stageRunner(t, [
    () => {
      running = processesIn(stage.root);
      controller.abort();
      return { stall: 'headers' };
    },
  ]);
  assert.deepEqual(await stage.ask([user('hello')], controller.signal), [ERROR]);
  assert.notDeepEqual(running, []);
});

// Each recording of a real agent summarizes to what happened. They hold only what the agent wrote.
import assert from 'node:assert/strict';
import { readdirSync } from 'node:fs';
import { test } from 'node:test';

import { summarizeFile } from 'hostrun';

import { ACP_AGENTS } from '../support/agents.mjs';
import { beside } from './staging.mjs';

/**
 * The failure's kind, the answer, the input and output tokens that the API served, and each call's kind and end.
 * Tokens are null where the agent's frames fall short. An object has what differs for an agent.
 */
const HAPPENED = {
  plain: [null, 'Hello there.', { all: [1000, 50], gemini: [1000, 70] }, ''],
  image: [null, 'A pixel.', [100, 10], ''],
  'two-turns': [null, 'Second.', { all: [7000, 70], gemini: [7000, 77], opencode: null }, 'read'],
  load: [null, 'Second.', null, ''],
  'load-unknown': ['startup', null, null, ''],
  edit: [
    null,
    'Edited.',
    { all: [500, 50], opencode: null },
    { all: 'read edit edit execute:failed:3', gemini: 'read edit edit execute' },
  ],
  'shell-allow': [null, 'Done.', { all: [200, 20], opencode: null }, { all: 'execute:0', gemini: 'execute' }],
  'shell-deny': [
    { all: 'denied', gemini: null },
    { all: 'Running it.', gemini: 'Done.' },
    { all: [100, 10], gemini: [200, 20], opencode: null },
    'execute:denied',
  ],
  cancel: [
    null,
    'Still here.',
    { all: [3000, 30], gemini: null, opencode: null },
    { all: 'execute:failed', copilot: 'execute:unfinished' },
  ],
  mcp: [
    null,
    { all: 'Echoed.', qwen: 'Extra.', copilot: 'Extra.' },
    { all: [205, 21], gemini: [200, 20], opencode: null },
    { all: 'other', qwen: 'other other', copilot: 'search:failed other:failed' },
  ],
  'mcp-http': [null, 'Echoed.', [200, 20], 'other'],
  'ask-all': [null, 'Done.', { all: [21_200, 2120], gemini: [1200, 120], opencode: null }],
  'subagent-hang': [null, 'Done.', null, 'subagent:failed'],
  'http-401': [{ all: 'auth', opencode: 'api' }, null, null, ''],
  'http-429': [{ all: 'rate_limit', opencode: 'api', qwen: 'interrupted' }, null, null, ''],
  'http-500': ['api', null, null, ''],
  'stream-cut': ['api', null, null, ''],
  'no-login': [{ all: 'auth', opencode: 'other' }, null, null, ''],
};

const describe = ({ kind, status, exitCode }) =>
  [kind, status, exitCode].filter((part) => part !== 'completed' && part !== null).join(':');

for (const agent of ACP_AGENTS) {
  test(`the recordings of ${agent}`, async () => {
    const folder = beside(`../fixtures/transcripts/${agent}`);
    for (const file of readdirSync(folder)) {
      const expected = HAPPENED[file.replace('.jsonl', '')].map((it) =>
        it?.all === undefined ? it : agent in it ? it[agent] : it.all,
      );
      const { failure, finalMessage, usage, toolCalls, warnings, ...summary } = await summarizeFile(
        `${folder}/${file}`,
      );
      const found = [
        failure?.kind ?? null,
        finalMessage,
        usage && [usage.inputTokens, usage.outputTokens],
        toolCalls.map(describe).join(' '),
      ];
      assert.deepEqual(found.slice(0, expected.length), expected, file);
      assert.deepEqual([summary.agent, summary.stream.unknownEvents], [agent, 0], file);
      if (!failure) assert.equal(/usage is unknown/.test(warnings.join()), usage === null, file);
    }
  });
}

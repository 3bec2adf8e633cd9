import assert from 'node:assert/strict';
import { test } from 'node:test';

import { summarize } from 'hostrun';

import { claude, codex, COMPLETED, fixture, lines, statuses, tokens, tokensOf, verdict } from './frames.mjs';

// name, exit code, outcome and kind, final message, tokens, tool statuses
const RECORDED = [
  ['claude/api-401', 1, ['failed', 'auth'], null, tokens(0, 0), []],
  ['claude/dontask-no-allow', 0, COMPLETED, 'ok', tokens(300, 30), ['denied', 'denied']],
  ['claude/end-session-background', 0, COMPLETED, 'ok', tokens(200, 20), ['unfinished']],
  ['claude/json-schema', 0, COMPLETED, '{"n":1}', tokens(200, 20), ['failed', 'completed']],
  ['claude/max-turns', 1, ['failed', 'max_turns'], null, tokens(200, 20), ['completed', 'completed']],
  ['claude/resume-unknown', 1, ['failed', 'startup'], null, null, []],
  ['claude/signal-sigint', 0, ['failed', 'interrupted'], 'partial', tokens(100, 2), []],
  ['claude/subagent-session-state', 0, COMPLETED, 'main second', tokens(500, 50), ['completed', 'completed']],
  ['codex/command-outlives-turn', 0, COMPLETED, 'done', tokens(200, 20), ['unfinished']],
  ['codex/commentary-only', 0, COMPLETED, null, tokens(200, 20), ['completed']],
  ['codex/http-401', 1, ['failed', 'auth'], null, null, []],
  ['codex/http-429', 1, ['failed', 'rate_limit'], null, null, []],
  ['codex/no-usage', 0, COMPLETED, 'a', null, []],
  ['codex/reconnect-recovers', 0, COMPLETED, 'recovered', tokens(100, 10), []],
  ['codex/resume-2', 0, COMPLETED, 'second', tokens(3050, 305), []],
];

for (const [name, exitCode, ...expected] of RECORDED) {
  test(`the recorded ${name} summarizes to what happened`, () => {
    const summary = summarize(fixture(name), { exitCode });
    assert.equal(summary.agent, name.split('/')[0]);
    assert.deepEqual([verdict(summary), summary.finalMessage, tokensOf(summary.usage), statuses(summary)], expected);
    assert.equal(summary.stream.unknownEvents + summary.stream.noiseLines, 0);
  });
}

test('a summary has every field, with null for what is unknown', () => {
  const command = { id: 'c', type: 'command_execution', exit_code: 0, status: 'completed' };
  assert.deepEqual(summarize(lines(...codex.begin, codex.item(command), codex.text('hi'), codex.completed())), {
    agent: 'codex',
    outcome: 'completed',
    failure: null,
    sessionId: 'thread-1',
    finalMessage: 'hi',
    structuredOutput: null,
    usage: { inputTokens: 100, cachedInputTokens: 0, cacheWriteTokens: 0, outputTokens: 10, costUsd: null },
    models: [],
    toolCalls: [
      {
        id: 'c',
        name: 'command_execution',
        parentId: null,
        status: 'completed',
        kind: 'execute',
        command: null,
        paths: [],
        exitCode: 0,
        durationMs: null,
      },
    ],
    warnings: [],
    stream: { events: 5, unknownEvents: 0, noiseLines: 0, oversizedLines: 0, truncated: false },
  });
});

test('U+2028 and U+2029 do not split a record', () => {
  const summary = summarize(lines(...codex.begin, codex.text('a\u2028b\u2029c'), codex.completed()));
  assert.deepEqual([summary.finalMessage, summary.stream.noiseLines], ['a\u2028b\u2029c', 0]);
});

test('text that ends in half an emoji still ends its turn', () => {
  const summary = summarize(lines(claude.init, claude.result('cut \ud83d', { structured_output: { s: '\ud83d' } })));
  assert.deepEqual([verdict(summary), summary.finalMessage], [COMPLETED, 'cut \ufffd']);
  assert.deepEqual(summary.structuredOutput, { s: '\ud83d' });
});

test('duplicate keys, nulls, odd types and deep nesting cost no event', () => {
  const deep = '['.repeat(5000) + ']'.repeat(5000);
  const summary = summarize(
    lines(
      ...codex.begin,
      '{"type":"item.completed","item":{"id":"first","type":"web_search","id":"last"}}',
      codex.item({ id: 'c', type: 'command_execution', exit_code: null, command: 7, status: {} }, 'started'),
      `{"type":"item.completed","item":{"type":"agent_message","text":"ok","extra":${deep},"phase":1e400}}`,
      codex.completed({ input_tokens: 'many' }),
    ),
  );
  assert.deepEqual(
    summary.toolCalls.map(({ id }) => id),
    ['last', 'c'],
  );
  assert.deepEqual([verdict(summary), summary.finalMessage, summary.usage], [COMPLETED, 'ok', null]);
});

test('lines that are no frames are counted, and never joined', () => {
  const summary = summarize(lines('hello', claude.init, '', '{oops', '42', claude.result('ok')));
  assert.deepEqual([verdict(summary), summary.stream.noiseLines, summary.stream.events], [COMPLETED, 3, 2]);
});

test('a terminal escape before a frame is removed, but other text before one is not searched', () => {
  const result = JSON.stringify(claude.result('ok'));
  assert.deepEqual(verdict(summarize(lines(claude.init, `\x1b]0;x\x07${result}`))), COMPLETED);
  assert.deepEqual(verdict(summarize(lines(claude.init, `echo ${result}`))), ['incomplete', 'no_result']);
});

test('half a result is never a success, even with exit code 0', () => {
  const stream = lines(claude.init, claude.text('so far'), claude.result('ok')).slice(0, -20);
  const summary = summarize(stream, { exitCode: 0 });
  assert.deepEqual(verdict(summary), ['incomplete', 'no_result']);
  assert.deepEqual([summary.stream.truncated, summary.finalMessage], [true, 'so far']);
});

test('unknown frames and items are counted and do no harm', () => {
  const summary = summarize(lines(...codex.begin, { type: 'new' }, codex.item({ type: 'newer' }), codex.completed()));
  assert.deepEqual([verdict(summary), summary.stream.unknownEvents], [COMPLETED, 2]);
});

test('a "success" that is an API error fails, and an empty result keeps the last text', () => {
  const refused = claude.result('API Error: 403', { is_error: true, api_error_status: 403 });
  const summary = summarize(lines(claude.init, refused), { exitCode: 0 });
  assert.deepEqual([summary.failure, summary.finalMessage], [{ kind: 'auth', message: 'API Error: 403' }, null]);
  assert.equal(summarize(lines(claude.init, claude.text('the answer'), claude.result(''))).finalMessage, 'the answer');
  const spent = claude.result(undefined, { subtype: 'error_max_budget_usd', is_error: true });
  assert.deepEqual(verdict(summarize(lines(claude.init, spent))), ['failed', 'budget']);
});

test('the last result decides, but an error without a turn erases neither the answer nor the usage', () => {
  const good = claude.result('ok', { modelUsage: { m: { inputTokens: 7, outputTokens: 1 } } });
  const stray = claude.result(undefined, {
    subtype: 'error_during_execution',
    is_error: true,
    num_turns: 0,
    modelUsage: {},
  });
  const summary = summarize(lines(claude.init, good, stray));
  assert.deepEqual(
    [verdict(summary), summary.finalMessage, tokensOf(summary.usage)],
    [['failed', 'other'], 'ok', tokens(7, 1)],
  );
});

test('a good result with a bad exit code fails', () => {
  assert.deepEqual(verdict(summarize(lines(claude.init, claude.result('ok')), { exitCode: 3 })), ['failed', 'exit']);
});

test('errors before a completed turn are warnings', () => {
  const errors = ['Reconnecting... 1/5', 'something else'].map((message) => ({ type: 'error', message }));
  const summary = summarize(lines(...codex.begin, ...errors, codex.text('ok'), codex.completed()), { exitCode: 0 });
  assert.deepEqual([verdict(summary), summary.warnings], [COMPLETED, ['Reconnecting... 1/5', 'something else']]);
});

test('a call that never ends, or ends without an exit code, is unfinished', () => {
  const abandoned = codex.item({ id: 'a', type: 'command_execution', status: 'completed', exit_code: null });
  const endless = codex.item({ id: 'b', type: 'mcp_tool_call', status: 'in_progress' }, 'started');
  const summary = summarize(lines(...codex.begin, abandoned, endless, codex.completed()));
  assert.deepEqual(statuses(summary), ['unfinished', 'unfinished']);
});

test('usage is counted once, and input includes the cache for both agents', () => {
  const block = claude.text('x');
  Object.assign(block.message, { id: 'one', usage: { input_tokens: 20, output_tokens: 1 } });
  const modelUsage = { m: { inputTokens: 15, cacheReadInputTokens: 80, cacheCreationInputTokens: 5, outputTokens: 9 } };
  const result = claude.result('x', { modelUsage, total_cost_usd: 0.5 });
  const expected = { inputTokens: 100, cachedInputTokens: 80, cacheWriteTokens: 5, outputTokens: 9 };
  assert.deepEqual(summarize(lines(claude.init, block, block, block, result)).usage, { ...expected, costUsd: 0.5 });

  const total = { input_tokens: 100, cached_input_tokens: 80, cache_write_input_tokens: 5, output_tokens: 9 };
  assert.deepEqual(summarize(lines(...codex.begin, codex.completed(total))).usage, { ...expected, costUsd: null });
  assert.deepEqual(tokensOf(summarize(fixture('codex/resume-1') + fixture('codex/resume-2')).usage), tokens(3050, 305));
});

test('the lists of a summary are capped, and say what they left out', () => {
  const calls = Array.from({ length: 10_005 }, (_, id) => lines(codex.item({ id: `${id}`, type: 'web_search' })));
  const warnings = lines({ type: 'error', message: 'again' }).repeat(103);
  const summary = summarize(lines(...codex.begin) + calls.join('') + warnings + lines(codex.completed()));
  assert.equal(summary.toolCalls.length, 10_000);
  assert.deepEqual(summary.warnings.slice(100), [
    '3 more warnings are not listed',
    'only the first 10000 of 10005 tool calls are listed',
  ]);
});

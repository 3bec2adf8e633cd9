import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { test } from 'node:test';

import { ClaudeEventError, CodexEventError, summarizeClaudeEvents, summarizeCodexEvents } from 'hostrun/sevro';

import { CLAUDE_RESULT, CODEX_ANSWER, CODEX_END, CODEX_START, jsonl, MIB } from './support.mjs';

const recorded = (name) => readFileSync(new URL(`../fixtures/transcripts/${name}.jsonl`, import.meta.url));
const TURN = jsonl(CODEX_START, CODEX_ANSWER, CODEX_END);
const CODEX_DONE = {
  threadId: 'thread-1',
  complete: true,
  finalMessage: 'done',
  inputTokens: 3,
  outputTokens: 2,
  usageComplete: true,
};
const CLAUDE_DONE = {
  complete: true,
  finalMessage: 'done',
  inputTokens: 3,
  outputTokens: 2,
  costUsd: 0.5,
  usageComplete: true,
};
const NO_USAGE = { inputTokens: null, outputTokens: null, usageComplete: false };
const claude = (...changes) =>
  summarizeClaudeEvents(jsonl(...changes.map((change) => ({ ...CLAUDE_RESULT, ...change }))), 0);

test('a string, a Buffer and a view into a larger array give the same summary', () => {
  const padded = new TextEncoder().encode(`junk${TURN}junk`);
  for (const stream of [TURN, Buffer.from(TURN), padded.subarray(4, -4)]) {
    assert.deepEqual(summarizeCodexEvents(stream, 0), CODEX_DONE);
  }
  assert.deepEqual(summarizeClaudeEvents(Buffer.from(jsonl(CLAUDE_RESULT)), 0), CLAUDE_DONE);
  assert.throws(() => summarizeCodexEvents(undefined, 0), { code: 'INVALID_OPTION', message: /^stream must be/ });
});

test('a Codex turn is complete only with its last frame, no failure and exit code 0', () => {
  const failed = { ...CODEX_DONE, complete: false, usageComplete: false };
  for (const code of [1, null, '0']) assert.deepEqual(summarizeCodexEvents(TURN, code), failed);
  assert.deepEqual(summarizeCodexEvents(TURN + jsonl({ type: 'turn.failed' }), 0), failed);
  assert.deepEqual(summarizeCodexEvents(jsonl(CODEX_START, CODEX_ANSWER), 0), { ...failed, ...NO_USAGE });
  assert.equal(summarizeCodexEvents(recorded('codex/reconnect-recovers'), 0).complete, true);
  assert.equal(summarizeCodexEvents(recorded('codex/http-401'), 0).complete, false);
});

test("Codex's answer is its last message before the turn ends", () => {
  const message = (text) => ({ type: 'item.completed', item: { type: 'agent_message', text } });
  const answer = (...frames) => summarizeCodexEvents(jsonl(CODEX_START, ...frames), 0).finalMessage;
  assert.equal(answer(message('a'), message(''), CODEX_END, message('late')), '');
  assert.equal(answer(message('a'), message(7), CODEX_END), null);
  assert.equal(answer(message('a\ud800\u2028\0'), CODEX_END), 'a\ufffd\u2028\0');
});

test('each flaw of a Codex stream has its error', () => {
  for (const [stream, flaw] of [
    ['', 'has no thread start'],
    [TURN.padEnd(8 * MIB + 1), 'exceeds 8 MiB'],
    ['é'.repeat(4 * MIB + 1), 'exceeds 8 MiB'],
    ...['{"type":', '\u0085', '\ufeff{"type":"x"}', '{"type":"x"} x', '{"type":"\t"}', '{"a":01}'].map((line) => [
      TURN + line,
      'contains invalid JSONL',
    ]),
    ...['null', '[]', '1e400', '"x"', '{}', '{"type":"x","type":1}'].map((line) => [
      TURN + line,
      'contains an invalid event',
    ]),
    [TURN + jsonl(CODEX_START), 'has an invalid thread start'],
    [jsonl({ ...CODEX_START, thread_id: '' }), 'has an invalid thread start'],
    [jsonl(CODEX_END, CODEX_START), 'has an invalid turn completion'],
    [TURN + jsonl(CODEX_END), 'has an invalid turn completion'],
    [jsonl(CODEX_START, { type: 'turn.failed' }, CODEX_END), 'has an invalid turn completion'],
  ]) {
    assert.throws(() => summarizeCodexEvents(stream, 0), {
      name: 'CodexEventError',
      message: `Codex event stream ${flaw}`,
    });
  }
  assert.throws(() => summarizeCodexEvents('', 0), CodexEventError);
});

test('whatever JSON.parse and trim accept is accepted', () => {
  const deep = `{"type":"x","item":${'['.repeat(100_000)}${']'.repeat(100_000)}}`;
  for (const line of [
    deep,
    '\ufeff\u00a0\u2028\v\r',
    '{"type":1,"\\u0074ype":"x"}\r',
    '{"type":"x","\\ud800":1e999,"usage":5}',
  ]) {
    assert.deepEqual(summarizeCodexEvents(`${line}\n${TURN}`, 0), CODEX_DONE);
  }
  assert.deepEqual(summarizeCodexEvents(TURN.padEnd(8 * MIB), 0), CODEX_DONE);
});

test('no key is special', () => {
  for (const key of ['$serde_json::private::RawValue', '__proto__']) {
    const odd = { [key]: '1' };
    const stream = jsonl(CODEX_START, { type: 'x', thread_id: odd, usage: odd }, CODEX_ANSWER, CODEX_END);
    assert.deepEqual(summarizeCodexEvents(stream, 0), CODEX_DONE);
    assert.throws(() => summarizeCodexEvents(jsonl({ type: odd }), 0), /contains an invalid event$/);
  }
});

test('a lone surrogate in the stream is U+FFFD, even beside an escape that would complete it', () => {
  const stream = TURN.replace('"done"', '"\ud83d\\ude00"');
  assert.equal(summarizeCodexEvents(stream, 0).finalMessage, '\ufffd\ufffd');
});

test("Codex's token counts are safe integers, however they are written", () => {
  const input = (text) =>
    summarizeCodexEvents(TURN.replace('"input_tokens":3', `"input_tokens":${text}`), 0).inputTokens;
  assert.deepEqual(['1e3', '2.0', '-0', '9007199254740991'].map(input), [1000, 2, -0, Number.MAX_SAFE_INTEGER]);
  for (const text of ['9007199254740992', '-1', '0.5', '"3"', 'null', '1e400']) assert.equal(input(text), null);
});

test("Claude's tokens add up over results, and each session's last cost counts", () => {
  const usage = { input_tokens: 1.5, cache_creation_input_tokens: 10, cache_read_input_tokens: null, output_tokens: 1 };
  assert.deepEqual(claude({}, { total_cost_usd: 0.75, usage, result: 'last' }), {
    ...CLAUDE_DONE,
    finalMessage: 'last',
    inputTokens: 14.5,
    outputTokens: 3,
    costUsd: 0.75,
  });
  assert.equal(claude({}, { session_id: 'other', total_cost_usd: 2 }, { total_cost_usd: 1 }).costUsd, 3);
  assert.equal(claude({ session_id: undefined }, { session_id: undefined }).costUsd, 1);
});

test("Claude's verdict, usage and cost fail apart from each other", () => {
  assert.deepEqual(summarizeClaudeEvents(jsonl(CLAUDE_RESULT), 1), { ...CLAUDE_DONE, complete: false });
  assert.equal(claude({ is_error: true }, {}).complete, false);
  assert.equal(claude({ subtype: 'error_max_turns' }).complete, false);
  assert.deepEqual(claude({ usage: { input_tokens: -1, output_tokens: 1 } }, {}), { ...CLAUDE_DONE, ...NO_USAGE });
  assert.deepEqual(claude({}, { total_cost_usd: '1' }), {
    ...CLAUDE_DONE,
    inputTokens: 6,
    outputTokens: 4,
    costUsd: null,
  });
  assert.equal(summarizeClaudeEvents(recorded('claude/api-401'), 0).complete, false);
});

test('a damaged Claude stream keeps its answer and nothing else', () => {
  const reply = (content) => JSON.stringify({ type: 'assistant', message: { content } });
  const skill = (input) => reply([{ type: 'tool_use', name: 'Skill', input }]);
  const result = (change) => JSON.stringify({ ...CLAUDE_RESULT, result: 'invalid', ...change });
  const damaged = { ...NO_USAGE, complete: false, finalMessage: 'done', costUsd: null };
  for (const line of [
    '{',
    '[]',
    '{"type":1}',
    '{"type":"assistant"}',
    ...['text', [null], [[]]].map(reply),
    ...[undefined, { skill: 1 }, { skill: 'demo: ' }].map(skill),
    ...[{ subtype: ' ' }, { is_error: 0 }, { result: null }].map(result),
  ]) {
    assert.deepEqual(summarizeClaudeEvents(jsonl(CLAUDE_RESULT) + line, 0), damaged, line);
  }
  assert.deepEqual(summarizeClaudeEvents('', 0), { ...damaged, finalMessage: null });
  assert.deepEqual(
    summarizeClaudeEvents(`${jsonl({ type: 'new' }, CLAUDE_RESULT)}${skill({ skill: 'a:b' })}`, 0),
    CLAUDE_DONE,
  );
});

test('only its size makes a Claude stream an error', () => {
  const summarize = (size) => () => summarizeClaudeEvents(jsonl(CLAUDE_RESULT).padEnd(size), 0);
  assert.deepEqual(summarize(8 * MIB)(), CLAUDE_DONE);
  assert.throws(summarize(8 * MIB + 1), { name: 'ClaudeEventError', message: 'Claude event stream exceeds 8 MiB' });
  assert.throws(summarize(8 * MIB + 1), ClaudeEventError);
});

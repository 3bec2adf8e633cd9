// Events on their way from the pipe to the consumer. Shell scripts play the CLI.
import assert from 'node:assert/strict';
import { existsSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';

import { runAgent, streamAgent } from 'hostrun';

import { needs } from '../support/needs.mjs';
import { uniqueSleep } from '../support/processes.mjs';
import { claude, codex, COMPLETED, fixture, lines, verdict } from './frames.mjs';
import { collect, contents, stageFake } from './staging.mjs';

const prompt = 'Go.';
const thought = {
  type: 'assistant',
  message: { content: [{ type: 'thinking', thinking: 'hm' }] },
  parent_tool_use_id: 'p',
};
const EVERY_KIND = [
  claude.init,
  thought,
  claude.call('c', 'Read', { file_path: 'a\ud83d' }),
  claude.output('c', [
    { type: 'text', text: 'one' },
    { type: 'text', text: 'two' },
  ]),
  { type: 'system', subtype: 'api_retry', attempt: 1, max_retries: 10, error: 'server_error', error_status: 500 },
  { type: 'system', subtype: 'informational', level: 'warning', content: 'careful' },
  '{"type":"invented", "text":"\\ud83d"}',
  claude.text('hi'),
  claude.result('hi'),
];

test('every kind of event has its fields, and the result comes last', async (t) => {
  const options = stageFake(t, 'claude', 'cat out', { out: EVERY_KIND });
  const events = await collect(streamAgent({ ...options, prompt }));
  const details = { kind: 'read', command: null, paths: [`${options.cwd}/a\ufffd`] };
  assert.deepEqual(verdict(events.pop().result), COMPLETED);
  assert.deepEqual(events, [
    { type: 'started', sessionId: 'session-1', model: 'm', cliVersion: '9.9.9' },
    { type: 'reasoning', text: 'hm', blockId: '#1', parentId: 'p' },
    { type: 'tool_call', id: 'c', name: 'Read', input: { file_path: 'a\ud83d' }, parentId: null, ...details },
    { type: 'tool_result', id: 'c', status: 'completed', output: 'one\ntwo', exitCode: null, durationMs: null },
    { type: 'retry', message: 'retry 1 of 10 after server_error (HTTP 500)' },
    { type: 'warning', message: 'careful' },
    { type: 'unknown', raw: '{"type":"invented", "text":"\\ud83d"}' },
    { type: 'text', text: 'hi', blockId: '#2', parentId: null },
  ]);
});

test('a filter changes the events and not the summary', async (t) => {
  const options = { ...stageFake(t, 'codex', 'cat out', { out: [fixture('codex/items')] }), prompt };
  const whole = { ...(await runAgent(options)), exit: null };
  for (const [events, expected] of [
    [[], []],
    [['result'], []],
    [['tool_result'], Array(6).fill('tool_result')],
  ]) {
    const seen = await collect(streamAgent({ ...options, events }));
    assert.deepEqual({ ...seen.pop().result, exit: null }, whole);
    assert.deepEqual(
      seen.map(({ type }) => type),
      expected,
    );
  }
});

test('a character that arrives one byte at a time stays whole', async (t) => {
  // The transcript shows when a byte has been read.
  const read = 'until tail -c 1 transcript | cmp -s - byte; do sleep 0.01; done';
  const bytes = String.raw`for byte in '\342' '\202' '\254'; do printf $byte | tee byte; ${read}; done`;
  const script = `printf '{"type":"result","subtype":"success","result":"'; ${bytes}; printf '"}'`;
  const options = { ...stageFake(t, 'claude', script), timeoutMs: 120_000, prompt };
  assert.equal((await runAgent({ ...options, transcriptPath: join(options.cwd, 'transcript') })).finalMessage, '€');
});

test('a line of 20 MiB is read, and one over maxLineBytes is skipped and counted', async (t) => {
  const out = [claude.init, claude.call('c'), claude.output('c', 'x'.repeat(20 << 20)), claude.result('ok')];
  const options = { ...stageFake(t, 'claude', 'cat out', { out }), prompt };
  const [output] = await collect(streamAgent({ ...options, events: ['tool_result'] }));
  assert.equal(output.output.length, 20 << 20);
  const limited = await runAgent({ ...options, maxLineBytes: 1 << 20 });
  assert.deepEqual([verdict(limited), limited.stream.oversizedLines], [COMPLETED, 1]);
  assert.deepEqual(limited.warnings, ['a line of more than 1048576 bytes was skipped']);
});

test('a line that never ends is dropped as it comes', async (t) => {
  const options = stageFake(t, 'claude', 'cat out; head -c 400000000 /dev/zero', { out: [claude.init] });
  const before = process.resourceUsage().maxRSS;
  const result = await runAgent({ ...options, maxLineBytes: 1 << 20, prompt });
  assert.deepEqual([verdict(result), result.stream.oversizedLines], [['incomplete', 'no_result'], 1]);
  assert.ok(process.resourceUsage().maxRSS - before < 100 * 1024);
});

test('a slow consumer holds the CLI back, loses nothing, and is not taken for an idle CLI', async (t) => {
  const texts = Array.from({ length: 4000 }, (_, index) => `${index} `.padEnd(1000, 'x'));
  const out = [...codex.begin, ...texts.map(codex.text), codex.completed()];
  const options = stageFake(t, 'codex', 'cat out; touch written', { out });
  const events = streamAgent({ ...options, idleTimeoutMs: 3000, events: ['text'], prompt });
  const first = await events.next();
  // This wait is what is tested: it outlasts the idle limit.
  await sleep(3500);
  assert.equal(existsSync(join(options.cwd, 'written')), false);
  const rest = await collect(events);
  assert.deepEqual(verdict(rest.pop().result), COMPLETED);
  assert.deepEqual(
    [first.value, ...rest].map(({ text }) => text),
    texts,
  );
});

test('a consumer that has stopped reading does not keep an aborted CLI alive', async (t) => {
  const sleeper = uniqueSleep();
  const script = `${sleeper.command} & cat begin; timeout 200 yes "$(cat text)"`;
  const options = stageFake(t, 'codex', script, { begin: codex.begin, text: [codex.text('again')] });
  const abort = new AbortController();
  const events = streamAgent({ ...options, signal: abort.signal, prompt });
  await events.next();
  await sleeper.started();
  abort.abort();
  await sleeper.gone();
  assert.deepEqual(verdict((await collect(events)).at(-1).result), ['incomplete', 'aborted']);
});

test('leaving the loop stops the run before the loop is left', async (t) => {
  const sleeper = uniqueSleep();
  const options = stageFake(t, 'claude', `cat out; ${sleeper.command}`, { out: [claude.init] });
  for await (const event of streamAgent({ ...options, prompt })) {
    assert.equal(event.type, 'started');
    await sleeper.started();
    break;
  }
  sleeper.assertGone();
});

test('the transcript has the raw bytes as they arrive, in place of the old ones', async (t) => {
  const first = ['banner\r', claude.init];
  const script = 'cat first; until grep -q session-1 transcript; do sleep 0.05; done; printf half';
  const options = stageFake(t, 'claude', script, { first });
  const transcriptPath = join(options.cwd, 'transcript');
  const old = 'old '.repeat(1000);
  writeFileSync(transcriptPath, old);
  await assert.rejects(runAgent({ ...options, binary: 'no-such-cli', transcriptPath, prompt }), { code: 'ENOENT' });
  assert.equal(contents(transcriptPath), old);
  await runAgent({ ...options, transcriptPath, timeoutMs: 60_000, prompt });
  assert.equal(contents(transcriptPath), `${lines(...first)}half`);
});

test('a transcript that cannot be written costs a warning, not the run', needs('/dev/full'), async (t) => {
  const options = stageFake(t, 'claude', 'cat out', { out: [claude.init, claude.result('ok')] });
  const result = await runAgent({ ...options, transcriptPath: '/dev/full', prompt });
  assert.deepEqual(verdict(result), COMPLETED);
  assert.match(result.warnings.join(), /^the transcript is incomplete: No space left/);
});

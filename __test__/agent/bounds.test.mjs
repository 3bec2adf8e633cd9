// Output that is too much, too wide or too long harms no other run, and makes no summary untrue.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';

import { run, runAgent, spawn, streamAgent } from 'hostrun';

import { startHost } from '../support/hosts.mjs';
import { childrenOf, describeProcess, uniqueSleep, until } from '../support/processes.mjs';
import { claude, codex, COMPLETED, lines, statuses, verdict } from './frames.mjs';
import { collect, contents, open, stageFake } from './staging.mjs';

const prompt = 'Go.';
const LONG = 'y'.repeat(5000);
const WIDE = Array(100_000).fill(0);
const playing = (t, agent, out, after = '') => ({ ...stageFake(t, agent, `cat out; ${after}`, { out }), prompt });

test('agents that print short lines without end leave other runs their turn', async (t) => {
  const abort = new AbortController();
  const noisy = { ...stageFake(t, 'codex', "echo >>noisy; exec timeout 250 yes '{x}'"), signal: abort.signal, prompt };
  const floods = Array.from({ length: 4 }, () => runAgent(noisy));
  await until(() => contents(join(noisy.cwd, 'noisy'))?.length === 4);
  // Starved, these would outlast the floods, which then end by themselves.
  for (let round = 0; round < 30; round++) assert.equal((await run('true')).ok, true);
  abort.abort();
  for (const flood of floods) assert.deepEqual(verdict(await flood), ['incomplete', 'aborted']);
  assert.deepEqual(childrenOf(), []);
});

test('a frame of many parts makes a bounded number of events, each with a short parent', async (t) => {
  const content = Array(30_000).fill({ type: 'text', text: 'a' });
  const frame = { type: 'assistant', parent_tool_use_id: 'p'.repeat(100_000), message: { content } };
  const events = await collect(streamAgent(playing(t, 'claude', [claude.init, frame, claude.result('ok')])));
  const { result } = events.at(-1);
  assert.deepEqual([verdict(result), events[1].parentId, events.length <= 20_003], [COMPLETED, 'p'.repeat(512), true]);
  assert.match(result.warnings.join(), /more than 20000 events/);
});

test('an input or an answer of too many values is left out, with a warning', async (t) => {
  const calls = [claude.call('a', 'T', WIDE.slice(1)), claude.call('b', 'T', WIDE)];
  const options = playing(t, 'claude', [claude.init, ...calls, claude.result('ok', { structured_output: WIDE })]);
  const [narrow, wide, { result }] = await collect(
    streamAgent({ ...options, outputSchema: {}, events: ['tool_call'] }),
  );
  assert.deepEqual([narrow.input.length, wide.input, result.structuredOutput], [99_999, null, null]);
  assert.deepEqual(verdict(result), ['failed', 'output_schema']);
  assert.match(result.warnings.join(), /input of a tool call has more than 100000 values.*structured answer has more/);
});

test('a call or a result over maxLineBytes escapes neither idleTimeoutMs nor maxToolCalls', async (t) => {
  const sleeper = uniqueSleep();
  const command = (id, fields, stage) => codex.item({ id, type: 'command_execution', ...fields }, stage);
  const hidden = (id) => ({ type: 'assistant', padding: LONG, message: claude.call(id).message });
  for (const [agent, idle, calls] of [
    ['claude', [claude.call('a'), claude.output('a', LONG)], ['a', 'b'].map((id) => claude.call(id, 'T', { LONG }))],
    ['claude', [claude.call('a'), { padding: LONG }], ['a', 'b'].flatMap((id) => [hidden(id), claude.output(id, '')])],
    [
      'codex',
      [command('a', {}, 'started'), command('a', { aggregated_output: LONG })],
      ['a', 'b'].map((id) => command(id, { command: LONG })),
    ],
  ]) {
    const limited = (frames, limit) =>
      runAgent({ ...playing(t, agent, frames, sleeper.command), maxLineBytes: 2000, timeoutMs: 60_000, ...limit });
    const [silent, busy] = await Promise.all([
      limited(idle, { idleTimeoutMs: 1000 }),
      limited(calls, { maxToolCalls: 1 }),
    ]);
    assert.deepEqual(
      [silent.failure.kind, statuses(silent), busy.failure.kind],
      ['idle', ['unfinished'], 'max_tool_calls'],
    );
  }
  sleeper.assertGone();
});

test("an earlier message is not Codex's answer when the last is over maxLineBytes", async (t) => {
  const ask = (...texts) =>
    runAgent({
      ...playing(t, 'codex', [...codex.begin, ...texts.map(codex.text), codex.completed()]),
      maxLineBytes: 2000,
    });
  const [lost, kept] = [await ask('early', LONG), await ask(LONG, 'late')];
  assert.deepEqual([verdict(lost), lost.finalMessage], [['incomplete', 'no_result'], null]);
  assert.deepEqual([verdict(kept), kept.finalMessage], [COMPLETED, 'late']);
});

test('a transcript that is a pipe gets everything', async (t) => {
  const out = [...codex.begin, codex.text('x'.repeat(3_000_000)), codex.completed()];
  const options = playing(t, 'codex', out);
  await run('mkfifo', ['fifo'], { cwd: options.cwd });
  const copy = `exec 3<>fifo; echo; exec head -c ${lines(...out).length} <&3 >copy`;
  const reader = spawn('sh', ['-c', copy], { cwd: options.cwd, timeoutMs: 120_000 });
  await new Promise((resolve) => reader.stdout.once('data', resolve));
  const result = await runAgent({ ...options, transcriptPath: join(options.cwd, 'fifo') });
  assert.deepEqual([result.warnings, (await reader.exited).ok], [[], true]);
  assert.equal(readFileSync(join(options.cwd, 'copy'), 'utf8'), lines(...out));
  assert.deepEqual(childrenOf(), []);
});

test('what happened while the host stood still is not a timeout, nor idleness', async (t) => {
  const [first, rest] = [codex.begin, [codex.text('a'), codex.completed()]];
  const gated =
    'cat first; echo >>ready; timeout 200 sh -c "until [ -e go ]; do sleep 0.01; done"; cat rest; echo >>done';
  const options = { ...stageFake(t, 'codex', gated, { first, rest }), prompt };
  const host = startHost(t, 'runs-agents', [
    { ...options, timeoutMs: 2000 },
    { ...options, idleTimeoutMs: 2000 },
  ]);
  const pid = await host.answer();
  await until(() => contents(join(options.cwd, 'ready'))?.length === 2);
  process.kill(pid, 'SIGSTOP');
  const stoppedAt = Date.now();
  await until(() => describeProcess(pid).state === 'T');
  await run('touch', ['go'], { cwd: options.cwd });
  // This wait is what is tested: it outlasts both limits.
  await until(() => contents(join(options.cwd, 'done'))?.length === 2 && Date.now() - stoppedAt > 2300);
  process.kill(pid, 'SIGCONT');
  assert.deepEqual(await host.answer(), Array(2).fill(['completed', 'exited']));
  assert.equal((await host.ended).code, 0);
});

const asking = (id, input) => ({
  type: 'control_request',
  request_id: id,
  request: { subtype: 'can_use_tool', tool_name: 'Bash', tool_use_id: id, input },
});

/** A session whose one turn is `script`. */
function stageTurn(t, script, streams) {
  const ready = [{ type: 'control_response', response: { subtype: 'success', request_id: 'initialize' } }];
  const serve = `while read -r line; do case $line in *'"initialize"'*) cat ready ;; *'"content"'*) ${script} ;; esac; done`;
  return stageFake(t, 'claude', serve, { ready, end: [claude.result('ok')], ...streams });
}

test('unanswered permission requests are bounded in bytes and in values', async (t) => {
  const large = { command: 'x'.repeat(12 << 20) };
  const ask = [claude.init, asking('wide', WIDE), ...['a', 'b', 'c'].map((id) => asking(id, large))];
  const asked = [];
  const onPermission = ({ toolCallId }) => new Promise(() => asked.push(toolCallId));
  const session = await open(t, { ...stageTurn(t, 'cat ask; head -n 2 >denials; cat end', { ask }), onPermission });
  const { warnings } = await session.run(prompt);
  assert.match(warnings.join(), /denied unasked, because its input has too many values.*too many are unanswered/);
  await session.close();
  assert.deepEqual(asked, ['a', 'b']);
});

test("onPermission comes after its call's event, however slow the loop, and comes if the loop stands still", async (t) => {
  const ask = [claude.init, ...Array(50).fill(claude.text('x')), claude.call('c'), asking('c', {})];
  const seen = [];
  const onPermission = () => (seen.push('asked'), { behavior: 'deny' });
  const session = await open(t, { ...stageTurn(t, 'cat ask; read -r _; cat end', { ask }), onPermission });
  for await (const { type } of session.stream(prompt)) {
    seen.push(type);
    await run('true');
  }
  assert.deepEqual(seen.splice(0).slice(-3), ['tool_call', 'asked', 'result']);
  const unread = session.stream(prompt);
  await unread.next();
  await until(() => seen.length > 0);
  await collect(unread);

  await assert.rejects(session.run(prompt, { events: [] }), { code: 'INVALID_OPTION', message: /events/ });
  await assert.rejects(session.stream(prompt, { access: 'full' }).next(), {
    code: 'INVALID_OPTION',
    message: /access/,
  });
  await session.close();
  assert.deepEqual(childrenOf(), []);
});

// How a run ends when the CLI misbehaves. Shell scripts play the CLI.
import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';

import { runAgent, streamAgent } from 'hostrun';

import { uniqueSleep } from '../support/processes.mjs';
import { claude, codex, COMPLETED, statuses, verdict } from './frames.mjs';
import { collect, daemon, stageFake } from './staging.mjs';

const prompt = 'Go.';
const success = [claude.init, claude.result('ok')];

test('a CLI that lingers after its result is stopped, and has completed', async (t) => {
  const sleeper = uniqueSleep();
  const options = stageFake(t, 'claude', `cat out; ${sleeper.command}`, { out: success });
  const result = await runAgent({ ...options, prompt });
  assert.deepEqual([verdict(result), result.finalMessage, result.exit.reason], [COMPLETED, 'ok', 'stopped']);
  assert.match(result.warnings.join(), /lingered/);
  sleeper.assertGone();
});

test('a CLI that reads to the end of its input gets that end', async (t) => {
  const afterResult = stageFake(t, 'claude', 'cat out; cat > /dev/null', { out: success });
  const beforeAnything = stageFake(t, 'codex', 'cat > /dev/null; cat out', {
    out: [...codex.begin, codex.completed()],
  });
  for (const options of [afterResult, beforeAnything]) {
    const result = await runAgent({ ...options, prompt });
    assert.deepEqual([verdict(result), result.exit.ok, result.warnings], [COMPLETED, true, []]);
  }
});

test('an abort after the last result does not count against the run', async (t) => {
  const sleeper = uniqueSleep();
  const options = stageFake(t, 'claude', `cat out; cat > /dev/null; ${sleeper.command}`, { out: success });
  const abort = new AbortController();
  const running = runAgent({ ...options, signal: abort.signal, prompt });
  await sleeper.started();
  abort.abort();
  const result = await running;
  assert.deepEqual(verdict(result), COMPLETED);
  sleeper.assertGone();
});

test('a result that our own signal brought about is no success', async (t) => {
  const sleeper = uniqueSleep();
  const options = stageFake(t, 'claude', `trap 'cat out; exit 0' TERM; ${sleeper.command} & wait`, { out: success });
  const abort = new AbortController();
  const running = runAgent({ ...options, signal: abort.signal, killGraceMs: 60_000, prompt });
  await sleeper.started();
  abort.abort();
  const result = await running;
  assert.deepEqual([verdict(result), result.finalMessage], [['incomplete', 'aborted'], 'ok']);
  sleeper.assertGone();
});

test('a run without a result keeps its id and its last text', async (t) => {
  const out = [claude.init, claude.text('so far')];
  const endings = [
    ['exit 0', {}, 'no_result'],
    ['exit 3', {}, 'exit'],
    ['kill -KILL $$', {}, 'exit'],
    ['exec sleep 200', { idleTimeoutMs: 3000 }, 'idle'],
    ['for n in $(seq 2000); do echo; sleep 0.1; done', { timeoutMs: 3000 }, 'timeout'],
  ];
  const check = async ([ending, limits, kind]) => {
    const result = await runAgent({ ...stageFake(t, 'claude', `cat out; ${ending}`, { out }), ...limits, prompt });
    assert.deepEqual(
      [verdict(result), result.sessionId, result.finalMessage],
      [['incomplete', kind], 'session-1', 'so far'],
    );
  };
  await Promise.all(endings.map(check));
});

test('an interim result is waited out for longer than a lingering CLI would be', async (t) => {
  const first = [
    claude.init,
    claude.call('c'),
    claude.taskStarted('task', 'c'),
    claude.output('c', ''),
    claude.result('interim'),
  ];
  const second = [
    claude.taskEnded('task'),
    claude.init,
    claude.result('final', { origin: { kind: 'task-notification' } }),
  ];
  // This wait is what is tested: it outlasts the idle limit, and the grace of a CLI that lingers.
  const options = stageFake(t, 'claude', 'cat first; sleep 6; cat second; cat > /dev/null', { first, second });
  const result = await runAgent({ ...options, idleTimeoutMs: 4000, prompt });
  assert.deepEqual([verdict(result), result.finalMessage, statuses(result)], [COMPLETED, 'final', ['completed']]);
  assert.deepEqual([result.exit.ok, result.warnings], [true, []]);
});

test('a long tool call is not idleness', async (t) => {
  const streams = { call: [claude.init, claude.call('c')], rest: [claude.output('c', ''), claude.result('ok')] };
  // This wait is what is tested: it outlasts the idle limit.
  const options = stageFake(t, 'claude', 'cat call; sleep 4; cat rest', streams);
  assert.deepEqual(verdict(await runAgent({ ...options, idleTimeoutMs: 3000, prompt })), COMPLETED);
});

test('more calls than maxToolCalls end the run, even if its result is in the same read', async (t) => {
  const calls = ['a', 'b', 'c'].flatMap((id) => [claude.call(id), claude.output(id, '')]);
  const options = stageFake(t, 'claude', 'cat out', { out: [claude.init, ...calls, claude.result('ok')] });
  assert.deepEqual(verdict(await runAgent({ ...options, maxToolCalls: 3, prompt })), COMPLETED);
  assert.deepEqual(verdict(await runAgent({ ...options, maxToolCalls: 2, prompt })), ['incomplete', 'max_tool_calls']);
});

test('a failure to start carries what the CLI printed, and says where', async (t) => {
  const result = await runAgent({ ...stageFake(t, 'codex', 'echo banner; echo bad config >&2; exit 1'), prompt });
  const message = 'codex exited with code 1 before it began a turn\nstderr: bad config\nstdout: banner';
  assert.deepEqual([result.failure, result.stderr], [{ kind: 'startup', message }, 'bad config\n']);
});

test("a failure's message has none of the CLI's colours, which stderr keeps", async (t) => {
  const script = String.raw`printf '\033[31mbad\n\tconfig\033[0m\n' >&2; exit 1`;
  const { failure, stderr } = await runAgent({ ...stageFake(t, 'codex', script), prompt });
  assert.equal(failure.message, 'codex exited with code 1 before it began a turn\nstderr: bad\n\tconfig');
  assert.equal(stderr, '\x1b[31mbad\n\tconfig\x1b[0m\n');
});

test('a CLI that never reads its prompt does not harm the host', async (t) => {
  const result = await runAgent({ ...stageFake(t, 'codex', 'exit 7'), prompt: 'x'.repeat(8 << 20) });
  assert.deepEqual([verdict(result), result.exit.exitCode], [['incomplete', 'startup'], 7]);
});

test('a flood of stderr before the prompt is read causes no deadlock, and its tail is whole text', async (t) => {
  const options = stageFake(t, 'codex', 'cat noise >&2; wc -c >&2; cat out', {
    out: [...codex.begin, codex.completed()],
  });
  writeFileSync(join(options.cwd, 'noise'), '€'.repeat(400_000));
  const result = await runAgent({ ...options, prompt: 'x'.repeat(2_000_000) });
  assert.deepEqual(verdict(result), COMPLETED);
  assert.match(result.stderr, /^€{21000,21845} *2000000\n$/);
});

test('a daemon that holds the pipes and ignores SIGTERM neither holds up the run nor survives it', async (t) => {
  const stray = daemon(t);
  const script = `trap '' TERM; (setsid ${stray.sleep} &); until [ -e go ]; do sleep 0.05; done; cat out`;
  const options = stageFake(t, 'claude', script, { out: success });
  const running = collect(streamAgent({ ...options, killGraceMs: 100, drainMs: 100, prompt }));
  await stray.started();
  writeFileSync(join(options.cwd, 'go'), '');
  const { result } = (await running).at(-1);
  assert.deepEqual(verdict(result), COMPLETED);
  stray.assertGone(result.exit);
});

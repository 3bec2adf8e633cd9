import assert from 'node:assert/strict';
import { getEventListeners } from 'node:events';
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';

import { run } from 'hostrun';

import { askHost } from '../support/hosts.mjs';
import { needs } from '../support/needs.mjs';
import { assertGone, containment, describeProcess, scratch, uniqueSleep } from '../support/processes.mjs';

const MIB = 1024 * 1024;

/** Runs a script, and proves that its shell is gone afterwards. */
async function sh(script, options) {
  const result = await run('sh', ['-c', script], options);
  assertGone(result.pid);
  return result;
}

/** A limit can strike before a loaded machine has got the script ready. Then it is tried again with a longer one. */
async function onceReady(script, optionsFor) {
  for (let limitMs = 100; ; limitMs *= 2) {
    const result = await sh(script, optionsFor(limitMs));
    if (result.stdout.includes('ready')) return result;
  }
}

test('a result has the status, both streams and how the tree ended', async () => {
  const { pid, durationMs, resources, ...rest } = await sh('echo $$; echo é >&2; exit 3');
  assert.deepEqual(rest, {
    ok: false,
    reason: 'exited',
    exitCode: 3,
    signal: null,
    cleanup: { containment, cgroup: false, confirmed: containment === 'subreaper', killed: 0 },
    sandbox: null,
    stdout: `${pid}\n`,
    stderr: 'é\n',
    stdoutDroppedBytes: 0,
    stderrDroppedBytes: 0,
    inputConsumed: true,
    drained: true,
  });
  assert.ok(durationMs > 0 && resources.maxRssBytes > 100_000);
});

test('a command that a signal ends has no exit code', async () => {
  const { ok, reason, exitCode, signal } = await sh('kill -KILL $$');
  assert.deepEqual([ok, reason, exitCode, signal], [false, 'signaled', null, 'SIGKILL']);
});

test('resources count the descendants too', async () => {
  const { resources } = await sh('(dd if=/dev/zero of=/dev/null bs=209715200 count=2); true');
  assert.ok(resources.maxRssBytes > 200 * MIB && resources.userMs + resources.systemMs > 1);
});

test('arguments reach the command as they are', async () => {
  const args = ['', ' a  b ', '$HOME `id` *', `"'\\`, '-n', 'line\nbreak', '😀', 'x'.repeat(131_071)];
  const { stdout, pid } = await run('sh', ['-c', String.raw`printf '%s\0' "$@"`, 'sh', ...args]);
  assert.deepEqual(stdout.split('\0').slice(0, -1), args);
  assertGone(pid);
});

test('env is the whole environment, and its PATH finds the command', async (t) => {
  const folder = scratch(t);
  writeFileSync(join(folder, 'only-here'), '#!/bin/sh\necho "$A|${B-unset}|${HOME-unset}"', { mode: 0o755 });
  const { stdout, pid } = await run('only-here', [], { env: { PATH: folder, A: 'x=y\n', B: undefined } });
  assert.equal(stdout, 'x=y\n|unset|unset\n');
  assertGone(pid);
});

test('the default environment and directory are those at the call', async (t) => {
  const [folder, original, lang] = [scratch(t), process.cwd(), process.env.LANG ?? ''];
  process.env.HOSTRUN_TEST_ADDED = 'added';
  delete process.env.LANG;
  process.chdir(folder);
  const running = sh('echo "$HOSTRUN_TEST_ADDED ${LANG-deleted} $(pwd -P)"');
  process.chdir(original);
  process.env.LANG = lang;
  delete process.env.HOSTRUN_TEST_ADDED;
  assert.equal((await running).stdout, `added deleted ${folder}\n`);
});

test('the default variables are those of process.env, also where that is a copy or a proxy', async (t) => {
  assert.deepEqual(await askHost(t, 'own-variables'), ['real', 'copy', 'heir', 'proxy', 'real', 'worker']);
});

test("a host's first change to a variable reaches its next command, however it is made", async (t) => {
  const seen = {
    replace: 'two/',
    add: 'one/new',
    delete: '/',
    swap: '/new',
    copy: 'two/',
    heir: 'one/new',
    proxy: 'two/',
    worker: 'two/',
  };
  for (const [change, after] of Object.entries(seen)) {
    assert.deepEqual(await askHost(t, 'first-change', { change }, { env: { OLD: 'one' } }), ['one/', after], change);
  }
});

// Bun's workers cannot share variables.
test('a command sees the change of a worker that shares the variables', needs('Node'), async (t) => {
  assert.deepEqual(await askHost(t, 'first-change', { change: 'sharer' }, { env: { OLD: 'one' } }), ['one/', 'two/']);
});

test('arguments and variables of any size arrive whole', async () => {
  for (const [count, length] of [
    [0, 0],
    [3, 0],
    [1, 7900],
    [1, 8200],
    [4, 32_768],
    [20_000, 5],
    [5, 100_000],
  ]) {
    const args = Array.from({ length: count }, (_, index) => `${index}é`.repeat(length).slice(0, length / 2));
    const env = { FIRST: args.at(-1) ?? '', LAST: 'last' };
    const { stdout, pid } = await run('/bin/sh', ['-c', 'printf "%s\\n" "$FIRST" "$@" "$LAST"', 'sh', ...args], {
      env,
    });
    assert.equal(stdout, [env.FIRST, ...args, 'last', ''].join('\n'));
    assertGone(pid);
  }
});

test('a relative command is found from cwd, and a script needs no #! line', async (t) => {
  const folder = scratch(t);
  mkdirSync(join(folder, 'bin'));
  writeFileSync(join(folder, 'bin/plain'), 'echo "ran $1"', { mode: 0o755 });
  const { stdout, pid } = await run('bin/plain', ['it'], { cwd: folder });
  assert.equal(stdout, 'ran it\n');
  assertGone(pid);
});

test('without input, stdin is empty and not left open', async () => {
  assert.equal((await sh('cat; echo end')).stdout, 'end\n');
});

test('bytes go in and come out unchanged', async () => {
  const input = Uint8Array.from({ length: 3 * MIB }, (_, index) => index % 251);
  const { stdout, inputConsumed } = await sh('cat', { input, encoding: 'buffer' });
  assert.ok(Buffer.isBuffer(stdout) && stdout.equals(input) && inputConsumed);
});

test('input that the command ignores is no error, whether or not it fits in the pipe', async () => {
  for (const input of ['short', 'x'.repeat(8 * MIB)]) {
    const { exitCode, inputConsumed } = await sh('exit 7', { input });
    assert.deepEqual([exitCode, inputConsumed], [7, false]);
  }
});

test('a command that fills stderr before it reads its input does not deadlock', async () => {
  const { stdout, stderr } = await sh(`head -c ${MIB} /dev/zero >&2; wc -c`, { input: 'x'.repeat(256 * 1024) });
  assert.deepEqual([Number(stdout), stderr.length], [256 * 1024, MIB]);
});

test('the pipes are real ones, so /dev/stdin and /dev/stderr open', async () => {
  const { ok, stderr } = await sh('cat /dev/stdin >/dev/stderr', { input: 'through' });
  assert.deepEqual([ok, stderr], [true, 'through']);
});

test('each overflow policy keeps its part and counts the rest', async () => {
  const kept = { kill: '0123', head: '0123', tail: '6789', 'head-tail': '0189' };
  for (const [overflow, text] of Object.entries(kept)) {
    const result = await sh('printf 0123 >&2; printf 0123456789', { maxOutputBytes: 4, overflow });
    assert.deepEqual([result.stdout, result.stdoutDroppedBytes], [text, 6]);
    assert.deepEqual([result.stderr, result.stderrDroppedBytes], ['0123', 0]);
    assert.equal(result.reason, overflow === 'kill' ? 'overflow' : 'exited');
  }
});

test('a limit never cuts a character in two, and broken UTF-8 is replaced', async () => {
  const cut = await sh('printf €€€€', { maxOutputBytes: 8, overflow: 'head-tail' });
  assert.deepEqual([cut.stdout, cut.stdoutDroppedBytes], ['€€', 6]);
  assert.equal((await sh(String.raw`printf 'a\377b'`)).stdout, 'a\uFFFDb');
});

test('a timeout returns the output so far, and stays the reason if the command then exits with 0', async () => {
  const sleeper = uniqueSleep();
  const script = `trap 'echo bye; exit 0' TERM; echo ready; ${sleeper.command} & wait`;
  const result = await onceReady(script, (timeoutMs) => ({ timeoutMs, killGraceMs: 60_000 }));
  assert.deepEqual([result.ok, result.reason, result.exitCode, result.stdout], [false, 'timeout', 0, 'ready\nbye\n']);
  sleeper.assertGone();
});

test('SIGKILL follows the grace, and a grace of 0 sends nothing else', async () => {
  for (const [killGraceMs, onTerm] of [
    [50, ''],
    [0, 'echo TERM'],
  ]) {
    const sleeper = uniqueSleep();
    const script = `trap '${onTerm}' TERM; echo ready; ${sleeper.command} & wait`;
    const { signal, stdout } = await onceReady(script, (timeoutMs) => ({ timeoutMs, killGraceMs }));
    assert.deepEqual([signal, stdout], ['SIGKILL', 'ready\n']);
    sleeper.assertGone();
  }
});

test('silence ends a run as idle, and output puts that off', async () => {
  const sleeper = uniqueSleep();
  const silent = await onceReady(`echo ready; ${sleeper.command}`, (idleTimeoutMs) => ({ idleTimeoutMs }));
  assert.equal(silent.reason, 'idle');
  sleeper.assertGone();
  const talkative = await sh('yes >&2', { idleTimeoutMs: 2000, timeoutMs: 2500, overflow: 'head', maxOutputBytes: 0 });
  assert.equal(talkative.reason, 'timeout');
});

test('an abort stops every run that shares the signal, and leaves the signal as it was', async () => {
  const sleeper = uniqueSleep();
  const controller = new AbortController();
  const { signal } = controller;
  let heard = false;
  signal.onabort = () => (heard = true);
  const listeners = getEventListeners(signal, 'abort').length;
  const runs = Array.from({ length: 12 }, () => sh(`echo before; ${sleeper.command}; true`, { signal }));
  await sleeper.started(12);
  controller.abort();
  for (const { reason, stdout, cleanup } of await Promise.all(runs)) {
    assert.deepEqual([reason, stdout, cleanup.killed], ['aborted', 'before\n', 1]);
  }
  assert.deepEqual([heard, getEventListeners(signal, 'abort').length], [true, listeners]);
  sleeper.assertGone();
});

test('a signal that has already aborted rejects with its reason, and nothing starts', async () => {
  const [sleeper, reason] = [uniqueSleep(), new Error('too late')];
  await assert.rejects(sh(sleeper.command, { signal: AbortSignal.abort(reason) }), (error) => error === reason);
  sleeper.assertGone();
});

test('a descendant that holds the pipes is cut off after drainMs, and the result says so', async () => {
  const sleeper = uniqueSleep();
  const { ok, stdout, drained, cleanup } = await sh(`${sleeper.command} & echo hi`, { drainMs: 50 });
  assert.deepEqual([ok, stdout, drained, cleanup.killed], [true, 'hi\n', false, 1]);
  sleeper.assertGone();
});

test('a helper that prints after the command has exited is heard to its end, and no longer', async () => {
  const sleeper = uniqueSleep();
  // This wait is what is tested: it spreads the output over the drain, which must outlast it.
  const helper = `(for n in 1 2 3 4 5; do sleep 0.1; echo $n; done; exec ${sleeper.command} >&- 2>&-) &`;
  const { stdout, drained } = await sh(helper, { drainMs: 250_000 });
  assert.deepEqual([stdout, drained], ['1\n2\n3\n4\n5\n', true]);
  sleeper.assertGone();
});

test('`kill 0` in a script reaches the script alone', async () => {
  const sleeper = uniqueSleep();
  const { signal, cleanup } = await sh(`${sleeper.command} & kill 0`);
  assert.deepEqual([signal, cleanup.confirmed], ['SIGTERM', containment === 'subreaper']);
  sleeper.assertGone();
});

test('a command starts with default signals, an empty mask and three descriptors', needs('Linux'), async () => {
  const status = await run('cat', ['/proc/self/status']);
  assert.match(status.stdout, /SigBlk:\t0+\nSigIgn:\t0+\n/);
  assert.match(status.stdout, new RegExp(`NSsid:.*\t${status.pid}\n`));
  // The fourth is the listing's own.
  assert.equal((await sh('exec ls /proc/self/fd')).stdout, '0\n1\n2\n3\n');
});

test('a command ignores no signal that the host ignores', needs('Linux'), async (t) => {
  const script = 'exec grep SigIgn /proc/self/status';
  const prefix = ['perl', '-e', '$SIG{$_} = "IGNORE" for qw(HUP CHLD TSTP WINCH NUM40 RTMAX); exec @ARGV'];
  const { stdout, children } = await askHost(t, 'one-run', { script }, { prefix });
  assert.deepEqual([stdout, children], ['SigIgn:\t0000000000000000\n', 0]);
});

test('a start leaves the host its signal handling', needs('Linux'), async () => {
  // The C library takes the first real-time signals for itself at a process's first thread.
  const handling = () =>
    readFileSync('/proc/self/status', 'utf8')
      .match(/^Sig(Blk|Ign|Cgt):.*/gm)
      .map((line) => line.slice(-7));
  const before = handling();
  const { pid } = await sh('true');
  assert.deepEqual(handling(), before);
  assert.equal(describeProcess(pid), null);
});

test('text of several megabytes is decoded as if in one piece', async () => {
  const input = Buffer.alloc(3_000_001, Buffer.concat([Buffer.from('aé€😀'), Buffer.from([0xf0, 0x9f, 0x61])]));
  const { stdout, pid } = await run('cat', [], { input });
  assert.ok(stdout === input.toString());
  assertGone(pid);
});

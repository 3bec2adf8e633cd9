import assert from 'node:assert/strict';
import childProcess from 'node:child_process';
import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { syncBuiltinESMExports } from 'node:module';
import { Readable } from 'node:stream';
import { pipeline } from 'node:stream/promises';
import { test } from 'node:test';

import { HostrunError, run, spawn } from 'hostrun';

import { startHost } from '../support/hosts.mjs';
import { needs } from '../support/needs.mjs';
import { assertGone, describeProcess, isAlive, uniqueSleep, until } from '../support/processes.mjs';

const sh = (script, options) => spawn('sh', ['-c', script], options);
const closed = (child) => new Promise((resolve) => child.once('close', (...status) => resolve(status)));

/** Lets a time limit of this length run out, on the clock that hostrun's limits use. */
const outlast = (timeoutMs) => run('sleep', ['280'], { timeoutMs });

test("the pid is the command's own, and leads a group that can be signalled", async () => {
  const sleeper = uniqueSleep();
  const child = sh(`echo $$; ${sleeper.command}; true`);
  assert.equal(Number((await once(child.stdout, 'data'))[0]), child.pid);
  await sleeper.started();
  process.kill(-child.pid, 'SIGKILL');
  assert.equal((await child.exited).signal, 'SIGKILL');
  sleeper.assertGone();
});

test("all that the command wrote comes before 'exit', and its tree is gone by 'close'", async () => {
  const sleeper = uniqueSleep();
  const child = sh(`${sleeper.command} & head -c 1000000 /dev/zero`, { drainMs: 0 });
  let bytes = 0;
  child.stdout.on('data', (chunk) => (bytes += chunk.length));
  const atExit = new Promise((resolve) => child.on('exit', () => resolve(bytes)));
  assert.deepEqual(await closed(child), [0, null]);
  assert.equal(await atExit, 1_000_000);
  sleeper.assertGone();
});

test('kill signals the command alone, and its tree ends with it', async () => {
  const sleeper = uniqueSleep();
  const child = sh(`trap 'echo heard' USR1; ${sleeper.command} >&- 2>&- & while :; do wait; done`);
  const [pid] = await sleeper.started();
  child.kill('SIGUSR1');
  assert.equal(`${await once(child.stdout, 'data')}`, 'heard\n');
  assert.ok(isAlive(pid));
  child.kill('SIGKILL');
  const { reason, cleanup } = await child.exited;
  assert.deepEqual([reason, cleanup.killed], ['signaled', 1]);
  sleeper.assertGone();
});

test('kill, stop, pause and resume are harmless around the exit and long after it', async () => {
  for (let round = 0; round < 20; round++) {
    const child = spawn('true');
    const poke = () => Promise.all([child.kill('SIGKILL'), child.pause(), child.resume(), child.stop()]);
    const [[killed, , , exit]] = await Promise.all([once(child, 'exit').then(poke), closed(child)]);
    assert.deepEqual([killed, exit.ok, child.killed], [false, true, false]);
    assert.deepEqual(await poke(), [false, undefined, undefined, exit]);
    assertGone(child.pid);
  }
});

test('pause, resume and stop act on the whole tree', async () => {
  const sleeper = uniqueSleep();
  const ownGroup = `perl -e 'setpgrp; exec @ARGV' ${sleeper.command}`;
  const child = sh(`${ownGroup} & (${sleeper.command}; true) & wait`, { killGraceMs: 250_000 });
  const pids = [child.pid, ...(await sleeper.started(2))];
  const stopped = () => pids.map((pid) => describeProcess(pid).state === 'T');
  await child.pause();
  assert.deepEqual(stopped(), [true, true, true]);
  await child.resume();
  assert.deepEqual(stopped(), [false, false, false]);
  await child.pause();
  const { reason, signal, cleanup } = await child.stop();
  assert.deepEqual([reason, signal, cleanup.killed, child.killed], ['stopped', 'SIGTERM', 3, true]);
  assertGone(...pids);
});

test('the idle limit waits while the tree is paused, and runs again after', async () => {
  const child = spawn('sleep', ['280'], { idleTimeoutMs: 1500 });
  await child.pause();
  await outlast(2000);
  assert.ok(isAlive(child.pid));
  await child.resume();
  assert.equal((await child.exited).reason, 'idle');
  assertGone(child.pid);
});

test('a slow reader holds the command back, and that is not idleness', async () => {
  const child = spawn('head', ['-c', '20000000', '/dev/zero'], { idleTimeoutMs: 1500 });
  await outlast(2000);
  assert.ok(isAlive(child.pid) && child.stdout.readableLength < 1_000_000);
  assert.equal(Buffer.concat(await child.stdout.toArray()).length, 20_000_000);
  assert.ok((await child.exited).ok);
  assertGone(child.pid);
});

test('a command that does not read holds the writer back, and then gets every byte in order', async () => {
  const child = spawn('cat');
  await child.pause();
  const [sent, received] = [createHash('sha256'), createHash('sha256')];
  let produced = 0;
  const source = Readable.from(
    (function* () {
      for (; produced < 500; produced++) {
        const chunk = Buffer.alloc(50_000, `${produced} `);
        sent.update(chunk);
        yield chunk;
      }
    })(),
  );
  const writing = pipeline(source, child.stdin);
  await until(() => child.stdin.writableNeedDrain);
  await outlast(100);
  assert.ok(produced < 50, `${produced} chunks were taken`);
  await child.resume();
  for await (const chunk of child.stdout) received.update(chunk);
  await writing;
  assert.equal(received.digest('hex'), sent.digest('hex'));
  assertGone((await child.exited).pid);
});

test('a write to a closed stdin fails with EPIPE, and crashes nothing without a listener', async () => {
  const child = sh('exec <&-; echo closed; exec sleep 280');
  await once(child.stdout, 'data');
  const error = await new Promise((resolve) => child.stdin.write('lost', resolve));
  assert.deepEqual([error.code, error.syscall, error.message], ['EPIPE', 'write', 'write EPIPE']);
  assertGone((await child.stop()).pid);
});

test('destroying stdout closes the pipe', async () => {
  const child = spawn('yes');
  await once(child.stdout, 'data');
  child.stdout.destroy();
  assert.deepEqual(await closed(child), [null, 'SIGPIPE']);
  assertGone(child.pid);
});

test("output that nobody reads does not hold up 'close'", async () => {
  const child = spawn('echo', ['unread']);
  assert.deepEqual(await closed(child), [0, null]);
  assertGone(child.pid);
});

test('disposal stops the tree', async () => {
  const sleeper = uniqueSleep();
  const child = sh(`${sleeper.command} & wait`);
  await sleeper.started();
  await child[Symbol.asyncDispose]();
  sleeper.assertGone();
});

test('disposal that cannot wait stops the tree too', async () => {
  const sleeper = uniqueSleep();
  const child = sh(`${sleeper.command} & wait`);
  await sleeper.started();
  child[Symbol.dispose]();
  assert.deepEqual([child.killed, (await child.exited).reason], [true, 'stopped']);
  sleeper.assertGone();
});

test('as in Node, stdin is not readable, and nothing is read from Object.prototype', async () => {
  const planted = { cwd: '/usr', shell: '/no/such/shell' };
  Object.assign(Object.prototype, planted);
  let child;
  try {
    child = spawn('pwd', ['-P']);
  } finally {
    for (const name of Object.keys(planted)) delete Object.prototype[name];
  }
  assert.equal(child.stdin.readable, false);
  assert.equal((await child.stdout.toArray()).join(''), `${process.cwd()}\n`);
  assertGone((await child.exited).pid);
});

test('execa works on top of it', needs('Node'), async (t) => {
  const { mock } = t.mock.method(childProcess, 'spawn', (...call) => spawn(...call));
  syncBuiltinESMExports();
  t.after(() => (mock.restore(), syncBuiltinESMExports()));
  const { execa } = await import('../agents/node_modules/execa9/index.js');
  assert.equal((await execa('cat', { input: 'through' })).stdout, 'through');
  await assert.rejects(execa('sleep', ['280'], { timeout: 50 }), { timedOut: true });
  const exits = await Promise.all(mock.calls.map(({ result }) => result.exited));
  assertGone(...exits.map(({ pid }) => pid));
});

test('after unref the host can exit, and even a detached tree ends with it', async (t) => {
  const sleeper = uniqueSleep();
  const host = startHost(t, 'unreferenced', { script: `${sleeper.command} & wait` });
  await sleeper.started();
  host.cue();
  assert.deepEqual(await host.ended, { code: 0, signal: null, stderr: '' });
  await sleeper.gone();
});

test("a failed start has Node's error, and the true cause in `exited`", async () => {
  const child = spawn('sh', { cwd: '/no/such/folder' });
  const [error] = await once(child, 'error');
  assert.deepEqual([error.message, error.cause.code, child.kill()], ['spawn sh ENOENT', 'BAD_CWD', false]);
  await assert.rejects(child.exited, (rejection) => rejection === error.cause && rejection instanceof HostrunError);
});

test('with a signal that has already aborted, nothing starts', async () => {
  const reason = new Error('too late');
  const child = spawn('sleep', ['280'], { signal: AbortSignal.abort(reason) });
  const [[error]] = await Promise.all([once(child, 'error'), closed(child)]);
  assert.deepEqual([child.pid, error.name, error.cause], [undefined, 'AbortError', reason]);
  await assert.rejects(child.exited, (rejection) => rejection === reason);
});

test('what spawn cannot honour is refused by name', () => {
  const refusals = [
    [{ stdio: ['pipe', 'pipe', 'pipe', 'ipc'] }, 'UNSUPPORTED', /'ipc'/],
    [{ stdio: Array(33).fill('ignore') }, 'INVALID_OPTION', /at most 32 entries/],
    [{ uid: -1 }, 'INVALID_OPTION', /^uid must be/],
    [{ gid: 'staff' }, 'INVALID_OPTION', /^gid must be/],
    [{ stdio: ['pipe', new Readable()] }, 'INVALID_OPTION', /stdio\[1\]/],
    [{ stdio: ['pipe', 'inherit', 'ignore'], idleTimeoutMs: 1000 }, 'INVALID_OPTION', /idleTimeoutMs needs/],
    [{ timeoutMS: 1 }, 'INVALID_OPTION', /^unknown option timeoutMS; did you mean timeoutMs\?$/],
    [{ idle_timeout_seconds: 1 }, 'INVALID_OPTION', /did you mean idleTimeoutMs/],
    [{ killGrace: 1 }, 'INVALID_OPTION', /did you mean killGraceMs/],
    [{ contianment: 'auto' }, 'INVALID_OPTION', /did you mean containment/],
    [{ sandbx: {} }, 'INVALID_OPTION', /^unknown option sandbx/],
    [{ maxOutputBytes: 1 }, 'INVALID_OPTION', /^unknown option maxOutputBytes$/],
  ];
  for (const [options, code, message] of refusals) assert.throws(() => spawn('true', options), { code, message });
});

import assert from 'node:assert/strict';
import { existsSync, readFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { test } from 'node:test';

import { ProcessWorkerAdapter } from 'hostrun/pi';

import { killKeeperOf } from '../support/keepers.mjs';
import { needs } from '../support/needs.mjs';
import { assertGone, isAlive, until } from '../support/processes.mjs';
import { startScript, stateOf, textOf } from './support.mjs';

/** Leaves a child in a session of its own, as the CLI does with each command, and prints its pid once it is there. */
const CHILD = `perl -MPOSIX -e 'setsid; $| = 1; print "child $$\\n"; sleep 200' &`;
const childPid = async (worker) => Number((await worker.printed(/child (\d+)\n/))[1]);

test('bad options are refused in the words that callers match on', () => {
  for (const name of ['terminationGraceMs', 'killGraceMs', 'inputWriteTimeoutMs']) {
    for (const value of [-1, NaN, Infinity, '5']) {
      const message = 'process termination delays must be finite and non-negative';
      assert.throws(() => new ProcessWorkerAdapter({ [name]: value }), { message });
    }
  }
  for (const name of ['maxOutputChunks', 'maxOutputBytes']) {
    for (const value of [0, 1.5, NaN]) {
      assert.throws(() => new ProcessWorkerAdapter({ [name]: value }), {
        message: `${name} must be a positive integer`,
      });
    }
  }
  assert.throws(() => new ProcessWorkerAdapter({ mode: 'pty' }), /mode must be one of 'process-pipe', 'claude-jsonl'/);
  assert.throws(() => new ProcessWorkerAdapter({ cgroupMode: true }), /cgroupMode must be one of/);
});

test('each transport says what it can do', async () => {
  const shared = { interactiveInput: true, pause: true, processGroupControl: true };
  const [pipe, jsonl] = [new ProcessWorkerAdapter(), new ProcessWorkerAdapter({ mode: 'claude-jsonl' })];
  assert.deepEqual(pipe.capabilities(), { ...shared, transport: 'process-pipe', resumeSession: false });
  assert.deepEqual(jsonl.capabilities(), { ...shared, transport: 'jsonl', resumeSession: true });
  await assert.rejects(pipe.resumeSession('a'), { message: 'process-pipe transport does not support session resume' });
  await assert.rejects(jsonl.resumeSession('a'), { message: 'unknown worker session: a' });
  await assert.rejects(pipe.getStatus({ id: 'stranger' }), { message: 'unknown worker handle: stranger' });
});

test('a worker runs in its folder with only the variables that it is given', async (t) => {
  process.env.PI_TEST_SECRET = 'host';
  t.after(() => delete process.env.PI_TEST_SECRET);
  const worker = await startScript(
    t,
    'echo "$$ $PWD $GIVEN [$PI_TEST_SECRET]"',
    {},
    { cwd: '/', env: { GIVEN: 'a b' } },
  );
  const status = await worker.ended();
  assert.equal(worker.text(), `${worker.handle.pid} / a b []\n`);
  assert.deepEqual(Object.keys(worker.handle).toSorted(), ['cwd', 'id', 'pid', 'startedAt']);
  assert.equal(new Date(status.lastOutputAt).toISOString(), status.lastOutputAt);
  assert.equal('activeRequests' in status, false);
  assert.deepEqual(await worker.adapter.getStatus({ id: worker.handle.id }), status);
});

test('a command that ends without reading its task still starts', async (t) => {
  for (let round = 0; round < 10; round++) {
    const { adapter, handle, ended } = await startScript(t, 'exec <&-; echo usage; exit 2', {}, { task: 'unread' });
    assert.equal((await ended()).exitCode, 2);
    assert.equal(textOf(await adapter.readOutput(handle)), 'usage\n');
  }
});

test('the policy is applied before anything starts', async (t) => {
  const script = ': chmod; echo ran';
  await assert.rejects(startScript(t, script), /blocked by policy \(review\)/);
  const worker = await startScript(t, script, {}, { approval: { actor: 'human', reason: 'harmless' } });
  await worker.printed(/ran/);
});

test('args that are no list of strings are refused, not spelled out', async () => {
  const start = new ProcessWorkerAdapter().start({ command: 'echo', args: 'abc', cwd: tmpdir(), task: '' });
  await assert.rejects(start, { code: 'INVALID_OPTION', message: 'args must be an array, but is a string' });
});

test('a command that cannot start gives its error and a handle to its status', async () => {
  const adapter = new ProcessWorkerAdapter();
  const error = await adapter
    .start({ command: 'no-such-worker', cwd: tmpdir(), task: 'x' })
    .then(assert.fail, (e) => e);
  assert.equal(error.code, 'ENOENT');
  assert.equal(Object.keys(error).includes('workerHandle'), false);
  const { running, exitCode, exitReason } = await adapter.getStatus(error.workerHandle);
  assert.deepEqual({ running, exitCode, exitReason }, { running: false, exitCode: -1, exitReason: 'failed' });
  assert.match(textOf(await adapter.readOutput(error.workerHandle)), /^worker spawn error: .*no-such-worker.*\n$/);
  await assert.rejects(adapter.send(error.workerHandle, 'x', 'k'), { message: 'worker is not running' });
  await adapter.stop(error.workerHandle, 'nothing to stop');
});

for (const [script, expected] of [
  ['exit 0', { exitReason: 'completed', exitCode: 0, signal: undefined }],
  ['exit 3', { exitReason: 'failed', exitCode: 3, signal: undefined }],
  ['kill -TERM $$', { exitReason: 'crashed', exitCode: null, signal: 'SIGTERM' }],
]) {
  test(`\`${script}\` is ${expected.exitReason}, and a later stop does not change that`, async (t) => {
    const { adapter, handle, ended, events } = await startScript(t, script);
    await ended();
    for (const method of ['pause', 'resume', 'stop', 'killProcessGroup']) await adapter[method](handle, 'too late');
    const { running, exitReason, exitCode, signal, processGroupCleaned, cleanupError } =
      await adapter.getStatus(handle);
    assert.deepEqual({ exitReason, exitCode, signal }, expected);
    assert.deepEqual([running, processGroupCleaned, cleanupError], [false, true, undefined]);
    assert.deepEqual(events, [{ type: 'exited', handle, exitCode, signal }]);
  });
}

test('what a worker leaves behind is gone when it is reported as ended', needs('a keeper'), async (t) => {
  const worker = await startScript(t, `trap '' TERM; ${CHILD} read line`, { cgroupMode: 'off' });
  const child = await childPid(worker);
  await worker.adapter.send(worker.handle, 'leave', 'k');
  assert.equal((await worker.ended()).exitReason, 'completed');
  assertGone(child);
});

test('stop asks the command alone, and a worker that obeys is stopped', async (t) => {
  const child = `sh -c 'trap "echo child was signalled" TERM; echo child $$; sleep 200' &`;
  const worker = await startScript(t, `trap 'echo goodbye; exit 0' TERM; ${child} wait`);
  const pid = await childPid(worker);
  await Promise.all([worker.adapter.stop(worker.handle, 'once'), worker.adapter.stop(worker.handle, 'twice')]);
  const { running, exitReason, exitCode } = await worker.adapter.getStatus(worker.handle);
  assert.deepEqual({ running, exitReason, exitCode }, { running: false, exitReason: 'stopped', exitCode: 0 });
  assert.equal(textOf(await worker.adapter.readOutput(worker.handle)), `child ${pid}\ngoodbye\n`);
  assertGone(worker.handle.pid, pid);
});

for (const [method, options] of [
  ['stop', { terminationGraceMs: 50 }],
  ['killProcessGroup', {}],
]) {
  test(`${method} ends a worker that ignores SIGTERM, and its child in another session`, async (t) => {
    const worker = await startScript(t, `trap '' TERM; ${CHILD} wait`, options);
    const child = await childPid(worker);
    await worker.adapter[method](worker.handle, 'enough');
    assertGone(worker.handle.pid, child);
    const { exitReason, signal, processGroupCleaned } = await worker.adapter.getStatus(worker.handle);
    assert.deepEqual([exitReason, signal, processGroupCleaned], ['stopped', 'SIGKILL', true]);
  });
}

test('pause and resume reach a child in another session, and a paused worker can be stopped politely', async (t) => {
  const worker = await startScript(t, `trap 'exit 7' TERM; ${CHILD} wait`);
  const { adapter, handle } = worker;
  const pids = [handle.pid, await childPid(worker)];
  await adapter.pause(handle);
  await until(() => pids.every((pid) => stateOf(pid) === 'T'));
  assert.equal((await adapter.getStatus(handle)).running, true);
  await adapter.resume(handle);
  await until(() => pids.every((pid) => stateOf(pid) === 'S'));

  await adapter.pause(handle);
  await adapter.stop(handle, 'while paused');
  assert.equal((await adapter.getStatus(handle)).exitCode, 7);
  assertGone(...pids);
});

test('a clean-up that cannot be confirmed is reported', needs('a keeper'), async (t) => {
  const { adapter, handle, ended } = await startScript(t, 'exec sleep 200', { cgroupMode: 'off' });
  killKeeperOf(handle.pid);
  const { processGroupCleaned, cleanupError } = await ended();
  assert.equal(processGroupCleaned, false);
  assert.match(cleanupError, /could not be confirmed/);
  await assert.rejects(adapter.stop(handle, 'again'), { message: cleanupError });
  await until(() => !isAlive(handle.pid));
});

const cgroupIn = (text) => text.match(/^0::(.*)$/m)?.[1];
const hostCgroup = () => cgroupIn(readFileSync('/proc/self/cgroup', 'utf8'));

async function cgroupReport(t, cgroupMode) {
  const worker = await startScript(t, 'cat /proc/self/cgroup', { cgroupMode });
  const { cgroupCleaned, cgroupError } = await worker.ended();
  return { cgroup: cgroupIn(worker.text()), cgroupCleaned, cgroupError };
}

test("cgroupMode 'off' leaves a worker in the host's cgroup", needs('Linux'), async (t) => {
  assert.deepEqual(await cgroupReport(t, 'off'), {
    cgroup: hostCgroup(),
    cgroupCleaned: undefined,
    cgroupError: undefined,
  });
});

test("cgroupMode 'auto' and 'required' make a cgroup, and remove it", needs('a writable cgroup'), async (t) => {
  const mount = readFileSync('/proc/self/mounts', 'utf8').match(/^\S+ (\S+) cgroup2 /m)[1];
  for (const mode of ['auto', 'required']) {
    const { cgroup, cgroupCleaned, cgroupError } = await cgroupReport(t, mode);
    assert.notEqual(cgroup, hostCgroup());
    assert.deepEqual([cgroupCleaned, cgroupError, existsSync(mount + cgroup)], [true, undefined, false]);
  }
});

test("cgroupMode 'auto' and 'required' say why they get none", needs('Linux', 'no writable cgroup'), async (t) => {
  const { cgroup, cgroupCleaned, cgroupError } = await cgroupReport(t, 'auto');
  assert.deepEqual([cgroup, cgroupCleaned], [hostCgroup(), undefined]);
  assert.match(cgroupError, /\w/);
  await assert.rejects(cgroupReport(t, 'required'), /^\w*Error: unable to attach worker to a cgroup: ./);
});

import assert from 'node:assert/strict';
import { test } from 'node:test';

import { assertGone, until } from '../support/processes.mjs';
import { startScript, stateOf, textOf } from './support.mjs';

const MORE_THAN_A_PIPE_HOLDS = 'x'.repeat(4 * 1024 * 1024);

test('the task and the messages arrive in order, each key once', async (t) => {
  const { adapter, handle, printed, text } = await startScript(t, 'cat', {}, { task: 'task' });
  const messages = Array.from({ length: 200 }, (_, index) => `"é" $(message) ${index}`);
  await Promise.all(
    messages.flatMap((message) => [message, 'again'].map((line) => adapter.send(handle, line, message))),
  );
  await adapter.send(handle, 'end', '__proto__');
  await printed(/end\n/);
  assert.deepEqual(text().split('\n'), ['task', ...messages, 'end', '']);
  assert.ok((await adapter.getStatus(handle)).lastInputAt >= handle.startedAt);
  const message = 'permission responses require claude-jsonl transport';
  await assert.rejects(adapter.respondPermission(handle, 'r', 't', { behavior: 'allow' }), { message });
});

test('after the end a delivered key still succeeds, until the worker is stopped', async (t) => {
  const { adapter, handle, ended } = await startScript(t, 'read line');
  await adapter.send(handle, 'only', 'delivered');
  await ended();
  await adapter.send(handle, 'only', 'delivered');
  await assert.rejects(adapter.send(handle, 'late', 'new'), { message: 'worker is not running' });
  await adapter.stop(handle, 'done');
  await assert.rejects(adapter.send(handle, 'only', 'delivered'), { message: 'worker is stopping' });
});

test('a write that timed out arrives whole and once, and nothing piles up behind it', async (t) => {
  const script = 'kill -STOP $$; while read line; do echo "${#line}"; done';
  const { adapter, handle, printed, text } = await startScript(t, script, { inputWriteTimeoutMs: 50 });
  await until(() => stateOf(handle.pid) === 'T');
  const large = 'x'.repeat(2 * 1024 * 1024);
  const timedOut = { message: 'worker stdin write timed out' };
  await assert.rejects(adapter.send(handle, large, 'large'), timedOut);
  await assert.rejects(adapter.send(handle, large, 'large'), timedOut);
  await assert.rejects(adapter.send(handle, 'never written', 'small'), timedOut);

  process.kill(handle.pid, 'SIGCONT');
  const delivered = (message, key) =>
    until(() =>
      adapter.send(handle, message, key).then(
        () => true,
        () => false,
      ),
    );
  await delivered(large, 'large');
  await delivered('end', 'small');
  await printed(/^3\n/m);
  assert.equal(text(), `${large.length}\n3\n`);
});

test('a closed stdin fails that write and every later one, and uses up no key', async (t) => {
  const { adapter, handle, printed } = await startScript(t, 'exec <&-; echo closed; sleep 200');
  await printed(/closed/);
  await assert.rejects(adapter.send(handle, 'a', 'key'), { code: 'EPIPE' });
  await assert.rejects(adapter.send(handle, 'a', 'key'), { message: 'worker stdin is unavailable: write EPIPE' });
  assert.equal(textOf(await adapter.readOutput(handle)), 'closed\nworker stdin error: write EPIPE\n');
});

test('a task that cannot be written stops the worker', async (t) => {
  const options = { inputWriteTimeoutMs: 50 };
  const error = await startScript(t, 'sleep 200', options, { task: MORE_THAN_A_PIPE_HOLDS }).then(
    assert.fail,
    (e) => e,
  );
  assert.equal(error.message, 'worker stdin write timed out');
  assertGone(error.workerHandle.pid);
});

test('stop does not wait for ever behind a write that is stuck', async (t) => {
  const options = { inputWriteTimeoutMs: 200_000, terminationGraceMs: 50 };
  const { adapter, handle, printed } = await startScript(t, 'head -c 1; sleep 200', options);
  const stuck = assert.rejects(adapter.send(handle, MORE_THAN_A_PIPE_HOLDS, 'a'), { code: 'EPIPE' });
  const queued = assert.rejects(adapter.send(handle, 'b', 'b'), { message: 'worker is stopping' });
  await printed(/x/);
  await adapter.stop(handle, 'stuck');
  await Promise.all([stuck, queued]);
});

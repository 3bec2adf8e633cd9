// A child, a detached grandchild and an orphan that holds the pipes, under each way in which a run can end.
import assert from 'node:assert/strict';
import * as childProcess from 'node:child_process';
import { once } from 'node:events';
import { test } from 'node:test';
import { Worker } from 'node:worker_threads';

import { run, spawn } from 'hostrun';

import { needs } from '../support/needs.mjs';
import { containment, onWindows } from '../support/processes.mjs';
import { acting, FAMILY, program, rollCall, RUNTIME } from './support.mjs';

const CONTAINED = needs('a keeper or a job');

async function assertEnded(roll, { reason, ok, exitCode, cleanup }, expected) {
  await roll.assertGone();
  assert.deepEqual([reason, cleanup.containment, cleanup.confirmed], [expected, containment, true]);
  assert.equal(ok, expected === 'exited');
  assert.equal(exitCode === 0, expected === 'exited');
}

test('without hostrun, the daemon and the orphan outlive a killed command', async (t) => {
  const roll = await rollCall(t);
  const child = childProcess.spawn(...roll.command());
  await roll.present();
  child.kill('SIGKILL');
  await once(child, 'exit');
  const survivors = await roll.alive();
  assert.ok(survivors.includes('daemon') && survivors.includes('orphan'), String(survivors));
});

test('a normal exit leaves nothing', CONTAINED, async (t) => {
  const roll = await rollCall(t);
  const running = run(...roll.command(), { drainMs: 50 });
  await roll.present();
  assert.deepEqual(await roll.alive(), FAMILY);
  roll.dismiss('command');
  const result = await running;
  await assertEnded(roll, result, 'exited');
  assert.equal(result.stdout, 'command is ready\n');
  // Windows' Node takes a child that is not detached with it.
  assert.ok((onWindows ? [2, 3] : [3]).includes(result.cleanup.killed), `killed ${result.cleanup.killed}`);
});

test('an abort leaves nothing', CONTAINED, async (t) => {
  const [roll, controller] = [await rollCall(t), new AbortController()];
  const running = run(...roll.command(), { signal: controller.signal });
  await roll.present();
  controller.abort();
  await assertEnded(roll, await running, 'aborted');
});

test('a timeout leaves nothing', CONTAINED, async (t) => {
  // On a busy machine the time can be up before the tree is whole.
  for (let timeoutMs = onWindows ? 3000 : 750; ; timeoutMs *= 2) {
    const roll = await rollCall(t);
    await assertEnded(roll, await run(...roll.command(), { timeoutMs }), 'timeout');
    if (roll.seen().length === FAMILY.length) return;
    assert.ok(timeoutMs < 60_000, `only ${roll.seen()} started`);
  }
});

test('stop() leaves nothing', CONTAINED, async (t) => {
  const roll = await rollCall(t);
  const child = spawn(...roll.command());
  await roll.present();
  await assertEnded(roll, await child.stop(), 'stopped');
});

test("kill() has left nothing by 'close'", CONTAINED, async (t) => {
  const roll = await rollCall(t);
  const child = spawn(...roll.command(), { drainMs: 50 });
  await roll.present();
  child.kill();
  assert.deepEqual(await once(child, 'close'), [null, 'SIGTERM']);
  await assertEnded(roll, await child.exited, 'signaled');
});

test('a killed host leaves nothing', CONTAINED, async (t) => {
  const roll = await rollCall(t);
  // Detached, so that the job in which Windows' Node keeps its children plays no part.
  const options = { stdio: 'ignore', detached: true, windowsHide: true };
  const host = childProcess.spawn(RUNTIME, [program('host'), JSON.stringify(roll.command())], options);
  t.after(() => host.kill('SIGKILL'));
  await roll.present();
  assert.deepEqual(await roll.alive(), FAMILY);
  host.kill('SIGKILL');
  await roll.gone();
});

test('a terminated worker leaves nothing, and its host goes on', CONTAINED, async (t) => {
  const roll = await rollCall(t);
  const worker = new Worker(program('host'), { workerData: roll.command() });
  await Promise.race([roll.present(), once(worker, 'exit').then(() => assert.fail('the worker ended'))]);
  await worker.terminate();
  await roll.gone();
  assert.equal((await run(...acting(['out', 'still here']))).stdout, 'still here');
});

test("a command that starts meanwhile does not hold another's pipes", async () => {
  const first = spawn(...acting(['copy']));
  const second = spawn(...acting(['wait']));
  first.stdin.end('through');
  first.stdout.resume();
  assert.deepEqual(await once(first, 'close'), [0, null]);
  assert.equal((await second.stop()).reason, 'stopped');
});

test('maxProcesses ends a tree that has more', CONTAINED, async (t) => {
  const roll = await rollCall(t);
  await assertEnded(roll, await run(...roll.command(), { maxProcesses: 2 }), 'processes');
  assert.equal((await run(...acting(), { maxProcesses: 2 })).ok, true);
});

test('maxMemoryBytes ends a tree that takes more', async () => {
  const options = { maxMemoryBytes: 400 * 2 ** 20 };
  assert.equal((await run(...acting(['hold', 500], ['wait']), options)).reason, 'memory');
  assert.equal((await run(...acting(['hold', 1]), options)).ok, true);
});

test("another platform's containment is refused by name", async () => {
  const other = onWindows ? 'subreaper' : 'job';
  await assert.rejects(run(...acting(), { containment: other }), { code: 'UNSUPPORTED', message: new RegExp(other) });
  assert.equal((await run(...acting(), { containment })).cleanup.containment, containment);
});

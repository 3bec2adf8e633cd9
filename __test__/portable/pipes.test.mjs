// What the engine knows of a pipe, which it has to ask each system in another way.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import { closeSync, openSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';

import { run, spawn } from 'hostrun';

import { needs } from '../support/needs.mjs';
import { scratch } from '../support/processes.mjs';
import { acting, collect, rollCall } from './support.mjs';

test('output that nobody had read when the tree ended is all there', async () => {
  const child = spawn(...acting(['out', 'x', 60_000]));
  child.stdout.on('readable', () => {});
  await child.exited;
  child.stdout.removeAllListeners('readable');
  assert.equal(Buffer.concat(await collect(child.stdout)).length, 60_000);
});

test('a run says whether its input was read, and counts nobody as killed', async () => {
  const [read, unread] = [await run(...acting(['copy']), { input: 'a' }), await run(...acting(), { input: 'a' })];
  assert.deepEqual([read.inputConsumed, unread.inputConsumed], [true, false]);
  assert.deepEqual([read.drained, read.cleanup.killed], [true, 0]);
});

test('a run is drained unless something still holds its pipes', needs('a keeper or a job'), async (t) => {
  const daemon = await rollCall(t);
  const left = await run(...daemon.command('daemon-maker'), { drainMs: 200_000 });
  assert.deepEqual([left.drained, left.cleanup.killed], [true, 1]);
  await daemon.assertGone();

  const orphan = await rollCall(t);
  const running = run(...orphan.command(), { drainMs: 50 });
  await orphan.present();
  orphan.dismiss('command');
  assert.equal((await running).drained, false);
  await orphan.assertGone();
});

test('a command whose output has been closed fails at its next write', async () => {
  const child = spawn(...acting(['flood']));
  await once(child.stdout, 'data');
  child.stdout.destroy();
  const { reason, exitCode } = await child.exited;
  assert.deepEqual([reason, exitCode], ['exited', 7]);
});

test("a descriptor of the host's can be given beyond stderr", needs('Node'), async (t) => {
  const path = join(scratch(t), 'log');
  const log = openSync(path, 'w');
  const { ok } = await spawn(...acting(['descriptor', 4, 'text']), {
    stdio: ['ignore', 'ignore', 'ignore', 'ignore', log],
  }).exited;
  closeSync(log);
  assert.deepEqual([ok, readFileSync(path, 'utf8')], [true, 'text']);
  assert.throws(() => spawn(...acting(), { stdio: ['ignore', 900] }), { code: 'EBADF' });
});

// What outlasts a host or one of its threads, besides processes.
import assert from 'node:assert/strict';
import * as childProcess from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';

import { run } from 'hostrun';

import { needs } from '../support/needs.mjs';
import { scratch, until } from '../support/processes.mjs';
import { program, rollCall, RUNTIME, writeLauncher } from './support.mjs';

test('the addon outlasts the only worker that had loaded it', async () => {
  const { exitCode, stdout, stderr } = await run(RUNTIME, [program('lone-worker')]);
  assert.deepEqual([exitCode, stdout, stderr], [0, 'loaded again', '']);
});

test("a killed host's private folder is deleted, whatever its path holds", needs('a keeper or a job'), async (t) => {
  const [roll, folder] = [await rollCall(t), scratch(t)];
  const root = join(folder, 'a & (b) %OS% %i !OS! ^é');
  mkdirSync(join(root, 'neighbour'), { recursive: true, mode: 0o700 });
  // The one role that prints nothing, which the runner would take for a bad frame.
  const launcher = writeLauncher(folder, 'claude', ...roll.command('orphan').flat());
  const options = { stdio: ['ignore', 'ignore', 'pipe'], detached: true, windowsHide: true };
  const host = childProcess.spawn(RUNTIME, [program('folder-host'), launcher, root], options);
  t.after(() => host.kill('SIGKILL'));
  await Promise.race([roll.present(['orphan']), once(host.stderr, 'data').then(([text]) => assert.fail(String(text)))]);
  assert.equal(readdirSync(root).length, 2);
  host.kill('SIGKILL');
  await roll.gone();
  await until(() => readdirSync(root).length < 2, "the folder's end");
  assert.deepEqual(readdirSync(root), ['neighbour']);
});

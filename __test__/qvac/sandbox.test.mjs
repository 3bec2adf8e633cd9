import assert from 'node:assert/strict';
import { existsSync, mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';

import { createSandbox } from 'hostrun/qvac';

import { scratch, uniqueSleep } from '../support/processes.mjs';
import { lookalikeSignal, withVariables } from '../support/shells.mjs';

async function openWorkspace(t) {
  const root = scratch(t);
  const workspace = await withVariables({ HOST_SECRET: 'made-up' }, () => createSandbox().open(root));
  t.after(() => workspace.close());
  return { root, workspace };
}

test('commands get the allow-listed variables and a lasting private TMPDIR, and keep no other state', async (t) => {
  const { root, workspace } = await openWorkspace(t);
  assert.deepEqual([createSandbox().name, createSandbox().isolated], ['hostrun', false]);
  mkdirSync(join(root, 'sub'));

  const first = await workspace.exec(
    'echo kept > "$TMPDIR/note"; echo "$PWD $ADDED"; export LEFT=1; echo oops >&2; exit 3',
    { cwd: join(root, 'sub'), env: { ADDED: 'yes' } },
  );
  assert.deepEqual(first, { stdout: `${root}/sub yes\n`, stderr: 'oops\n', exitCode: 3 });
  const second = await workspace.exec('cat; cat "$TMPDIR/note"; echo "$PWD [$ADDED$LEFT$HOST_SECRET]"');
  assert.equal(second.stdout, `kept\n${root} []\n`);
  assert.equal((await workspace.exec('kill -9 $$')).exitCode, 1);
  assert.equal((await workspace.exec(`${':\n'.repeat(100_000)}echo long`)).stdout, 'long\n');

  const { stdout: tmp } = await workspace.exec('printf %s "$TMPDIR"');
  await workspace.close();
  assert.equal(existsSync(tmp), false);
  await assert.rejects(workspace.exec('true'), { code: 'CLOSED' });
});

test('commands run side by side, and a timeout or an abort rejects once the tree is gone', async (t) => {
  const { root, workspace } = await openWorkspace(t);
  const sleeper = uniqueSleep();
  const { signal, abort, listeners } = lookalikeSignal();
  const aborted = workspace.exec(`${sleeper.command} & wait`, { signal }).catch((error) => error);
  await sleeper.started();
  await assert.rejects(workspace.exec(sleeper.command, { timeoutMs: 100 }), {
    message: 'Command timed out after 100ms',
  });

  abort();
  assert.deepEqual(await aborted.then(({ name, message }) => [name, message, listeners.size]), [
    'AbortedError',
    'aborted',
    0,
  ]);
  sleeper.assertGone();
  await assert.rejects(workspace.exec('touch ran', { signal }), { name: 'AbortedError' });
  assert.equal(existsSync(join(root, 'ran')), false);
});

test('jobs report their exit code and can be stopped, and close ends all that is left', async (t) => {
  const { workspace } = await openWorkspace(t);
  const [stopped, left] = [uniqueSleep(), uniqueSleep()];
  assert.equal(await (await workspace.start('seq 100000; exit 4')).exited, 4);

  const job = await workspace.start(`${stopped.command} & ${stopped.command}`);
  await workspace.start(left.command);
  await workspace.exec(`${left.command} &`);
  await stopped.started(2);
  await Promise.all([job.stop(), job.stop()]);
  assert.equal(await job.exited, 1);
  stopped.assertGone();

  await left.started(2);
  await workspace.close();
  left.assertGone();
});

// A keeper that is handed from one command to the next must carry nothing over, and must not stay.
import assert from 'node:assert/strict';
import { closeSync, openSync, readdirSync } from 'node:fs';
import { describe, test } from 'node:test';

import { openShell, run, spawn } from 'hostrun';

import { askHost } from '../support/hosts.mjs';
import {
  childrenOf,
  containment,
  describeProcess,
  isRoot,
  scratch,
  uniqueSleep,
  until,
} from '../support/processes.mjs';

/** Each script's first line of output is its keeper's pid. */
async function sh(script, options) {
  const result = await run('sh', ['-c', `echo $PPID; ${script}`], options);
  const [keeper, ...lines] = result.stdout.trimEnd().split('\n');
  return { ...result, keeper: Number(keeper), lines };
}

/** Runs `body` while another tree lives, which is when keepers are handed on. */
async function besideAnother(body) {
  const other = spawn('cat');
  try {
    await body();
  } finally {
    await other.stop();
  }
  assert.deepEqual(childrenOf(), []);
}

/** A spare waits only for moments, so a busy machine may need several tries. */
const onOneKeeper = (first, second) =>
  until(async () => {
    const results = [await first(), await second()];
    return results[0].keeper === results[1].keeper && results;
  }, 'a keeper to be handed on');

function signalIfAlive(pid, signal) {
  try {
    process.kill(pid, signal);
  } catch (error) {
    assert.equal(error.code, 'ESRCH');
  }
}

describe('a spare keeper', { skip: containment !== 'subreaper' }, () => {
  test('does not exist once nothing runs', async () => {
    await Promise.all(Array.from({ length: 40 }, () => sh('true').then(() => sh('true'))));
    assert.deepEqual(childrenOf(), []);
    const outcomes = await Promise.allSettled([sh('true'), sh('true').then(() => run('/no/such/command'))]);
    assert.equal(outcomes[1].reason.code, 'ENOENT');
    assert.deepEqual(childrenOf(), []);
  });

  test('ends by itself while other trees live on', () =>
    besideAnother(async () => {
      await Promise.all(Array.from({ length: 8 }, () => sh('true')));
      await until(() => childrenOf().length === 1);
    }));

  test("passes on no variable, directory, descriptor, count or resource of the last command's", (t) =>
    besideAnother(async () => {
      const sleeper = uniqueSleep();
      const heavy = `perl -e '$x = "x" x 50e6'; (setsid ${sleeper.command} >/dev/null 2>&1 &); exit 3`;
      const [first, second] = await onOneKeeper(
        () => sh(heavy, { cwd: scratch(t), env: { PATH: process.env.PATH, SECRET: 'x'.repeat(100_000) } }),
        () => sh('echo "${SECRET-unset}"; pwd; exec ls /proc/self/fd', { cwd: '/usr', env: {} }),
      );
      assert.deepEqual([first.exitCode, first.cleanup.killed, first.resources.maxRssBytes > 50e6], [3, 1, true]);
      assert.deepEqual(second.lines, ['unset', '/usr', '0', '1', '2', '3']);
      assert.deepEqual([second.exitCode, second.cleanup.killed, second.resources.maxRssBytes < 20e6], [0, 0, true]);
      sleeper.assertGone();
    }));

  test('holds the next tree as a new one would, also after a timeout', () =>
    besideAnother(async () => {
      const sleeper = uniqueSleep();
      const [first, second] = await onOneKeeper(
        () => sh(`exec ${sleeper.command}`, { timeoutMs: 50 }),
        () => sh(`(setsid ${sleeper.command} >/dev/null 2>&1 &); sleep 0.05`),
      );
      assert.deepEqual([first.reason, second.ok, second.cleanup.killed], ['timeout', true, 1]);
      assert.ok(second.cleanup.confirmed);
      sleeper.assertGone();
    }));

  test("takes a directory under /proc/self for the host's", (t) =>
    besideAnother(async () => {
      const folder = scratch(t);
      const fd = openSync(folder, 'r');
      t.after(() => closeSync(fd));
      const results = await onOneKeeper(
        () => sh('pwd -P', { cwd: `/dev/fd/${fd}` }),
        () => sh('pwd -P', { cwd: '/proc/self/cwd' }),
      );
      assert.deepEqual(
        results.flatMap(({ lines }) => lines),
        [folder, process.cwd()],
      );
    }));

  test('that has been killed is replaced, and the command runs once', (t) =>
    besideAnother(async () => {
      const cwd = scratch(t);
      for (let round = 0; round < 40; round++) {
        const { keeper } = await sh('true');
        if (describeProcess(keeper)?.parent === process.pid) signalIfAlive(keeper, round % 2 ? 'SIGKILL' : 'SIGTERM');
        const { ok, stderr } = await sh(`mkdir ${round}`, { cwd });
        assert.ok(ok, stderr);
      }
      assert.equal(readdirSync(cwd).length, 40);
    }));

  test("serves a shell's next line, and is gone when the shell is", async () => {
    const shell = await openShell({ shell: 'bash' });
    const line = async () => ({ keeper: Number((await shell.exec('echo $PPID')).stdout) });
    await onOneKeeper(line, line).finally(() => shell.close());
    assert.deepEqual(childrenOf(), []);
  });

  test('never has a umask, a priority or a user that the host has given up', async (t) => {
    const { masks, niceness, users } = await askHost(t, 'drops-privileges');
    assert.deepEqual(masks, Array.from({ length: 20 }, () => ['0022', '0077']).flat());
    assert.deepEqual(niceness, [17, 18, 19]);
    if (isRoot) assert.deepEqual(users, ['0 0', '0 65534', '65534 65534']);
  });
});

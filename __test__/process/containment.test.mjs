// What holds when containment itself is attacked or is not to be had.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import { readFileSync, readlinkSync } from 'node:fs';
import { describe, test } from 'node:test';

import { run, spawn } from 'hostrun';

import { canMakeCgroups, leavesOf, ownCgroup } from '../support/cgroups.mjs';
import { askHost, startHost } from '../support/hosts.mjs';
import { inContainer, NAMESPACES } from '../support/namespaces.mjs';
import { needs } from '../support/needs.mjs';
import { assertGone, childrenOf, describeProcess, isAlive, uniqueSleep, until } from '../support/processes.mjs';

const kept = (script, options) => spawn('sh', ['-c', script], { containment: 'subreaper', ...options });

function keeperOf(child) {
  const keeper = describeProcess(describeProcess(child.pid).parent);
  assert.equal(keeper.parent, process.pid);
  return keeper.pid;
}

test('under process-group a daemon escapes, the result says so, and its hold on the pipes hangs nothing', async (t) => {
  const sleeper = uniqueSleep();
  t.after(sleeper.kill);
  const daemon = `perl -MPOSIX -e 'fork and exit; setsid; exec @ARGV' ${sleeper.command}`;
  const child = spawn('sh', ['-c', `${daemon}; cat`], { containment: 'process-group' });
  await sleeper.started();
  child.stdin.end('kept');
  assert.equal((await child.stdout.toArray()).join(''), 'kept');
  const { ok, cleanup } = await child.exited;
  assert.deepEqual([ok, cleanup.confirmed, sleeper.pids().length], [true, false, 1]);
  sleeper.kill();
  await sleeper.gone();
});

describe('the keeper', () => {
  test("holds nothing of the command's: no arguments, variables or directory", needs('Linux'), async () => {
    const sleeper = uniqueSleep();
    const child = kept(`${sleeper.command}; true`, { cwd: '/usr', env: { TOKEN: 'secret' } });
    const keeper = keeperOf(child);
    await until(() => describeProcess(keeper).command === 'hostrun-keeper');
    await until(() => !readFileSync(`/proc/${keeper}/environ`, 'utf8').includes('secret'));
    assert.equal(readlinkSync(`/proc/${keeper}/cwd`), '/');
    await child.stop();
    assert.equal(describeProcess(keeper), null);
    sleeper.assertGone();
  });

  test('ends its tree in order when it is sent SIGTERM', needs('Linux'), async () => {
    const sleeper = uniqueSleep();
    const child = kept(`(setsid ${sleeper.command} &); exec ${sleeper.command}`);
    await sleeper.started(2);
    process.kill(keeperOf(child), 'SIGTERM');
    const { signal, cleanup } = await child.exited;
    assert.deepEqual([signal, cleanup.confirmed], ['SIGTERM', true]);
    sleeper.assertGone();
  });

  test('cannot be made to hang the run by a command that stops it', needs('Linux'), async () => {
    const { exitCode, cleanup } = await kept('kill -STOP $PPID; exit 5').exited;
    assert.deepEqual([exitCode, cleanup.confirmed], [5, true]);
  });

  test('ends a tree that stops it again and again', needs('Linux'), async () => {
    const child = kept('trap "" TERM; for n in $(seq 9000); do kill -STOP $PPID; sleep 0.01; done', {
      killGraceMs: 100,
    });
    const keeper = keeperOf(child);
    await until(() => describeProcess(keeper).state === 'T');
    assert.ok((await child.stop()).cleanup.confirmed);
    assertGone(child.pid, keeper);
  });

  test('starts and ends a tree that stops it without a pause', needs('Linux'), async () => {
    const loop = 'n=0; while [ $((n += 1)) -lt 20000000 ] && kill -STOP $keeper; do :; done';
    const child = kept(`trap "" TERM; keeper=$PPID; for _ in 1 2 3; do (${loop}) & done; echo; wait; exit 9`, {
      killGraceMs: 100,
    });
    const keeper = keeperOf(child);
    await once(child.stdout, 'data');
    await until(() => describeProcess(keeper).state === 'T');
    const { signal, cleanup } = await child.stop();
    assert.deepEqual([signal, cleanup.confirmed], ['SIGKILL', true]);
    assertGone(child.pid, keeper);
  });

  test('ends its tree when the host dies, though it is stopped before that and after', needs('Linux'), async (t) => {
    const sleeper = uniqueSleep();
    const script = `trap 'kill -STOP $PPID; exec ${sleeper.command}' TERM; ${sleeper.command} & wait`;
    const options = { containment: 'subreaper', killGraceMs: 300 };
    const host = startHost(t, 'doomed', { commands: [['-c', script]], options });
    await sleeper.started();
    const [keeper] = childrenOf(host.pid);
    // The host, which would wake it, stands still first.
    for (const { pid } of [host, keeper]) {
      process.kill(pid, 'SIGSTOP');
      await until(() => describeProcess(pid).state === 'T');
    }
    process.kill(host.pid, 'SIGKILL');
    await until(() => !isAlive(keeper.pid));
    sleeper.assertGone();
  });

  test(
    'if killed, leaves a run that kills what it can find, settles and is not confirmed',
    needs('Linux'),
    async () => {
      const sleeper = uniqueSleep();
      const child = kept(`setsid ${sleeper.command} & (${sleeper.command} &); wait`);
      await sleeper.started(2);
      process.kill(keeperOf(child), 'SIGKILL');
      const { ok, exitCode, cleanup } = await child.exited;
      assert.deepEqual([ok, exitCode, cleanup.confirmed, cleanup.killed], [false, null, false, 2]);
      sleeper.assertGone();
    },
  );

  test(
    'if killed by the first instruction of its command, still leaves a run and no process',
    needs('Linux'),
    async () => {
      const sleeper = uniqueSleep();
      // The command wins the race with the keeper's first report about every other time.
      for (let round = 0; round < 30; round++) {
        const cgroup = canMakeCgroups && round % 2 === 1 ? 'required' : 'off';
        const { cleanup } = await kept(`kill -KILL $PPID; exec ${sleeper.command}`, { cgroup }).exited;
        assert.equal(cleanup.confirmed, cgroup === 'required');
      }
      sleeper.assertGone();
      assert.deepEqual(leavesOf(process.pid), []);
    },
  );

  test('ends a tree of a thousand, and one that forks as fast as it can', needs('Linux'), async () => {
    const sleeper = uniqueSleep();
    const child = kept(
      `trap '' TERM; for n in $(seq 3000); do setsid ${sleeper.command} & [ $n = 1000 ] && echo; done; wait`,
      { killGraceMs: 1 },
    );
    await new Promise((resolve) => child.stdout.once('data', resolve));
    const { cleanup } = await child.stop();
    assert.ok(cleanup.confirmed && cleanup.killed >= 1000, JSON.stringify(cleanup));
    sleeper.assertGone();
  });

  test('finds the children of every thread', needs('Linux'), async () => {
    const sleeper = uniqueSleep();
    const inThread = `require('node:child_process').spawnSync('sleep', ['${sleeper.seconds}'])`;
    const program = `new (require('node:worker_threads').Worker)(${JSON.stringify(inThread)}, { eval: true })`;
    const child = spawn('node', ['-e', program], { containment: 'subreaper' });
    const [pid] = await sleeper.started();
    await child.pause();
    assert.equal(describeProcess(pid).state, 'T');
    await child.stop();
    sleeper.assertGone();
  });
});

test('with a cgroup, even a killed keeper leaves nothing', needs('a writable cgroup'), async () => {
  const sleeper = uniqueSleep();
  const child = kept(`(env -i setsid ${sleeper.command} &); exec ${sleeper.command}`, { cgroup: 'required' });
  await sleeper.started(2);
  assert.doesNotMatch(readFileSync(`/proc/${keeperOf(child)}/cgroup`, 'utf8'), /hostrun-\d+-/);
  process.kill(keeperOf(child), 'SIGKILL');
  const { cleanup } = await child.exited;
  assert.deepEqual(cleanup, { containment: 'subreaper', cgroup: true, confirmed: true, killed: 1 });
  sleeper.assertGone();
  assert.deepEqual(leavesOf(process.pid), []);
});

test(
  'the command is in its leaf from its first instruction, and the leaf goes with whatever it made there',
  needs('a writable cgroup'),
  async () => {
    const script = 'leaf=$(sed -n "s|^0::.*/||p" /proc/$$/cgroup); echo $leaf; mkdir -p "$0/${leaf:?}/a/b"';
    const { ok, stdout, cleanup } = await run('sh', ['-c', script, ownCgroup], { cgroup: 'auto' });
    assert.match(stdout, new RegExp(`^hostrun-${process.pid}-`));
    assert.ok(ok && cleanup.cgroup && cleanup.confirmed);
    await assert.rejects(run('/no/such/command', [], { cgroup: 'required' }), { code: 'ENOENT' });
    assert.deepEqual(leavesOf(process.pid), []);
  },
);

test(
  "where no cgroup can be made, 'auto' goes without and 'required' says why",
  needs('no writable cgroup'),
  async () => {
    const { ok, cleanup } = await run('true', [], { cgroup: 'auto' });
    assert.deepEqual([ok, cleanup.cgroup], [true, false]);
    const refusal = { code: 'UNSUPPORTED', message: /^a cgroup is required, but \w/ };
    await assert.rejects(run('true', [], { cgroup: 'required' }), refusal);
    assert.deepEqual(
      childrenOf().filter(({ state }) => state === 'Z'),
      [],
    );
  },
);

/** One run in a host that is process 1 of new pid and mount namespaces, which `setup` prepares. */
const runInContainer = (t, setup, script, options) =>
  askHost(
    t,
    'one-run',
    { script, options },
    {
      prefix: inContainer(setup),
      env: { HOSTRUN_CONTAINMENT: 'auto' },
    },
  );

describe('in a container', () => {
  test('a host that is process 1 is left no zombies', needs(NAMESPACES), async (t) => {
    const { hostPid, ok, children } = await runInContainer(t, ':', 'for n in $(seq 100); do (sleep 0.01 &); done');
    assert.deepEqual([hostPid, ok, children], [1, true, 0]);
  });

  test('processes that /proc hides from their own user are ended too', needs(NAMESPACES, 'root'), async (t) => {
    // A program that its user may not read starts as one that clears PR_SET_DUMPABLE does.
    const setup = 'mount -o remount,hidepid=2 /proc; mount -t tmpfs none /mnt; install -m 111 /bin/sh /mnt/sh';
    const look = '/usr/bin/test -e /proc/$$ || echo hidden';
    const script = `exec /mnt/sh -c 'f() { if [ $1 = 0 ]; then ${look}; sleep 280; else (f $(($1 - 1))); fi; :; }; f 16'`;
    const options = { cwd: '/', containment: 'subreaper', idleTimeoutMs: 700, killGraceMs: 50 };
    const got = await askHost(t, 'one-run', { script, options, user: 65_534 }, { prefix: inContainer(setup) });
    assert.deepEqual([got.stdout, got.signal, got.cleanup.confirmed], ['hidden\n', 'SIGTERM', true]);
  });

  // The setting belongs to the pid namespace, and only the real root can change it.
  const FORBID_MEMFD = 'echo 2 >/proc/sys/vm/memfd_noexec';
  const FORBID_FILES = `${FORBID_MEMFD}; mount -t tmpfs -o noexec none "$TMPDIR"`;

  test('where memory cannot be executed, the keeper runs from a private file', needs(NAMESPACES, 'root'), async (t) => {
    const { stdout, cleanup } = await runInContainer(t, FORBID_MEMFD, 'basename "$(readlink /proc/$PPID/exe)"');
    assert.match(stdout, /^hostrun-keeper-\w+ \(deleted\)/);
    assert.equal(cleanup.confirmed, true);
  });

  test(
    'where the keeper cannot run at all, auto means process-group, and subreaper is refused',
    needs(NAMESPACES, 'root'),
    async (t) => {
      const { ok, cleanup } = await runInContainer(t, FORBID_FILES, 'true');
      assert.deepEqual([ok, cleanup.containment], [true, 'process-group']);
      const { code, message } = await runInContainer(t, FORBID_FILES, 'true', { containment: 'subreaper' });
      assert.equal(code, 'UNSUPPORTED');
      assert.match(message, /its keeper cannot be executed: permission denied/);
    },
  );
});

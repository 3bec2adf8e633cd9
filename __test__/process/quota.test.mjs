// `maxMemoryBytes` and `maxProcesses`, for `run` and `spawn`.
import assert from 'node:assert/strict';
import { readdirSync, readFileSync } from 'node:fs';
import { test } from 'node:test';

import { openShell, run, spawn } from 'hostrun';

import { greedy, MIB } from '../support/greedy.mjs';
import { askHost } from '../support/hosts.mjs';
import { inContainer, NAMESPACES } from '../support/namespaces.mjs';
import { needs } from '../support/needs.mjs';
import { uniqueSleep, until } from '../support/processes.mjs';

async function outcome(kind, amount, seconds, options) {
  const { args, assertGone } = greedy(kind, amount, seconds);
  const result = await run('python3', args, options);
  assertGone();
  return result;
}

const MEMORY = { maxMemoryBytes: 100 * MIB };

for (const [name, kind, amount, limit, reason, ...needed] of [
  ['the memory of one process', 'memory', 160, MEMORY, 'memory'],
  ['the memory of four processes that are each within the limit', 'spread', 160, MEMORY, 'memory'],
  ['a shared mapping', 'mapping', 160, MEMORY, 'memory', 'Linux'],
  ['the memory of a process whose first thread has exited', 'headless', 160, MEMORY, 'memory', 'Linux'],
  ['one process too many', 'processes', 9, { maxProcesses: 8 }, 'processes'],
  ['children that are never reaped', 'zombies', 20, { maxProcesses: 8 }, 'processes', 'Linux'],
]) {
  test(`${name}: the tree is killed at once, and its output is kept`, needs(...needed), async () => {
    const result = await outcome(kind, amount, 60, limit);
    assert.deepEqual([result.ok, result.reason, result.signal], [false, reason, 'SIGKILL']);
    assert.match(result.stdout, /^began\n/);
    assert.equal((await outcome(kind, amount, 0.2, {})).ok, true);
  });
}

for (const [name, kind, amount, limit, ...needed] of [
  ['memory that is shared after a fork counts once', 'shared', 60, MEMORY, 'Linux'],
  ['memory that a child borrows until its exec counts once', 'spawning', 70, MEMORY, 'Linux'],
  ['exactly maxProcesses are allowed', 'processes', 8, { maxProcesses: 8 }],
  ['threads do not count', 'threads', 30, { maxProcesses: 1 }],
]) {
  test(name, needs(...needed), async () => {
    const { reason, stdout } = await outcome(kind, amount, 1, limit);
    assert.deepEqual([reason, stdout], ['exited', 'began\nholding\n']);
  });
}

test('processes that follow each other do not add up', async () => {
  const script = 'i=0; while [ $((i += 1)) -le 500 ]; do /bin/sh -c :; done';
  assert.equal((await run('sh', ['-c', script], { maxProcesses: 2 })).ok, true);
});

test('a fork bomb is ended, though its first process exits with 0', async () => {
  const sleeper = uniqueSleep();
  // Seven generations, and so 128 processes.
  const bomb = (last) => `b() { if [ $1 = 0 ]; then exec ${last}; fi; b $(($1 - 1)) & b $(($1 - 1)) & }; b 7`;
  const result = await run('sh', ['-c', bomb(sleeper.command)], { maxProcesses: 30, drainMs: 60_000 });
  assert.deepEqual([result.ok, result.reason], [false, 'processes']);
  sleeper.assertGone();
  assert.equal((await run('sh', ['-c', bomb('sleep 0.2')], { drainMs: 60_000 })).ok, true);
});

for (const [name, options, need] of [
  ['a keeper', { containment: 'subreaper' }, 'Linux'],
  ['a cgroup', { containment: 'process-group', cgroup: 'required' }, 'a writable cgroup'],
]) {
  test(`with ${name}, a daemon counts`, needs(need), async () => {
    const { line, assertGone } = greedy('memory', 160);
    const result = await run('sh', ['-c', `(setsid ${line} &); sleep 60`], { ...MEMORY, ...options });
    assert.equal(result.reason, 'memory');
    assertGone();
  });
}

test('the limit cuts a grace short, and the first cause stands', async () => {
  const { line, assertGone } = greedy('memory', 160);
  const script = `onstop() { ${line}; }; trap onstop TERM; echo ready; sleep 60 & wait`;
  const child = spawn('sh', ['-c', script], { ...MEMORY, killGraceMs: 200_000 });
  await new Promise((resolve) => child.stdout.once('data', resolve));
  const { reason, signal } = await child.stop();
  assert.deepEqual([reason, signal], ['stopped', 'SIGKILL']);
  assertGone();
});

test('each run has its own limit, and spawn has them too', async () => {
  const [modest, hog] = [greedy('memory', 60), greedy('memory', 160)];
  const children = [modest, modest, hog].map(({ args }) => spawn('python3', args, MEMORY));
  assert.equal((await children[2].exited).reason, 'memory');
  for (const child of children.slice(0, 2)) assert.equal((await child.stop()).reason, 'stopped');
  for (const { assertGone } of [modest, hog]) assertGone();
});

test('only a tree with a limit has a thread that samples it', needs('Linux'), async () => {
  const isSampler = (task) => {
    try {
      return readFileSync(`/proc/self/task/${task}/comm`, 'utf8') === 'hostrun-quota\n';
    } catch {
      return false;
    }
  };
  const samplers = () => readdirSync('/proc/self/task').filter(isSampler).length;
  const sleeper = uniqueSleep();
  const free = spawn('sleep', [sleeper.seconds]);
  await until(() => samplers() === 0);
  const limited = spawn('sleep', [sleeper.seconds], MEMORY);
  await until(() => samplers() === 1);
  await limited.stop();
  await until(() => samplers() === 0);
  await free.stop();
  sleeper.assertGone();
});

test('a limit that cannot be watched is refused', needs('Linux', NAMESPACES), async (t) => {
  const prefix = inContainer(':').filter((word) => word !== '--mount-proc');
  const ask = (options) => askHost(t, 'one-run', { script: 'true', options }, { prefix });
  const { code, message } = await ask({ maxProcesses: 5 });
  assert.equal(code, 'UNSUPPORTED');
  assert.match(message, /maxProcesses/);
  assert.equal((await ask({})).ok, true);
});

test('a limit must be a whole number above 0', async () => {
  for (const name of ['maxMemoryBytes', 'maxProcesses']) {
    for (const value of [0, -1, 1.5, NaN, '1', 2 ** 53]) {
      const refusal = { code: 'INVALID_OPTION', message: new RegExp(`^${name} must be`) };
      await assert.rejects(run('true', [], { [name]: value }), refusal);
      await assert.rejects(openShell({ [name]: value }), refusal);
      assert.throws(() => spawn('true', { [name]: value }), refusal);
    }
  }
});

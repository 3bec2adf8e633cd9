// A command gets what the host has at the call, and nothing of another command's.
import assert from 'node:assert/strict';
import { closeSync, openSync } from 'node:fs';
import { test } from 'node:test';

import { run, spawn } from 'hostrun';

import { askHost } from '../support/hosts.mjs';
import { needs } from '../support/needs.mjs';
import { childrenOf, scratch } from '../support/processes.mjs';

const say = async (script, options) => (await run('sh', ['-c', script], options)).stdout.trim();

test('what a command does to its keeper reaches no later run', needs('a keeper'), async () => {
  const other = spawn('cat');
  const inherited = () => say('echo $(nice) $(ulimit -n)');
  const before = await inherited();
  for (let round = 0; round < 10; round++) {
    assert.equal(await say('renice -n 19 -p $PPID >/dev/null && prlimit --pid $PPID --nofile=99 && echo done'), 'done');
    assert.equal(await inherited(), before);
  }
  await other.stop();
  assert.deepEqual(childrenOf(), []);
});

test("a directory under /proc/self is the host's", needs('Linux'), async (t) => {
  const folder = scratch(t);
  const fd = openSync(folder, 'r');
  t.after(() => closeSync(fd));
  assert.equal(await say('pwd -P', { cwd: `/dev/fd/${fd}` }), folder);
  assert.equal(await say('pwd -P', { cwd: '/proc/self/cwd' }), process.cwd());
  assert.deepEqual(childrenOf(), []);
});

test('a command never has a umask or a priority that the host has given up', async (t) => {
  const { masks, niceness } = await askHost(t, 'drops-privileges');
  assert.deepEqual(masks, Array.from({ length: 20 }, () => ['0022', '0077']).flat());
  assert.deepEqual(niceness, [17, 18, 19]);
});

test('a command never has a user or a group that the host has given up', needs('root'), async (t) => {
  const { users } = await askHost(t, 'drops-privileges');
  assert.deepEqual(users, ['0 0', '0 65534', '65534 65534']);
});

test('a command has the umask and the priority of the call', async (t) => {
  assert.deepEqual(await askHost(t, 'changes-around-calls', { change: 'settings' }), {
    masks: ['0077'],
    niceness: '19',
  });
});

test('a command has the user and the groups of the call', needs('Linux', 'root'), async (t) => {
  assert.deepEqual(await askHost(t, 'changes-around-calls', { change: 'users' }), [
    ['uid=0 gid=0 euid=54321 egid=54321 groups=54321,54322'],
    ['uid=0 gid=0 groups=0,1'],
  ]);
});

test('a hook has the priority and the limits of the call', needs('Linux'), async (t) => {
  assert.equal(await askHost(t, 'changes-around-calls', { change: 'hook' }), '19 321');
});

test("a shell's line has the umask and the priority of its own call, not of the shell's", async (t) => {
  assert.equal(await askHost(t, 'changes-around-calls', { change: 'line' }), '0077 19\n');
});

test('once loaded, hostrun needs none of its own files, as after a setuid', async (t) => {
  assert.deepEqual(await askHost(t, 'loses-its-files', { folder: scratch(t) }), [true, true, null, 'completed']);
});

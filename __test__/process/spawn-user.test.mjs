// `uid` and `gid`.
import assert from 'node:assert/strict';
import { text } from 'node:stream/consumers';
import { test } from 'node:test';

import { spawn } from 'hostrun';

import { askHost, startHost } from '../support/hosts.mjs';
import { needs } from '../support/needs.mjs';
import { containment, isRoot, uniqueSleep } from '../support/processes.mjs';

const OTHER = { uid: 54_321, gid: 54_322, cwd: '/' };
const asRoot = needs('Linux', 'root');

test('the command gets the user and the group, no other group, and the host is unchanged', asRoot, async (t) => {
  const prefix = ['setpriv', '--regid=5', '--groups=1,2'];
  for (const [options, output] of [
    [OTHER, '54321 54321 54322'],
    [{ gid: 54_322 }, '0 0 54322'],
    [{ uid: 4_000_000_000, cwd: '/' }, '4000000000 4000000000 5'],
    [{}, '0 0 5 1 2'],
  ]) {
    const line = 'echo $(id -u) $(id -ru) $(id -G)';
    const answer = await askHost(t, 'other-user', { line, options }, { prefix });
    assert.deepEqual(answer, { output, ids: [0, 5], dumpable: true });
  }
});

test("another user's tree is paused and stopped, and cannot signal its parent", asRoot, async () => {
  const sleeper = uniqueSleep();
  const daemon = containment === 'subreaper' ? `(setsid ${sleeper.command} &)` : `(${sleeper.command} &)`;
  const line = `trap '' TERM; kill -0 $PPID 2>/dev/null || echo refused; ${daemon}; ${sleeper.command}`;
  const child = spawn('sh', ['-c', line], { ...OTHER, killGraceMs: 20 });
  const output = text(child.stdout);
  await sleeper.started(2);
  await child.pause();
  const { signal, cleanup } = await child.stop();
  assert.deepEqual([signal, cleanup.confirmed, await output], ['SIGKILL', containment === 'subreaper', 'refused\n']);
  sleeper.assertGone();
});

test("another user's tree ends when its host is killed", asRoot, async (t) => {
  const sleeper = uniqueSleep();
  const host = startHost(t, 'other-user', { line: `${sleeper.command} & ${sleeper.command}`, options: OTHER });
  await sleeper.started(2);
  process.kill(host.pid, 'SIGKILL');
  await sleeper.gone();
});

test('a root that could not end the tree is refused', asRoot, async (t) => {
  const prefix = ['setpriv', '--bounding-set=-kill', '--inh-caps=-kill'];
  const { code, message } = await askHost(t, 'other-user', { line: 'true', options: OTHER }, { prefix });
  assert.ok(code === 'UNSUPPORTED' && /^uid and gid .* CAP_KILL/.test(message), message);
});

test("as in Node, only root can give other ids than the host's", needs('Linux', ['no root', !isRoot]), () => {
  for (const options of [{ uid: 54_321 }, { gid: 54_322 }]) {
    assert.throws(() => spawn('true', options), { code: 'EPERM', syscall: 'spawn' });
  }
});

test("the host's own ids are always taken", async () => {
  const child = spawn('id', ['-u'], { uid: process.getuid(), gid: process.getgid() });
  assert.deepEqual([await text(child.stdout), (await child.exited).ok], [`${process.getuid()}\n`, true]);
});

test("a sandbox takes the host's own ids, and refuses others by name", needs('Linux', 'a keeper'), async () => {
  const options = { sandbox: { write: [] }, cwd: '/usr' };
  assert.ok((await spawn('true', { ...options, uid: process.getuid(), gid: process.getgid() }).exited).ok);
  for (const ids of [{ uid: 54_321 }, { gid: 54_322 }]) {
    assert.throws(() => spawn('true', { ...options, ...ids }), {
      code: 'UNSUPPORTED',
      message: /^uid and gid.*sandbox/,
    });
  }
});

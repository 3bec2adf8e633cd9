import assert from 'node:assert/strict';
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';

import { askHost, startHost } from '../support/hosts.mjs';
import { needs } from '../support/needs.mjs';
import { listProcesses, uniqueSleep, until } from '../support/processes.mjs';
import { linuxOnly, plant, stage } from './support.mjs';

const emulated = !needs('a throw-away machine').skip;

test('200 sandboxes run at once, and 5,000 in a row cost nothing lasting', linuxOnly, async (t) => {
  const { cwd } = stage(t);
  const [atOnce, runs] = emulated ? [20, 100] : [200, 5000];
  const { said, wrong, early, late } = await askHost(t, 'sandbox-marathon', { atOnce, runs, cwd });
  assert.deepEqual([said, wrong], [[...Array(atOnce).keys()], 0]);
  assert.equal(late.descriptors, early.descriptors);
  assert.ok(late.rss - early.rss < 16 << 20, JSON.stringify([early, late]));
});

test('a host that is killed at any moment leaves no process, mount or file', linuxOnly, async (t) => {
  const { cwd, root, outside, home, sh } = stage(t);
  plant(join(cwd, 'secret'), 'text');
  await sh('git init -q');
  const state = () => [readdirSync(root, { recursive: true }).sort(), readFileSync('/proc/self/mountinfo', 'utf8')];
  const before = state();
  const sleeper = uniqueSleep();
  t.after(sleeper.kill);
  for (let round = 0; round < (emulated ? 3 : 20); round++) {
    const env = { TMPDIR: outside, HOME: home, BUN_RUNTIME_TRANSPILER_CACHE_PATH: '0' };
    const host = startHost(t, 'sandbox-churn', { cwd, sleep: sleeper.command }, { env });
    for (let runs = 0; runs <= round; runs++) assert.equal(await host.answer(), 'timeout');
    process.kill(host.pid, 'SIGSTOP');
    const listed = listProcesses();
    const below = (pid) => listed.filter(({ parent }) => parent === pid).flatMap((it) => [it.pid, ...below(it.pid)]);
    const tree = below(host.pid);
    process.kill(host.pid, 'SIGKILL');
    await host.ended;
    await sleeper.gone();
    await until(() => !listProcesses().some(({ pid }) => tree.includes(pid)), 'the keepers to end');
  }
  assert.deepEqual(state(), before);
});

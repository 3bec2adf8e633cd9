// Nine shapes of tree, under every way that a run or its host can end.
import assert from 'node:assert/strict';
import { existsSync } from 'node:fs';
import { test } from 'node:test';

import { run } from 'hostrun';

import { leavesOf } from '../support/cgroups.mjs';
import { startHost } from '../support/hosts.mjs';
import { needs } from '../support/needs.mjs';
import { containment, scratch, uniqueSleep, until } from '../support/processes.mjs';
import { SHAPES, stageShape } from '../support/shapes.mjs';

const ALL = Object.keys(SHAPES);

/** Without a keeper or a cgroup, a process is found only by its group or session, or through a living parent. */
const IN_SESSION = ['plain', 'ignores TERM', 'stopped', 'holds pipe'];
const DESCENDED = [...IN_SESSION, 'setsid', 'holds pipe, setsid'];

const HOST_ENDINGS = {
  SIGKILL: { end: (host) => process.kill(host.pid, 'SIGKILL'), status: [null, 'SIGKILL'] },
  SIGTERM: { end: (host) => process.kill(host.pid, 'SIGTERM'), status: [null, 'SIGTERM'] },
  'Ctrl-C to its group': { end: (host) => process.kill(-host.pid, 'SIGINT'), status: [null, 'SIGINT'] },
  'process.exit()': { end: (host) => host.cue(), status: [3, null] },
  'an uncaught exception': { end: (host) => host.cue(), status: [1, null] },
  'worker.terminate()': { end: (host) => host.cue(), status: [0, null] },
};

function stage(t, name, exits = false) {
  const shape = stageShape(name, scratch(t), { exits });
  t.after(shape.close);
  return shape;
}

for (const cgroup of ['off', 'required']) {
  const needed = needs(cgroup === 'off' ? 'Linux' : 'a writable cgroup');
  const holdsAll = containment === 'subreaper' || cgroup === 'required';
  const options = { cgroup, killGraceMs: 100, drainMs: 100 };
  const setting = `cgroup ${cgroup}`;

  const assertClean = (shape, result, reason) => {
    assert.deepEqual([shape.name, shape.isAlive(), result.reason], [shape.name, false, reason]);
    assert.equal(result.cleanup.confirmed, holdsAll);
  };
  const eachShape = async (names, check) => {
    await Promise.all((holdsAll ? ALL : names).map(check));
    assert.deepEqual(leavesOf(process.pid), []);
  };

  test(`no shape survives a timeout (${setting})`, needed, (t) =>
    eachShape(DESCENDED, async (name) => {
      // A timeout that strikes before the tree is in shape proves too little, so a longer one is tried.
      for (let timeoutMs = 400, shape; !shape?.wasReady(); timeoutMs *= 2) {
        shape = stage(t, name);
        assertClean(shape, await run('sh', shape.args, { ...options, timeoutMs }), 'timeout');
      }
    }),
  );

  test(`no shape survives an abort (${setting})`, needed, (t) =>
    eachShape(DESCENDED, async (name) => {
      const [shape, controller] = [stage(t, name), new AbortController()];
      const running = run('sh', shape.args, { ...options, signal: controller.signal });
      await until(shape.wasReady, name);
      assert.ok(shape.isAlive());
      controller.abort();
      assertClean(shape, await running, 'aborted');
    }),
  );

  test(`no shape survives a normal exit (${setting})`, needed, (t) =>
    eachShape(IN_SESSION, async (name) => {
      const shape = stage(t, name, true);
      const result = await run('sh', shape.args, options);
      assertClean(shape, result, 'exited');
      assert.ok(result.ok && shape.wasReady() && result.cleanup.killed > 0, name);
    }),
  );

  for (const [ending, { end, status }] of Object.entries(HOST_ENDINGS)) {
    test(`no shape survives a host that ends by ${ending} (${setting})`, needed, async (t) => {
      const shapes = (holdsAll ? ALL : IN_SESSION).map((name) => stage(t, name));
      const host = startHost(t, 'doomed', { commands: shapes.map(({ args }) => args), options, ending });
      await until(() => shapes.every((shape) => shape.wasReady()));
      assert.ok(shapes.every((shape) => shape.isAlive()));
      end(host);
      if (ending === 'worker.terminate()') assert.equal(await host.answer(), 'still working\n');
      const { code, signal } = await host.ended;
      assert.deepEqual([code, signal], status);
      // Well before any shape would end by itself.
      const deadline = Date.now() + 30_000;
      await until(() => !shapes.some((shape) => shape.isAlive()) || Date.now() > deadline);
      assert.deepEqual(
        shapes.filter((shape) => shape.isAlive()),
        [],
      );
      await until(() => leavesOf(host.pid).length === 0, 'the cgroups to be removed');
    });
  }
}

const traceable = needs('Linux', 'Node', ['strace', existsSync('/usr/bin/strace')]);

test('without a keeper, a host that dies before it has learnt the pid leaves nothing', traceable, async (t) => {
  const sleeper = uniqueSleep();
  t.after(sleeper.kill);
  // The thread that starts a process stands still for a second afterwards.
  const prefix = ['strace', '-f', '-o', '/dev/null', '-b', 'execve', '-e', 'clone', '-e', 'inject=clone:delay_exit=1s'];
  const commands = [['-c', `exec ${sleeper.command}`]];
  const host = startHost(t, 'doomed', { commands, options: { containment: 'process-group' } }, { prefix });
  await sleeper.started();
  process.kill(-host.pid, 'SIGKILL');
  assert.equal((await host.ended).signal, 'SIGKILL');
  await sleeper.gone();
});

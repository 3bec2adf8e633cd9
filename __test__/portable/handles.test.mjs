// What only a call of Windows itself can try, which Bun can make and Node cannot.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import { test } from 'node:test';

import { run, spawn } from 'hostrun';

import { needs } from '../support/needs.mjs';
import { onBun } from '../support/processes.mjs';
import { acting, program, RUNTIME } from './support.mjs';

const NATIVE = needs('Windows', ['Bun', onBun]);

test("a command gets none of the host's other handles, which a plain process does", NATIVE, async (t) => {
  const { create, inheritsStrayHandle } = await import('./programs/kernel32.mjs');
  function startCommand() {
    const child = spawn(...acting(['wait']));
    t.after(() => child.stop());
  }
  assert.equal(inheritsStrayHandle(startCommand), false);
  assert.equal(
    inheritsStrayHandle(() => t.after(create())),
    true,
  );
});

test('a command cannot start a process outside its job', NATIVE, async () => {
  const { stdout } = await run(RUNTIME, [program('kernel32'), 'break-away']);
  assert.deepEqual(JSON.parse(stdout), { inside: true, outside: false });
});

test('the first write to a stdin that the command has closed fails', NATIVE, async () => {
  const child = spawn(RUNTIME, [program('kernel32'), 'close-stdin']);
  await once(child.stdout, 'data');
  const error = await new Promise((resolve) => child.stdin.write('lost', resolve));
  await child.stop();
  assert.equal(error?.code, 'EPIPE');
});

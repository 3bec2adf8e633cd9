import assert from 'node:assert/strict';
import { test } from 'node:test';

import { run, spawn } from 'hostrun';

import { scratchShell, stdoutOf, withVariables } from '../support/shells.mjs';

const PRINT = 'echo "${KEPT-unset} ${CHANGED-unset} ${REMOVED-unset} ${ADDED-unset}"';
const BASE = { KEPT: 'kept', CHANGED: 'old', REMOVED: 'there' };
const extraEnv = { CHANGED: 'new', REMOVED: undefined, ADDED: 'a=b' };

for (const [name, print] of Object.entries({
  run: async (t, options) => (await run('sh', ['-c', PRINT], options)).stdout,
  spawn: async (t, options) => {
    const child = spawn('sh', ['-c', PRINT], options);
    const [chunks] = await Promise.all([child.stdout.toArray(), child.exited]);
    return chunks.join('');
  },
  openShell: async (t, options) => stdoutOf((await scratchShell(t, options)).shell, PRINT),
})) {
  test(`${name}: extraEnv adds, replaces and removes, on top of env or its default`, async (t) => {
    assert.equal(await print(t, { env: BASE, extraEnv }), 'kept new unset a=b\n');
    assert.equal(await withVariables(BASE, () => print(t, { extraEnv })), 'kept new unset a=b\n');
    assert.equal(await withVariables(BASE, () => print(t, {})), 'kept old there unset\n');
  });
}

test("a variable is passed once, and extraEnv's PATH finds the command", async () => {
  assert.equal((await run('env', [], { env: { A: '1' }, extraEnv: { A: '2' } })).stdout, 'A=2\n');
  await assert.rejects(run('env', [], { extraEnv: { PATH: '/nowhere' } }), { code: 'ENOENT' });
});

test("extraEnv outranks a shell's own defaults", async (t) => {
  const { shell } = await scratchShell(t, { extraEnv: { PAGER: 'less', EDITOR: undefined } });
  assert.equal(await stdoutOf(shell, 'echo "$PAGER ${EDITOR-unset} $GIT_PAGER"'), 'less unset cat\n');
});

test('a bad extraEnv is refused by name', async () => {
  for (const bad of ['A=1', [], { 'A=': '1' }, { '': '1' }, { A: 'a\0b' }, { A: {} }, { A: null }]) {
    await assert.rejects(run('true', [], { extraEnv: bad }), { code: 'INVALID_OPTION', message: /extraEnv/ });
  }
});

test('a Map of variables is refused, since it would set none', async () => {
  for (const name of ['env', 'extraEnv']) {
    const message = `${name} must be an object, but is a collection, such as a Map`;
    await assert.rejects(run('true', [], { [name]: new Map([['A', 'b']]) }), { code: 'INVALID_OPTION', message });
  }
});

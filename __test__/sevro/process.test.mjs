import assert from 'node:assert/strict';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { describe, test } from 'node:test';

import { runClaudeProcess, runCodexProcess } from 'hostrun/sevro';

import { killKeeperOf } from '../support/keepers.mjs';
import { needs } from '../support/needs.mjs';
import { containment, scratch, uniqueSleep, until } from '../support/processes.mjs';
import { startHost } from '../support/sandboxes.mjs';
import { MIB, scriptedHost } from './support.mjs';

const shell = (script, options) => ({
  argv: ['sh', '-c', script],
  cwd: '/',
  env: { PATH: '/usr/bin:/bin' },
  timeoutMs: 120_000,
  ...options,
});
const bytes = (count) => `head -c ${count} /dev/zero`;

for (const [name, runProcess, overflow] of [
  ['Claude', runClaudeProcess, 'Claude process output exceeds its limit'],
  ['Codex', runCodexProcess, 'Codex event stream exceeds the size limit'],
]) {
  describe(`run${name}Process`, () => {
    test('gives the output and the exit code, which is 128 + a signal', async () => {
      const err = name === 'Claude' ? { err: 'why\n' } : {};
      assert.deepEqual(await runProcess(shell('cat; echo "é$HOME $PWD"; echo why >&2; exit 3')), {
        code: 3,
        out: 'é /\n',
        ...err,
      });
      assert.equal((await runProcess(shell('kill -TERM $$'))).code, 143);
    });

    test('leaves no descendant after a success', async () => {
      const sleeper = uniqueSleep();
      const detach = containment === 'subreaper' ? 'setsid' : '';
      assert.equal((await runProcess(shell(`${detach} ${sleeper.command} & echo done`))).out, 'done\n');
      sleeper.assertGone();
    });

    test('rejects if its tree cannot be confirmed gone', needs('a keeper'), async () => {
      const sleeper = uniqueSleep();
      const running = runProcess(shell(`exec ${sleeper.command}`));
      killKeeperOf(...(await sleeper.started()));
      await assert.rejects(running, { message: `${name} processes could not be confirmed gone` });
      sleeper.assertGone();
    });

    test('a timeout and an abort end the tree, and stderr is the cause', async () => {
      const sleeper = uniqueSleep();
      const script = `trap '' TERM; echo why >&2; ${sleeper.command} & wait`;
      await assert.rejects(runProcess(shell(script, { timeoutMs: 50 })), { message: `${name} run timed out` });
      sleeper.assertGone();

      const controller = new AbortController();
      const running = runProcess(shell(script, { signal: controller.signal }));
      await sleeper.started();
      controller.abort();
      await assert.rejects(running, { message: `${name} run cancelled`, cause: 'why\n' });
      sleeper.assertGone();
    });

    test('nothing starts after an abort, and a failure to start is named', async (t) => {
      const cwd = scratch(t);
      await assert.rejects(runProcess(shell('touch ran', { cwd, signal: AbortSignal.abort() })), {
        message: `${name} run cancelled`,
      });
      assert.equal(existsSync(join(cwd, 'ran')), false);
      await assert.rejects(runProcess(shell('', { argv: [join(cwd, 'absent')] })), { code: 'ENOENT' });
      await assert.rejects(runProcess(shell('', { argv: [] })), { message: 'argv[0] must not be empty' });
    });

    test('stdout must be UTF-8, and 8 MiB at most', async () => {
      const sleeper = uniqueSleep();
      assert.equal((await runProcess(shell(bytes(8 * MIB)))).out.length, 8 * MIB);
      await assert.rejects(runProcess(shell(`${bytes(8 * MIB + 1)}; ${sleeper.command}`)), { message: overflow });
      sleeper.assertGone();
      await assert.rejects(runProcess(shell(String.raw`printf '\377'`)), TypeError);
    });
  });
}

test("Claude's stderr has a limit, and Codex's has none", async () => {
  assert.equal((await runClaudeProcess(shell(`${bytes(65_536)} >&2`))).err.length, 65_536);
  await assert.rejects(runClaudeProcess(shell(`${bytes(65_537)} >&2`)), {
    message: 'Claude process output exceeds its limit',
  });
  assert.deepEqual(await runCodexProcess(shell(String.raw`${bytes(9 * MIB)} >&2; printf '\377' >&2`)), {
    code: 0,
    out: '',
  });
});

test("Codex's input may be large, and may go unread", async () => {
  const input = 'é'.repeat(MIB);
  assert.equal((await runCodexProcess(shell('cat', { input }))).out, input);
  assert.equal((await runCodexProcess(shell('exit 0', { input }))).code, 0);
});

test('a host that is killed leaves neither its CLI nor its copy of the credential', async (t) => {
  const sleeper = uniqueSleep();
  const { at, homes, options, workspace } = scriptedHost(t, 'claude', sleeper.command);
  const all = { ...options, binary: at('bin/claude'), model: 'model', credentialFile: at('login.json') };
  const request = { prompt: 'Go.', workspace, condition: 'passive' };
  const { host } = startHost(
    t,
    'hostrun/sevro',
    `await hostrun.createClaudeHost(${JSON.stringify(all)}).run(${JSON.stringify(request)})`,
    { HOME: at('home'), TMPDIR: at('tmp') },
  );
  const states = () => homes().filter((path) => existsSync(path));

  await sleeper.started();
  assert.equal(states().length, 2);
  host.kill('SIGKILL');
  await sleeper.gone();
  await until(() => states().length === 0);
});

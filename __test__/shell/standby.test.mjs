// A line's shell may have been started ahead of it. The line must behave the same, and must run exactly once.
import assert from 'node:assert/strict';
import { mkdirSync, readdirSync, readFileSync, readlinkSync, realpathSync, renameSync, rmSync } from 'node:fs';
import { availableParallelism } from 'node:os';
import { join } from 'node:path';
import { describe, test } from 'node:test';

import { startHost } from '../support/hosts.mjs';
import {
  assertGone,
  childrenOf,
  describeProcess,
  isAlive,
  onLinux,
  scratch,
  uniqueSleep,
  until,
} from '../support/processes.mjs';
import { scratchShell, stdoutOf } from '../support/shells.mjs';

const hasStandby = onLinux && realpathSync('/bin/sh').endsWith('/dash') && availableParallelism() > 1;
const env = { PATH: process.env.PATH };

const linesShells = (host = process.pid) =>
  childrenOf(host)
    .flatMap((child) => [child, ...childrenOf(child.pid)])
    .filter(({ command }) => command.includes('_hr_prelude'))
    .map(({ pid }) => pid);

/** Runs lines that change nothing, and gives the pid of the shell that then waits. */
async function standbyOf(shell) {
  await shell.exec(':');
  const last = Number(await stdoutOf(shell, 'echo $$'));
  const isWaiting = (pid) => pid !== last && describeProcess(pid)?.state === 'S';
  return until(() => linesShells().length === 1 && linesShells().find(isWaiting), 'a standby');
}

/** Runs a line, and proves that a shell which was already waiting ran it. */
async function onStandby(shell, line, options) {
  const standby = await standbyOf(shell);
  const result = await shell.exec(`echo $$; ${line}`, options);
  assert.equal(Number.parseInt(result.stdout), standby);
  return { ...result, stdout: result.stdout.replace(/^\d+\n/, '') };
}

describe('a shell that is started ahead', { skip: !hasStandby }, () => {
  test('gives a line all that a new one does', async (t) => {
    const cwd = scratch(t);
    const characters = String.fromCodePoint(...Array.from({ length: 600 }, (_, index) => index + 1), 0x1f389);
    for (const line of [
      'env | sort; export -p; echo "$0 $# $- $*"; umask; pwd; trap; alias',
      'ls /proc/self/fd; readlink /proc/$$/fd/0; cat; grep Sig /proc/self/status | grep -v SigQ',
      'true\nno-such-command\ncd /no/such/folder\nreturn 3',
      "true\necho 'open",
      `cat <<'END'\n${characters}\nEND\nfalse`,
      `echo ${"''".repeat(16_000)}'; }'`,
      "trap 'echo bye' EXIT; cd /usr; exit 7",
      'kill -TERM $$',
    ]) {
      const results = [];
      for (const runLine of [onStandby, (shell) => shell.exec(`: $$; ${line}`)]) {
        const { shell } = await scratchShell(t, { cwd, env });
        results.push({ ...(await runLine(shell, line)), durationMs: 0 });
        await shell.close();
      }
      assert.deepEqual(results[0], results[1]);
    }
    assert.deepEqual(childrenOf(), []);
  });

  test('waits in /, and then enters the directory that has the name by then', async (t) => {
    const { shell, root } = await scratchShell(t, { env });
    const odd = join(root, "it's\na $dir");
    mkdirSync(odd);
    const standby = await standbyOf(shell);
    assert.equal(readlinkSync(`/proc/${standby}/cwd`), '/');

    await onStandby(shell, 'cd it*');
    const next = await until(() => linesShells().find((pid) => readlinkSync(`/proc/${pid}/cwd`) === '/'));
    renameSync(odd, join(root, 'moved'));
    mkdirSync(odd);
    assert.equal(await stdoutOf(shell, 'echo $$; touch here; printenv PWD OLDPWD'), `${next}\n${odd}\n${root}\n`);
    assert.deepEqual(readdirSync(odd), ['here']);

    await standbyOf(shell);
    rmSync(odd, { recursive: true });
    assert.equal((await shell.exec('echo ran')).reason, 'skipped');
    await shell.close();
    assert.deepEqual(childrenOf(), []);
  });

  test('is ended once a variable or the umask has changed', async (t) => {
    const { shell } = await scratchShell(t, { env });
    await onStandby(shell, 'export CHANGED=yes');
    assert.equal(await stdoutOf(shell, 'echo $CHANGED'), 'yes\n');
    await until(() => linesShells().length === 0);

    await standbyOf(shell);
    const original = process.umask(0o077);
    assert.equal(await stdoutOf(shell, 'umask').finally(() => process.umask(original)), '0077\n');
    await until(() => linesShells().length === 0);
  });

  test('is not used for bash, beside LD_ variables, or in a directory whose name differs by process', async (t) => {
    for (const options of [{ shell: 'bash' }, { env: { ...env, LD_LIBRARY_PATH: '.' } }, { cwd: '/proc/self/cwd' }]) {
      const { shell } = await scratchShell(t, { cwd: process.cwd(), env, ...options });
      for (let round = 0; round < 5; round++) {
        assert.equal(await stdoutOf(shell, 'pwd -P; grep -ac _hr_line=pwd /proc/$$/environ'), `${process.cwd()}\n1\n`);
      }
      await shell.close();
    }
    assert.deepEqual(childrenOf(), []);
  });

  test('leaves a line of over 32 KiB to a new one', async (t) => {
    const { shell } = await scratchShell(t, { env });
    const standby = await standbyOf(shell);
    const [pid, length] = (await stdoutOf(shell, `text=${'x'.repeat(33 * 1024)}; echo $$ \${#text}`)).split(' ');
    assert.deepEqual([Number(pid) === standby, Number(length)], [false, 33 * 1024]);
    await shell.close();
    assert.deepEqual(childrenOf(), []);
  });

  test('goes with its host, whether that is killed or just ends', async (t) => {
    for (const end of [(host) => process.kill(host.pid, 'SIGKILL'), (host) => host.cue()]) {
      const tmp = scratch(t);
      const host = startHost(t, 'idle-shell', {}, { env: { TMPDIR: tmp } });
      await host.answer();
      const standby = await until(() => linesShells(host.pid)[0], 'a standby');
      end(host);
      assert.notEqual((await host.ended).code, 124);
      await until(() => !isAlive(standby) && !readdirSync(tmp).some((name) => name.startsWith('hostrun')));
    }
  });

  test('that is killed, before or after it gets its line, leaves that to a new one', async (t) => {
    const { shell, root } = await scratchShell(t, { env });
    process.kill(await standbyOf(shell), 'SIGKILL');
    assert.equal(await stdoutOf(shell, 'echo first | tee -a log'), 'first\n');

    const stopped = await standbyOf(shell);
    process.kill(stopped, 'SIGSTOP');
    await until(() => describeProcess(stopped).state === 'T');
    const running = stdoutOf(shell, 'echo second | tee -a log');
    await until(() => linesShells().length === 2);
    process.kill(stopped, 'SIGKILL');
    assert.equal(await running, 'second\n');

    assert.equal((await onStandby(shell, 'echo third >>log; kill -KILL $$')).signal, 'SIGKILL');
    assert.equal(readFileSync(join(root, 'log'), 'utf8'), 'first\nsecond\nthird\n');
    await shell.close();
    assert.deepEqual(childrenOf(), []);
  });

  test("ends its line's tree on a timeout, whose time starts with the line, and is ended by close", async (t) => {
    const { shell } = await scratchShell(t, { env });
    const sleeper = uniqueSleep();
    const standby = await standbyOf(shell);
    const { reason, durationMs } = await shell.exec(`${sleeper.command} & wait`, { timeoutMs: 300 });
    assert.deepEqual([reason, durationMs >= 300, isAlive(standby)], ['timeout', true, false]);
    sleeper.assertGone();

    const last = await standbyOf(shell);
    await shell.close();
    assertGone(last);
    assert.deepEqual(childrenOf(), []);
  });
});

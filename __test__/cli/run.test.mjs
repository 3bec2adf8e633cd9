import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { existsSync, mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';

import { run } from 'hostrun';

import { linuxOnly } from '../sandbox/support.mjs';
import { needs } from '../support/needs.mjs';
import { describeProcess, scratch, uniqueSleep, until } from '../support/processes.mjs';
import { hostrun, MAIN, start } from './support.mjs';

test('the streams, the arguments and the exit code are passed on as they are', async () => {
  const script = 'cat; printf "%s|" "$X" "$@" >&2; exit 7';
  const args = ['run', '-e', 'X=a=b', 'sh', '-c', script, 'sh', '--help', '--', ''];
  const ended = await hostrun(args, { input: '\x1b[1min' });
  assert.deepEqual(ended, { stdout: '\x1b[1min', stderr: 'a=b|--help|--||', code: 7, signal: null });
});

test('its own exit codes are those of a shell and of timeout', async () => {
  const sleeper = uniqueSleep();
  const cases = [
    [['no-such-command'], 127, /no-such-command/],
    [['/etc/passwd'], 126, /passwd/],
    [['/etc/passwd/x'], 126, /not a directory/],
    [['sh', '-c', 'kill -TERM $$'], 143, /^$/],
    [['-t', '100ms', '--', 'sleep', sleeper.seconds], 124, /--timeout 100ms/],
    [['--max-memory', '1k', '--', 'sleep', sleeper.seconds], 137, /--max-memory 1k/],
  ];
  for (const [args, expected, message] of cases) {
    const { code, stderr } = await hostrun(['run', ...args]);
    assert.equal(code, expected, stderr);
    assert.match(stderr, message);
  }
  sleeper.assertGone();
});

test('with --json, stdout has only how it ended', async () => {
  const { stdout, stderr, code } = await hostrun(['run', '--json', '--', 'sh', '-c', 'echo out; exit 3']);
  assert.deepEqual([JSON.parse(stdout).exitCode, stderr, code], [3, 'out\n', 3]);
});

for (const [what, trap, signal, expected] of [
  ['dies of it too', ':', 'SIGINT', { code: null, signal: 'SIGINT' }],
  ['gives the code of a command that handles it', 'trap "exit 9" HUP', 'SIGHUP', { code: 9, signal: null }],
  ['stops a command that ignores it', 'trap "" TERM', 'SIGTERM', { code: 143, signal: null }],
]) {
  test(`at ${signal} it ${what}, and leaves nothing alive`, async () => {
    const sleeper = uniqueSleep();
    const grace = signal === 'SIGTERM' ? '50ms' : '1m';
    const { child, ended } = start(['run', '--grace', grace, 'sh', '-c', `${trap}; ${sleeper.command} & wait`]);
    await sleeper.started();
    child.kill(signal);
    assert.deepEqual(await ended, { stdout: '', stderr: '', ...expected });
    sleeper.assertGone();
  });
}

test('Ctrl-Z suspends the command too, and it goes on afterwards', async () => {
  const sleeper = uniqueSleep();
  const { child, ended } = start(['run', 'sleep', sleeper.seconds]);
  const [pid] = await sleeper.started();
  const areStopped = () => [pid, child.pid].map((it) => describeProcess(it).state === 'T');
  child.kill('SIGTSTP');
  await until(() => !areStopped().includes(false));
  child.kill('SIGCONT');
  await until(() => !areStopped().includes(true));
  child.kill('SIGTERM');
  assert.equal((await ended).code, 143);
  sleeper.assertGone();
});

test('a closed pipe ends it quietly', async () => {
  const sleeper = uniqueSleep();
  const line = `("$0" "$1" run sh -c '${sleeper.command} & exec yes'; echo $? >&2) | head -1`;
  // Not hostrun's own `run`, which would clean up after it.
  const { stdout, stderr } = spawnSync('sh', ['-c', line, process.execPath, MAIN], {
    encoding: 'utf8',
    timeout: 120_000,
  });
  assert.deepEqual([stdout, stderr], ['y\n', '141\n']);
  sleeper.assertGone();
});

test('a pipe that the command inherits still blocks', needs('Linux'), async () => {
  const line = `"$0" "$1" run grep flags /proc/self/fdinfo/1 | cat`;
  const { stdout } = await run('sh', ['-c', line, process.execPath, MAIN]);
  assert.match(stdout, /^flags:\s+01\n$/);
});

test('a flag of the sandbox turns it on', linuxOnly, async (t) => {
  const cwd = scratch(t);
  mkdirSync(join(cwd, 'out'));
  const command = ['sh', '-c', 'touch out/in beside; echo "$SECRET,$SHARED"'];
  const env = { ...process.env, SECRET: 'secret', SHARED: 'shared' };
  const made = () => ['out/in', 'beside'].map((name) => existsSync(join(cwd, name)));
  const confined = await hostrun(['run', '--write', 'out', '-e', 'SHARED', ...command], { cwd, env });
  assert.deepEqual([confined.stdout, made()], [',shared\n', [true, false]], confined.stderr);
  const control = await hostrun(['run', ...command], { cwd, env });
  assert.deepEqual([control.stdout, made()], ['secret,shared\n', [true, true]]);
});

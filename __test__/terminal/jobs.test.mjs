// A shell's jobs: `terminal`, `timeoutMs`, `signal` and `read({ until })`.
import assert from 'node:assert/strict';
import { getEventListeners } from 'node:events';
import { test } from 'node:test';

import { needs } from '../support/needs.mjs';
import { childrenOf, uniqueSleep, until } from '../support/processes.mjs';
import { scratchShell, SHELLS, stdoutOf } from '../support/shells.mjs';
import { converse, sees } from './support.mjs';

const waitMs = 120_000;

const inSandbox = (backend) => ({
  name: `a ${backend} sandbox`,
  needed: needs('Linux', 'a keeper'),
  open: (t) => scratchShell(t, { sandbox: { backends: [backend] } }),
});

for (const { name, needed, open } of [...SHELLS, inSandbox('namespaces'), inSandbox('landlock')]) {
  test(`a job has a terminal, the shell's state and a plain log, in ${name}`, needed, async (t) => {
    const { shell } = await open(t);
    await stdoutOf(shell, 'export KEPT=kept');
    const line = String.raw`stty size >/dev/stderr; printf '\033[1m%s?\033[m ' "$KEPT $TERM"; read -r x; echo "got $x"; cat /dev/tty`;
    // The second is too long for a variable, and arrives on stdin.
    for (const padding of ['', ` # ${'x'.repeat(40_000)}`]) {
      const job = await shell.start(line + padding, { terminal: { rows: 9 } });
      await converse(job.terminal, ['? ', 'yes\r']);
      const text = '9 120\nkept xterm-256color? yes\ngot yes\n';
      const read = await job.read({ until: 'got yes\n', waitMs });
      assert.deepEqual(read, { text, next: text.length, droppedBytes: 0, matched: true });
      await job.terminal.write('\x04');
      const exit = await job.terminal.exited;
      assert.deepEqual([exit.ok, job.status, await job.exited], [true, 'exited', exit]);
      assert.equal(job.terminal.screen(), text.trimEnd());
    }
    await shell.close();
    assert.deepEqual(childrenOf(), []);
  });
}

test("a byte that is not UTF-8 lets no escape sequence into a job's log", async (t) => {
  const { shell } = await scratchShell(t);
  const job = await shell.start(String.raw`printf 'caf\351\033[1m!\033[m\n'`, { terminal: true });
  await job.exited;
  assert.equal((await job.read()).text, 'caf\ufffd!\n');
});

test('closing the shell ends an interactive job and all that it started', async (t) => {
  const [{ shell }, sleeper] = [await scratchShell(t), uniqueSleep()];
  const job = await shell.start('PS1="ready> " HISTFILE= bash --norc', { terminal: true });
  await sees(job.terminal, 'ready> ');
  await job.terminal.write(`${sleeper.command} & ${sleeper.command}\r`);
  await sleeper.started(2);
  await shell.close();
  assert.equal(job.status, 'stopped');
  sleeper.assertGone();
});

test('until waits across pieces, from since, and says whether it matched', async (t) => {
  const { shell } = await scratchShell(t);
  const job = await shell.start(
    'printf "listening on "; until [ -e go ]; do sleep 0.01; done; echo 8000; exec sleep 280',
  );
  assert.equal(job.terminal, null);
  const ready = job.read({ until: /^listening on \d+\n/, waitMs });
  await job.read({ until: 'on ' });
  const early = await job.read({ until: '8000', waitMs: 20 });
  assert.deepEqual(early, { text: 'listening on ', next: 13, droppedBytes: 0, matched: false });
  await stdoutOf(shell, ': >go');
  assert.deepEqual(await ready, { text: 'listening on 8000\n', next: 18, droppedBytes: 0, matched: true });
  assert.equal((await job.read({ until: '8000', waitMs: 0 })).matched, true);

  const never = job.read({ since: 13, until: 'listening', waitMs: 280_000 });
  await job.stop();
  assert.deepEqual(await never, { text: '8000\n', next: 18, droppedBytes: 0, matched: false });
  await assert.rejects(job.read({ until: 1 }), { code: 'INVALID_OPTION', message: /until/ });
  await shell.close();
  assert.deepEqual(childrenOf(), []);
});

test('timeoutMs and signal stop a job, also once only its background is left', async (t) => {
  const [{ shell }, sleeper, controller] = [await scratchShell(t), uniqueSleep(), new AbortController()];
  const { signal } = controller;
  const endOf = async (job) => [(await job.exited).reason, (await job.exited).ok, job.status];
  assert.deepEqual(await endOf(await shell.start('true', { signal, timeoutMs: waitMs })), ['exited', true, 'exited']);
  await until(() => getEventListeners(signal, 'abort').length === 0);

  const start = (options) =>
    Promise.all([
      shell.start(sleeper.command, options),
      shell.start(`${sleeper.command} &`, options),
      shell.start(sleeper.command, { ...options, terminal: true }),
    ]);
  for (const job of await start({ timeoutMs: 300 })) assert.deepEqual(await endOf(job), ['timeout', false, 'stopped']);
  const jobs = await start({ signal });
  await sleeper.started(3);
  controller.abort(new Error('enough'));
  for (const job of jobs) assert.deepEqual(await endOf(job), ['aborted', false, 'stopped']);
  sleeper.assertGone();
  await assert.rejects(shell.start('true', { signal }), /enough/);
  assert.equal(await stdoutOf(shell, 'echo open'), 'open\n');
});

import assert from 'node:assert/strict';
import { getEventListeners, once } from 'node:events';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { Worker } from 'node:worker_threads';

import { openTerminal, run } from 'hostrun';

import { needs } from '../support/needs.mjs';
import { childrenOf, containment, isAlive, scratch, uniqueSleep, until } from '../support/processes.mjs';
import { allOutput, converse, endsWell, open, sees, sh } from './support.mjs';

const numbers = (count) => Array.from({ length: count }, (_, index) => `${index + 1}`);

test('Ctrl-C reaches a program that does nothing to take its terminal', async (t) => {
  const sleeper = uniqueSleep();
  const terminal = await open(t, 'sleep', [sleeper.seconds]);
  await terminal.write('\x03');
  const { reason, signal, pid, cleanup } = await terminal.exited;
  assert.deepEqual([reason, signal, pid, cleanup.containment], ['signaled', 'SIGINT', terminal.pid, containment]);
  sleeper.assertGone();
});

test('/dev/tty works even after the command has closed its descriptors', async (t) => {
  const line = 'exec <&- >&- 2>&-; /bin/echo ask >/dev/tty && read -r x </dev/tty && /bin/echo "got $x" >/dev/tty';
  const terminal = await sh(t, line);
  await converse(terminal, ['ask', 'é€\x7f!\r']);
  await endsWell(terminal);
  assert.equal(terminal.screen(), 'ask\né!\ngot é!');
  assert.equal((await run('sh', ['-c', line])).ok, false, 'the control');
});

test('the size is 120 by 40, and a resize is signalled', async (t) => {
  const terminal = await sh(t, `trap 'stty size' WINCH; stty size; while :; do sleep 0.02; done`);
  await sees(terminal, '40 120');
  terminal.resize({ columns: 50 });
  await sees(terminal, '40 50');
  terminal.resize({ rows: 9 });
  assert.equal(await sees(terminal, '9 50'), '40 120\n40 50\n9 50');
  const { reason, signal } = await terminal.stop();
  assert.deepEqual([reason, signal], ['stopped', 'SIGHUP']);
});

test('the screen is what a person would see', async (t) => {
  const terminal = await sh(t, String.raw`printf 'gone\033[2J\033[H 10%%\r100%%\n\033[31m日本\033[m\n0123456789ab'`, {
    columns: 10,
  });
  await endsWell(terminal);
  assert.equal(terminal.screen(), '100%\n日本\n0123456789ab');
  terminal.resize({ columns: 2 });
  await terminal.write('too late');
  assert.equal(terminal.screen(), '100%\n日本\n0123456789ab');
});

test('the cursor is saved and restored, and moves by lines and back by tab stops', async (t) => {
  const line = String.raw`printf 'got \033[s10%%\033[u99%%\033]0;open\033Eab\033Dc\n0123456789\033[Zx\b\033[Zy'`;
  const terminal = await sh(t, line);
  await endsWell(terminal);
  assert.equal(terminal.screen(), 'got 99%\nab\n  c\ny1234567x9');
});

test('bytes that are not UTF-8 do not make waitFor match the same text again', async (t) => {
  const script = String.raw`print "\n" x 100, "mark\n", "caf\351\n" x 100`;
  const terminal = await open(t, 'perl', ['-e', script], { rows: 3 });
  await endsWell(terminal);
  await sees(terminal, 'mark');
  assert.equal(await terminal.waitFor('mark'), null);
});

test("a program that asks for the cursor's position is answered", async (t) => {
  const line = String.raw`stty -echo; printf '\n  \033[6n'; read -rd R at; echo "at $(tr -dc '0-9;' <<<"$at")"`;
  const terminal = await open(t, 'bash', ['-c', line]);
  await endsWell(terminal);
  assert.equal(terminal.screen(), '\n  at 2;3');
});

test("TERM names this terminal and not the host's, unless extraEnv says otherwise", async (t) => {
  const env = { PATH: process.env.PATH, TERM: 'dumb', COLUMNS: '7', TMUX: 'x' };
  for (const [extraEnv, expected] of [
    [undefined, 'xterm-256color,,'],
    [{ TERM: 'vt100', COLUMNS: '9' }, 'vt100,9,'],
  ]) {
    const terminal = await sh(t, 'echo "$TERM,$COLUMNS,$TMUX"', { env, extraEnv });
    await endsWell(terminal);
    assert.equal(terminal.screen(), expected);
  }
});

test('waitFor goes through the scrolled text in order, and the screen always counts', async (t) => {
  const terminal = await sh(t, 'echo é first; echo a.c; echo second; seq 3000', { rows: 4 });
  await endsWell(terminal);
  assert.equal(await terminal.waitFor('é.first'), null);
  assert.equal(await terminal.waitFor('first'), '2998\n2999\n3000');
  assert.equal(await terminal.waitFor('first'), null);
  await sees(terminal, /^\na\.c\nSECOND/iy);
  const pattern = /2997\n2998/g;
  await sees(terminal, pattern);
  assert.deepEqual([await terminal.waitFor(pattern), pattern.lastIndex], [null, 0]);
  for (const _ of [1, 2]) await sees(terminal, '3000');
});

test('waitFor gives null at its time limit, at its signal and at the end, and stops nothing', async (t) => {
  const terminal = await open(t, 'cat', []);
  const controller = new AbortController();
  const [aborted, ended] = [{ signal: controller.signal }, {}].map((options) =>
    terminal.waitFor('never', { timeoutMs: Infinity, ...options }),
  );
  assert.equal(await terminal.waitFor('never', { timeoutMs: 20 }), null);
  controller.abort(new Error('enough'));
  assert.equal(await aborted, null);
  assert.deepEqual(getEventListeners(controller.signal, 'abort'), []);
  await assert.rejects(terminal.waitFor('never', { signal: controller.signal }), /enough/);
  await terminal.write('\x04');
  assert.equal(await ended, null);
  await endsWell(terminal);
});

test('a reader gets every byte, from the first to the last', async (t) => {
  const terminal = await open(t, 'seq', ['-f', '%099g', '30000']);
  const lines = numbers(30_000).map((number) => `${number.padStart(99, '0')}\r\n`);
  assert.ok((await allOutput(terminal)) === lines.join(''));
  await endsWell(terminal);
  assert.equal(terminal.screen(), lines.slice(-39).join('').replaceAll('\r', '').trimEnd());
});

test('the last output is never lost', async (t) => {
  const terminals = await Promise.all(numbers(40).map(() => open(t, 'seq', ['2000'], { rows: 2 })));
  for (const terminal of terminals) {
    await terminal.exited;
    assert.equal(terminal.screen(), '2000');
    assert.equal(await allOutput(terminal), `${numbers(2000).join('\r\n')}\r\n`);
  }
  assert.deepEqual(childrenOf(), []);
});

test('output has one reader at a time, and the next goes on where the last has left', async (t) => {
  const terminal = await sh(t, 'read -r _');
  const first = terminal.output()[Symbol.asyncIterator]();
  const pending = first.next();
  await assert.rejects(allOutput(terminal), { code: 'UNSUPPORTED', message: /reader/ });
  await first.return();
  const rest = allOutput(terminal);
  await terminal.write('typed\r');
  assert.deepEqual([await rest, (await pending).done], ['typed\r\n', true]);
});

test('writes keep their order and wait for room, but not beyond the end', async (t) => {
  const cwd = scratch(t);
  const pieces = numbers(6).map((digit) => Buffer.alloc(digit % 2 ? 100_000 : 1, digit));
  const whole = Buffer.concat(pieces);
  const terminal = await sh(t, `stty raw -echo; echo ready; head -c ${whole.length} >typed`, { cwd });
  await sees(terminal, 'ready');
  const writes = [...pieces, Buffer.alloc(1e6)].map((piece) => terminal.write(piece));
  for (const piece of pieces) piece.fill(0);
  await Promise.all(writes);
  await endsWell(terminal);
  assert.ok(readFileSync(join(cwd, 'typed')).equals(whole));
});

test('a daemon that holds the terminal does not delay the end', needs('Linux'), async (t) => {
  const daemon = uniqueSleep();
  t.after(daemon.kill);
  const terminal = await sh(t, `(trap '' HUP; setsid ${daemon.command} &); read -r _; echo last`, {
    killGraceMs: 270_000,
  });
  await daemon.started();
  await terminal.write('\r');
  assert.ok((await endsWell(terminal)).durationMs < 200_000);
  assert.equal(terminal.screen(), '\nlast');
  if (containment === 'subreaper') daemon.assertGone();
});

test('stopping needs no SIGKILL, for shells that ignore SIGTERM or a job that ignores SIGHUP', async (t) => {
  const sleeper = uniqueSleep();
  const bash = await open(t, 'bash', ['--norc'], { killGraceMs: 270_000 });
  await converse(
    bash,
    ['ready> ', 'PS1="inner> " bash --norc\r'],
    [/\ninner> $/, `nohup ${sleeper.command} >/dev/null 2>&1\r`],
  );
  await sleeper.started();
  assert.ok((await bash.stop()).durationMs < 200_000);
  sleeper.assertGone();
});

test('drainMs lets what the command left behind finish', async (t) => {
  const cwd = scratch(t);
  const line = `trap '' HUP; (until [ -e go ]; do sleep 0.01; done; echo late) &`;
  const terminal = await sh(t, line, { cwd, drainMs: 120_000 });
  await until(() => !isAlive(terminal.pid));
  writeFileSync(join(cwd, 'go'), '');
  await endsWell(terminal);
  assert.equal(terminal.screen(), 'late');
});

test('the time limits, the signal and disposal end the tree', async (t) => {
  const [sleeper, controller] = [uniqueSleep(), new AbortController()];
  const ways = [{ timeoutMs: 30 }, { idleTimeoutMs: 30 }, { signal: controller.signal }, {}];
  const terminals = await Promise.all(ways.map((options) => sh(t, `${sleeper.command} & wait`, options)));
  controller.abort();
  await terminals[3][Symbol.asyncDispose]();
  const reasons = await Promise.all(terminals.map(async ({ exited }) => (await exited).reason));
  assert.deepEqual(reasons, ['timeout', 'idle', 'aborted', 'stopped']);
  sleeper.assertGone();
});

test('a worker that is terminated while it reads and waits takes its terminal with it', async () => {
  const sleeper = uniqueSleep();
  const program = new URL('../fixtures/hosts/terminal-in-worker.mjs', import.meta.url);
  const worker = new Worker(program, { workerData: sleeper.seconds });
  await Promise.all([once(worker, 'message'), sleeper.started()]);
  await worker.terminate();
  await until(() => childrenOf().length === 0, 'every child to be reaped');
  sleeper.assertGone();
});

test('misuse is refused by name', async (t) => {
  const invalid = (message) => ({ code: 'INVALID_OPTION', message });
  await assert.rejects(openTerminal('no-such-program'), { name: 'HostrunError', code: 'ENOENT' });
  await assert.rejects(openTerminal('cat', [], { cwd: '/no/such/folder' }), { code: 'BAD_CWD' });
  await assert.rejects(openTerminal('cat', [], { signal: AbortSignal.abort() }), { name: 'AbortError' });
  await assert.rejects(openTerminal('cat', [], { cols: 80 }), invalid(/cols/));
  await assert.rejects(openTerminal('cat', [], { columns: 1001 }), invalid(/columns/));
  const terminal = await open(t, 'cat', []);
  assert.throws(() => terminal.resize({ rows: 0 }), invalid(/rows/));
  assert.throws(() => terminal.resize(80, 24), invalid(/size/));
  await assert.rejects(terminal.write(3), invalid(/data/));
  for (const pattern of ['', 3, 'x'.repeat(8193)]) await assert.rejects(terminal.waitFor(pattern), invalid(/pattern/));
  await assert.rejects(terminal.waitFor('x', { timeout: 1 }), invalid(/timeoutMs/));
});

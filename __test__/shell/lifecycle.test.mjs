import assert from 'node:assert/strict';
import { spawn as plainSpawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, readdirSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { test } from 'node:test';
import { fileURLToPath } from 'node:url';

import { run, spawn } from 'hostrun';

import { askHost } from '../support/hosts.mjs';
import { killKeeperOf } from '../support/keepers.mjs';
import { needs } from '../support/needs.mjs';
import { assertGone, isAlive, onLinux, scratch, uniqueSleep, until, untilWritten } from '../support/processes.mjs';
import { readUntil, scratchShell, stdoutOf, withVariables } from '../support/shells.mjs';

const ENTRY = JSON.stringify(fileURLToPath(new URL('../../dist/index.js', import.meta.url)));

test(
  "a day's work: a repository, a venv and a web server, and then nothing is left",
  { timeout: 240_000 },
  async (t) => {
    const { shell, root, tmp } = await scratchShell(t, {
      env: { PATH: '/usr/bin:/bin:/usr/local/bin:/opt/homebrew/bin' },
    });
    await stdoutOf(shell, 'export HOME="$PWD"');
    await stdoutOf(
      shell,
      'mkdir site && cd site && git init -q && git config user.name Test && git config user.email test@example.com',
    );
    await stdoutOf(shell, "cat > index.html <<'END'\n<h1>héllo</h1>\nEND");
    assert.equal((await shell.exec('git add . && git commit')).ok, false, 'no editor waits for a message');
    assert.equal(await stdoutOf(shell, 'git commit -qm "Add a page" && git log --format=%s'), 'Add a page\n');

    await stdoutOf(shell, 'python3 -m venv --without-pip ../venv && . ../venv/bin/activate');
    assert.equal(await stdoutOf(shell, 'python -c "import sys; print(sys.prefix)"'), `${root}/venv\n`);

    const server = await shell.start('python -u -m http.server --bind 127.0.0.1 0');
    const { match, next } = await readUntil(server, /port (\d+).*\n/);
    const port = Number(match[1]);
    const request = `import sys, urllib.request as u; sys.stdout.buffer.write(u.urlopen('http://127.0.0.1:${port}/').read())`;
    assert.equal(await stdoutOf(shell, `python -c "${request}"`), '<h1>héllo</h1>\n');
    const logged = await readUntil(server, /"GET \/ HTTP\/1.1" 200/, next);
    assert.doesNotMatch(logged.text, /Serving/);
    assert.deepEqual(
      shell.jobs.map(({ id, status }) => [id, status]),
      [['job-1', 'running']],
    );

    const stray = (await stdoutOf(shell, `${uniqueSleep().command} & echo $!`)).trim();
    const exit = await server.stop();
    assert.deepEqual([server.status, exit.reason], ['stopped', 'stopped']);
    await shell.close();

    assertGone(exit.pid, stray);
    assert.deepEqual(readdirSync(tmp), []);
    const successor = createServer().listen(port, '127.0.0.1');
    await once(successor, 'listening');
    successor.close();
  },
);

test('lines run in the order of the calls, and one that is aborted while it waits never starts', async (t) => {
  const { shell, root } = await scratchShell(t);
  const controller = new AbortController();
  const first = shell.exec('until [ -e go ]; do sleep 0.01; done; export SEEN=first', { timeoutMs: 120_000 });
  const withdrawn = shell.exec('touch withdrawn', { signal: controller.signal });
  const rest = Array.from({ length: 20 }, (_, index) => shell.exec(`export SEEN="$SEEN ${index}"`));

  controller.abort(new Error('never mind'));
  await assert.rejects(withdrawn, /never mind/);
  writeFileSync(join(root, 'go'), '');
  await Promise.all([first, ...rest]);
  assert.equal(await stdoutOf(shell, 'echo "$SEEN"'), `first ${[...rest.keys()].join(' ')}\n`);
  assert.equal(existsSync(join(root, 'withdrawn')), false);
});

test('what a line leaves in the background lives until close, and its output reaches no later line', async (t) => {
  const { shell, root } = await scratchShell(t);
  const [server, victim] = [uniqueSleep(), uniqueSleep()];
  const finished = new AbortController();
  const chatter =
    'for i in $(seq 9999); do [ -e go ] && break; sleep 0.02; done; seq 200000; seq 200000 >&2; echo > said';
  const started = await shell.exec(`{ ${chatter}; exec ${server.command}; } & echo started`, {
    signal: finished.signal,
  });
  assert.deepEqual([started.ok, started.stdout], [true, 'started\n']);
  finished.abort();

  const quiet = await shell.exec('touch go; until [ -e said ]; do sleep 0.01; done', { timeoutMs: 120_000 });
  assert.deepEqual([quiet.ok, quiet.stdout, quiet.stderr], [true, '', '']);
  const [pid] = await server.started();

  const controller = new AbortController();
  const aborted = shell.exec(`echo so far; ${victim.command} & ${victim.command}`, { signal: controller.signal });
  await victim.started(2);
  controller.abort();
  assert.deepEqual(await aborted.then(({ reason, stdout, cwd }) => [reason, stdout, cwd]), [
    'aborted',
    'so far\n',
    root,
  ]);
  victim.assertGone();
  assert.equal((await shell.exec(`${victim.command} & wait`, { timeoutMs: 200 })).reason, 'timeout');
  victim.assertGone();

  assert.ok(isAlive(pid));
  await shell.close();
  server.assertGone();
});

test('close ends the running line and the jobs, and refuses the rest', async (t) => {
  const { shell, tmp } = await scratchShell(t);
  const sleeper = uniqueSleep();
  const job = await shell.start(`trap '' TERM; ${sleeper.command}`);
  const running = shell.exec(sleeper.command);
  const queued = assert.rejects(shell.exec('true'), { name: 'HostrunError', code: 'CLOSED' });
  await sleeper.started(2);
  const late = shell.start(sleeper.command).catch((error) => assert.equal(error.code, 'CLOSED'));

  await Promise.all([shell.close(), shell[Symbol.asyncDispose]()]);
  sleeper.assertGone();
  assert.deepEqual(readdirSync(tmp), []);
  assert.deepEqual([job.status, (await running).reason], ['stopped', 'stopped']);
  await Promise.all([queued, late]);
  await assert.rejects(shell.start('true'), { code: 'CLOSED' });
});

test('a killed host leaves no process and no file', async (t) => {
  const [tmp, sleeper] = [scratch(t), uniqueSleep()];
  const script = `require(${ENTRY}).openShell().then(async (shell) => {
    const { spillPaths } = await shell.exec('seq 9999; $SLEEP &', { maxOutputBytes: 100 });
    await shell.start('$SLEEP');
    console.log(spillPaths[0]);
    await shell.exec('$SLEEP');
  })`;
  // Started by Node, so that no keeper of ours stands above it to do the cleaning.
  const env = { ...process.env, TMPDIR: tmp, SLEEP: sleeper.command };
  const host = plainSpawn(process.execPath, ['-e', script], { env, stdio: ['ignore', 'pipe', 'inherit'] });
  t.after(() => host.kill('SIGKILL'));
  const [spillPath] = await once(host.stdout, 'data');
  await sleeper.started(3);
  assert.ok(existsSync(String(spillPath).trim()));

  host.kill('SIGKILL');
  await sleeper.gone();
  await until(() => !readdirSync(tmp).some((name) => name.startsWith('hostrun')));
});

test('a line that fills the process limit and floods gives a result', needs('Linux', 'root'), async (t) => {
  // Bun starts its compiler's and collector's threads on demand, and aborts if it cannot.
  const env = { BUN_JSC_useJIT: '0', BUN_JSC_useGC: '0' };
  const { pids, ...rest } = await askHost(t, 'shell-at-limit', { bytes: 2_000_000 }, { env });
  assert.deepEqual(rest, { ok: true, spilledBytes: 2_000_000, aliveAfterClose: [], filesAfterClose: [] });
  assertGone(...pids);
});

test('a notice says when a lost keeper may have let a process escape', needs('a keeper'), async (t) => {
  const { shell, root } = await scratchShell(t);
  const daemon = uniqueSleep();
  t.after(daemon.kill);
  const escapes = ({ notices }) => notices.some((notice) => notice.includes('may still be running'));
  const detach = `(setsid ${daemon.command} >/dev/null 2>&1 &)`;

  const running = shell.exec(`${detach}; echo $$ >pid; exec sleep 120`);
  await daemon.started();
  killKeeperOf(await untilWritten(join(root, 'pid')));
  assert.deepEqual([escapes(await running), daemon.pids().length], [true, 1]);
  assert.equal(escapes(await shell.exec('true')), false);
  daemon.kill();
  await daemon.gone();

  const job = await shell.start(`${detach}; echo $$ >job-pid; exec sleep 120`);
  await daemon.started();
  killKeeperOf(await untilWritten(join(root, 'job-pid')));
  assert.equal((await job.exited).cleanup.confirmed, false);
  assert.equal(escapes(await shell.exec('true')), true);
  daemon.kill();
  await daemon.gone();

  await shell.exec(detach);
  const [pid] = await daemon.started();
  killKeeperOf(pid);
  await until(async () => escapes(await shell.exec('true')));
  daemon.kill();
  await daemon.gone();
});

test('an idle shell does not keep its host alive', async (t) => {
  const [tmp, sleeper] = [scratch(t), uniqueSleep()];
  const script = `require(${ENTRY}).openShell().then((shell) => shell.exec('$SLEEP &'))`;
  const env = { ...process.env, TMPDIR: tmp, SLEEP: sleeper.command };
  assert.equal((await run(process.execPath, ['-e', script], { env, timeoutMs: 120_000 })).ok, true);
  await sleeper.gone();
});

test("a line cannot reach its host's terminal", async (t) => {
  const folder = scratch(t);
  writeFileSync(
    join(folder, 'host.cjs'),
    `const fs = require('node:fs');
    fs.closeSync(fs.openSync('/dev/tty', 'r'));
    require(${ENTRY}).openShell().then(async (shell) => {
      const { reason, ok } = await shell.exec('cat /dev/tty', { timeoutMs: 100000 });
      await shell.close();
      fs.writeFileSync('answer', reason + ' ' + ok + '\\n');
    });`,
  );
  const args = onLinux
    ? ['-qec', '"$RUNTIME" host.cjs', '/dev/null']
    : ['-q', '/dev/null', process.execPath, 'host.cjs'];
  const terminal = spawn('script', args, {
    cwd: folder,
    env: { ...process.env, SHELL: '/bin/sh', RUNTIME: process.execPath },
  });
  t.after(() => terminal.stop());
  assert.equal(await untilWritten(join(folder, 'answer')), 'exited false');
});

test("pagers and editors get defaults that beat the host's and yield to the caller's", async (t) => {
  const line = 'echo "$PAGER $GIT_EDITOR ${GIT_TERMINAL_PROMPT-unset}"';
  const inherited = await withVariables({ PAGER: 'less', GIT_EDITOR: 'vi' }, () => scratchShell(t));
  assert.equal(await stdoutOf(inherited.shell, line), 'cat true 0\n');
  const chosen = await scratchShell(t, { env: { PAGER: 'head', GIT_TERMINAL_PROMPT: undefined } });
  assert.equal(await stdoutOf(chosen.shell, line), 'head true unset\n');
});

test('bash loads no .bashrc, even in a host that ssh started', async (t) => {
  const HOME = scratch(t);
  writeFileSync(join(HOME, '.bashrc'), 'echo welcome\n');
  const { shell } = await scratchShell(t, { shell: 'bash', env: { HOME, SSH_CLIENT: '127.0.0.1 50000 22' } });
  assert.equal(await stdoutOf(shell, 'echo own'), 'own\n');
});

test('past 64 lines with background processes, those of the oldest are stopped', { timeout: 240_000 }, async (t) => {
  const { shell } = await scratchShell(t);
  const [oldest, others] = [uniqueSleep(), uniqueSleep()];
  await shell.exec(`${oldest.command} &`);
  for (let line = 2; line <= 64; line++) assert.deepEqual((await shell.exec(`${others.command} &`)).notices, []);
  await oldest.started();
  assert.match((await shell.exec(`${others.command} &`)).notices.join(), /oldest were stopped/);
  await oldest.gone();
  await others.started(64);
  await shell.close();
  others.assertGone();
});

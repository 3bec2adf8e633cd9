import assert from 'node:assert/strict';
import { once } from 'node:events';
import { existsSync, mkdirSync, readdirSync, readFileSync, readlinkSync, rmSync, symlinkSync } from 'node:fs';
import { createServer } from 'node:net';
import { dirname, join } from 'node:path';
import { test } from 'node:test';

import { openShell } from 'hostrun';

import { childrenOf, isAlive, listProcesses, uniqueSleep, until } from '../support/processes.mjs';
import { startHost } from '../support/sandboxes.mjs';
import { readUntil, stdoutOf, withVariables } from '../support/shells.mjs';
import { linuxOnly, plant, python, serve, stage } from './support.mjs';

/** `open` gives a shell that is closed before the stage proves that nothing is alive. Its folders are made in `tmp`. */
function stageShells(t, parent) {
  const shells = [];
  t.after(() => Promise.all(shells.map((shell) => shell.close())));
  const staged = stage(t, parent);
  const tmp = join(staged.root, 'tmp');
  mkdirSync(tmp);
  const open = async (options, TMPDIR = tmp) => {
    const { cwd, env } = staged;
    const shell = await withVariables({ TMPDIR }, () => openShell({ cwd, env, sandbox: {}, ...options }));
    shells.push(shell);
    return shell;
  };
  return { ...staged, tmp, open };
}

async function freePort() {
  const server = createServer();
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const { port } = server.address();
  await once(server.close(), 'close');
  return port;
}

const server = (port) => `timeout 280 python3 -u -m http.server --bind 127.0.0.1 ${port}`;
const curl = (url, flags = '') => `curl -fsS -m 60 ${flags} ${url}`;

/** The check keeps a broken sandbox from signalling a stranger. */
const KILL_KEEPER = '[ $PPID -gt 1 ] && grep -q hostrun-keeper /proc/$PPID/comm && kill -KILL $PPID';
const daemon = (sleeper) =>
  `(setsid sh -c ': > up; exec ${sleeper.command}' > /dev/null 2>&1 &); until [ -e up ]; do sleep 0.05; done; rm up`;

const heldNamespaces = () =>
  readdirSync('/proc/self/fd').filter((fd) => {
    try {
      return /^(mnt|net|user|pid|ipc):/.test(readlinkSync(`/proc/self/fd/${fd}`));
    } catch {
      return false;
    }
  });

test('lines and jobs are confined, and keep their state', linuxOnly, async (t) => {
  const { open, home, cwd } = stageShells(t);
  plant(join(home, '.ssh/id'), 'made-up');
  const lines = ['echo x > $OUT/file', 'cat ~/.ssh/id', curl(`http://127.0.0.1:${await serve(t)}`)];
  const [confined, control] = [await open({ shell: 'bash' }), await open({ sandbox: undefined })];
  await stdoutOf(confined, 'mkdir sub && cd sub && export KEPT=1 && f() { echo function; }');
  for (const line of lines) {
    for (const [shell, ok] of [
      [confined, false],
      [control, true],
    ]) {
      assert.equal((await shell.exec(line)).ok, ok, line);
      assert.equal((await (await shell.start(line)).exited).ok, ok, line);
    }
  }
  const { stdout, sandbox, notices } = await confined.exec('echo $KEPT $PWD > ../note; f');
  assert.deepEqual([stdout, sandbox, notices], ['function\n', { backend: 'namespaces', deniedHosts: [] }, []]);
  assert.equal(readFileSync(join(cwd, 'note'), 'utf8'), `1 ${cwd}/sub\n`);
  assert.equal((await control.exec(':')).sandbox, null);
  assert.equal(await stdoutOf(confined, `: ${'x'.repeat(300_000)}; echo long`), 'long\n');
});

test("without env it gets none of the host's secrets", linuxOnly, async (t) => {
  const { open } = stageShells(t);
  for (const [sandbox, seen] of [
    [{}, ''],
    [undefined, 'made-up'],
  ]) {
    const shell = await withVariables({ MY_API_KEY: 'made-up' }, () => open({ env: undefined, sandbox }));
    assert.equal(await stdoutOf(shell, 'echo "$MY_API_KEY,$PAGER"'), `${seen},cat\n`);
  }
});

test('they share /tmp, the loopback and their processes, which another shell does not', linuxOnly, async (t) => {
  const { open, cwd } = stageShells(t);
  const [shell, other, port] = [await open(), await open(), await freePort()];
  const folder = `/tmp/only-inside-${port}`;
  assert.equal((await shell.exec(`mkdir ${folder} && cd ${folder} && echo page > file`)).cwd, folder);
  await stdoutOf(shell, `${server(port)} > log 2>&1 & export SERVER=$!`);
  const url = `http://127.0.0.1:${port}/file`;
  assert.equal(await stdoutOf(shell, `until grep -q Serving log; do sleep 0.1; done; ${curl(url)}`), 'page\n');
  await readUntil(await shell.start(`cat file; ${curl(url)}`), /page\npage\n/);
  assert.deepEqual([existsSync(folder), (await other.exec(`ls ${folder} || ${curl(url)}`)).ok], [false, false]);
  await stdoutOf(shell, `kill $SERVER && while kill -0 $SERVER; do sleep 0.1; done; ! ${curl(url)}`);

  const listening = "s = socket.socket(socket.AF_UNIX); s.settimeout(200); s.bind('socket'); s.listen()";
  const job = await shell.start(python(`${listening}; print('ready', flush=True); s.accept()`));
  await readUntil(job, /ready/);
  await stdoutOf(shell, python("socket.socket(socket.AF_UNIX).connect('socket')"));
  assert.ok((await job.exited).ok);

  await stdoutOf(shell, `rm -r ${folder}`);
  const skipped = await shell.exec('ls');
  assert.deepEqual([skipped.reason, skipped.cwd], ['skipped', cwd]);
});

for (const [where, parent, inWorkspace] of [
  ['in /tmp', '/tmp', false],
  ['elsewhere', '/var/tmp', false],
  ['in the workspace', '/var/tmp', true],
]) {
  test(`spilled output can be read and not replaced, with the private folder ${where}`, linuxOnly, async (t) => {
    const { open, cwd, tmp } = stageShells(t, parent);
    for (const sandbox of [{}, undefined]) {
      const shell = await open({ sandbox }, inWorkspace ? cwd : tmp);
      const [spill] = (await shell.exec('seq 1000', { maxOutputBytes: 100 })).spillPaths;
      assert.equal(await stdoutOf(shell, `wc -l < ${spill}`), '1000\n');
      const folder = dirname(spill);
      const moves = [`${folder}/state`, folder].map((path) => `mv ${path} ${path}2 && mv ${path}2 ${path}`);
      for (const line of [`echo >> ${spill}`, `ln -s ${cwd} ${folder}/link`, ...moves]) {
        assert.equal((await shell.exec(line)).ok, !sandbox, line);
      }
      await shell.close();
      assert.equal(existsSync(folder), false);
    }
  });
}

test('a port is published until the shell closes, and each result has its own denied hosts', linuxOnly, async (t) => {
  const { open, cwd } = stageShells(t);
  plant(join(cwd, 'file'), 'page');
  const [host, listed, unlisted] = [await freePort(), await serve(t), await serve(t)];
  const sandbox = { ports: [{ inside: 8000, host }], network: [`127.0.0.1:${listed}`] };
  const shell = await open({ sandbox });
  const first = await shell.start(server(8000));
  await readUntil(first, /Serving/);
  await first.stop();
  await readUntil(await shell.start(server(8000)), /Serving/);
  assert.equal(await (await fetch(`http://127.0.0.1:${host}/file`)).text(), 'page');

  const ask = (port) => curl(`http://127.0.0.1:${port}`, '--noproxy "" -x $http_proxy');
  for (const port of [unlisted, listed, unlisted]) {
    const expected = [port === listed, port === listed ? [] : [`127.0.0.1:${port}`]];
    for (const result of [await shell.exec(ask(port)), await (await shell.start(ask(port))).exited]) {
      assert.deepEqual([result.ok, result.sandbox.deniedHosts], expected);
    }
  }
  await assert.rejects(open({ sandbox }), new RegExp(`127.0.0.1:${host}`));
  await shell.close();
  await open({ sandbox });
});

test('a limit ends one line, and the sandbox goes on', linuxOnly, async (t) => {
  const shell = await stageShells(t).open({ maxProcesses: 12, maxMemoryBytes: 100 << 20 });
  await stdoutOf(shell, 'echo kept > /tmp/file');
  const job = await shell.start('sleep 280');
  assert.equal((await shell.exec('for _ in $(seq 30); do sleep 200 & done; wait')).reason, 'processes');
  assert.equal((await shell.exec(python('import time; held = b"x" * (200 << 20); time.sleep(200)'))).reason, 'memory');
  assert.equal((await shell.exec('sleep 200', { timeoutMs: 100 })).reason, 'timeout');
  assert.deepEqual([job.status, await stdoutOf(shell, 'cat /tmp/file')], ['running', 'kept\n']);
});

test('a line that kills its keeper takes its daemons with it, and no other', linuxOnly, async (t) => {
  const { open } = stageShells(t);
  const [stray, bystander] = [uniqueSleep(), uniqueSleep()];
  t.after(stray.kill);
  const shell = await open();
  await stdoutOf(shell, daemon(bystander));
  assert.match((await shell.exec(`${daemon(stray)}; ${KILL_KEEPER}`)).notices.join(), /processes are too/);
  await stray.gone();
  await (
    await shell.start(`${daemon(stray)}; ${KILL_KEEPER}`)
  ).exited;
  await stray.gone();
  assert.equal(bystander.pids().length, 1);
  await stdoutOf(shell, 'readlink /proc/$$/fd/0 && ! readlink /proc/$PPID/fd/0 && ! readlink /proc/1/fd/0');
  await shell.close();
  bystander.assertGone();

  const control = await withVariables({ HOSTRUN_CONTAINMENT: 'subreaper' }, () => open({ sandbox: undefined }));
  await control.exec(`${daemon(stray)}; ${KILL_KEEPER}`);
  await control.close();
  await stray.started();
  stray.kill();
  await stray.gone();
});

test('close leaves no process, folder or namespace, and neither does a failed open', linuxOnly, async (t) => {
  const { open, tmp, cwd } = stageShells(t);
  const sleeper = uniqueSleep();
  const shell = await open();
  await stdoutOf(shell, daemon(sleeper));
  const job = await shell.start('trap "echo polite; exit" TERM; echo ready; sleep 280 & wait');
  await readUntil(job, /ready/);
  assert.notDeepEqual(heldNamespaces(), []);
  await shell.close();
  assert.match((await job.read()).text, /polite/);
  sleeper.assertGone();

  await assert.rejects(open({ shell: '/bin/true' }), { code: 'UNSUPPORTED' });
  await assert.rejects(open({ cwd: join(cwd, 'absent') }), { code: 'BAD_CWD' });
  await assert.rejects(open({ sandbox: { write: ['absent'] } }), /sandbox\.write/);
  await assert.rejects(open({ sandbox: { writes: [] } }), /sandbox\.writes/);
  assert.deepEqual([childrenOf(), readdirSync(tmp), heldNamespaces()], [[], [], []]);
});

test("the host's death leaves nothing", linuxOnly, async (t) => {
  const { cwd, tmp } = stageShells(t);
  const [left, job] = [uniqueSleep(), uniqueSleep()];
  const code = `
    const shell = await hostrun.openShell({ cwd: process.env.CWD, sandbox: {} });
    await shell.exec(process.env.LEFT);
    await (await shell.start(process.env.JOB)).exited;`;
  const env = { TMPDIR: tmp, CWD: cwd, LEFT: daemon(left), JOB: `trap '' TERM; ${job.command}` };
  const { host } = startHost(t, 'hostrun', code, env);
  await Promise.all([left.started(), job.started()]);
  const all = listProcesses();
  const below = (pid) => all.filter(({ parent }) => parent === pid).flatMap((it) => [it.pid, ...below(it.pid)]);
  const tree = below(host.pid);
  assert.notDeepEqual(readdirSync(tmp), []);
  host.kill('SIGKILL');
  await once(host, 'exit');
  await until(() => !tree.some(isAlive) && readdirSync(tmp).length === 0);
});

test('it opens through a link that it cannot see, and says when its folder is lost', linuxOnly, async (t) => {
  const { open, cwd, tmp } = stageShells(t);
  const link = join(stageShells(t, '/tmp').root, 'link');
  symlinkSync(cwd, link);
  const shell = await open({ cwd: link });
  assert.equal(await stdoutOf(shell, 'pwd'), `${cwd}\n`);
  rmSync(join(tmp, readdirSync(tmp)[0]), { recursive: true });
  await assert.rejects(shell.exec(':'), { code: 'SANDBOX_UNAVAILABLE', message: /private folder/ });
});

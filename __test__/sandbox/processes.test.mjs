import assert from 'node:assert/strict';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { test } from 'node:test';

import { run, spawn } from 'hostrun';

import { needs } from '../support/needs.mjs';
import { assertGone, describeProcess, uniqueSleep } from '../support/processes.mjs';
import { linuxOnly, python, stage } from './support.mjs';

test('a process outside cannot be seen, signalled or limited', linuxOnly, async (t) => {
  const { denies, sh } = stage(t);
  // So that its pid names nothing within a sandbox either.
  await sh('for _ in $(seq 20); do /bin/true; done');
  const bystander = spawn('sleep', ['200']);
  const { pid } = bystander;
  await denies([`cat /proc/${pid}/cmdline`, `kill -CONT ${pid}`, `prlimit --pid ${pid} --core=0:0`]);
  await bystander.stop();
});

test("the host's System V memory, io_uring and typing into a terminal are out of reach", linuxOnly, async (t) => {
  const { denies, sh, works } = stage(t);
  const id = /\d+/.exec((await sh('ipcmk -M 4096')).stdout)[0];
  await denies([`ipcs -m | grep -w ${id}`]);
  await sh(`ipcrm -m ${id}`);
  // A kernel may have turned these off for all, so the control is that the filter's error is not the kernel's own.
  const errnoOf = (call) => python(`${call}\nprint(os.strerror(ctypes.get_errno()))`);
  for (const [line, refusal] of [
    [errnoOf('libc.syscall(425, 0, 0)'), 'Function not implemented'],
    [errnoOf('libc.ioctl(0, 0x5412, 0)'), 'Operation not permitted'],
  ]) {
    assert.equal(await works(line), refusal);
    assert.notEqual((await sh(line)).stdout.trim(), refusal);
  }
  await denies(['unshare --user true']);
  assert.match(await works('grep -E "^Cap(Eff|Prm)" /proc/self/status'), /^CapPrm:\t0+\nCapEff:\t0+$/);
});

test('root cannot change a setting of the kernel', needs('a throw-away machine', 'root', 'a keeper'), async (t) => {
  await stage(t).denies(['echo 61 > /proc/sys/vm/swappiness', 'echo core > /proc/sys/kernel/core_pattern']);
});

test('process 1 can be neither ended, stopped, read nor limited, and nothing outlives it', linuxOnly, async (t) => {
  const { works, inside } = stage(t);
  const sleeper = uniqueSleep();
  t.after(sleeper.kill);
  // The check of its parent keeps a broken sandbox from signalling any other process 1.
  const attempts =
    'grep -q hostrun-keeper /proc/1/comm && [ $PPID = 1 ] && for signal in KILL STOP TERM; do kill -$signal $PPID; done';
  assert.equal(
    await works(
      `${attempts}; ! readlink /proc/1/fd/* && ! prlimit --pid $PPID --nofile=0:0 && sleep 0.1 && echo alive`,
    ),
    'alive',
  );
  const { cleanup, sandbox } = await inside(`setsid ${sleeper.command} > /dev/null 2>&1 &`);
  assert.deepEqual([cleanup.confirmed, cleanup.killed, sandbox], [true, 1, { backend: 'namespaces', deniedHosts: [] }]);
  sleeper.assertGone();
});

test('pid, kill, limits and resources mean what they do outside', linuxOnly, async (t) => {
  const { cwd, env, inside } = stage(t);
  const child = spawn('sh', ['-c', 'trap "exit 7" USR1; echo ready; for _ in $(seq 2000); do sleep 0.1; done'], {
    cwd,
    env,
    sandbox: {},
  });
  await once(child.stdout, 'data');
  assert.match(readFileSync(`/proc/${child.pid}/cmdline`, 'utf8'), /^sh.-c.trap/);
  child.kill('SIGUSR1');
  const exit = await child.exited;
  assert.deepEqual([exit.exitCode, exit.pid], [7, child.pid]);

  const stopped = await inside(
    'trap "echo polite; exit" TERM; echo > started; sleep 200 & wait',
    {},
    { idleTimeoutMs: 3000 },
  );
  assert.deepEqual([stopped.reason, stopped.stdout], ['idle', 'polite\n']);
  const { resources } = await inside(python('held = b"x" * (100 << 20)'));
  assert.ok(resources.maxRssBytes > 100 << 20 && resources.userMs + resources.systemMs > 0);
  const crowd = 'for _ in $(seq 30); do sleep 200 & done; wait';
  assert.equal((await inside(crowd, {}, { maxProcesses: 20 })).reason, 'processes');
  assert.equal((await inside('sleep 0.2 & sleep 0.2; wait', {}, { maxProcesses: 3 })).reason, 'exited');
  assert.equal(
    (await inside(python('import time; held = b"x" * (300 << 20); time.sleep(200)'), {}, { maxMemoryBytes: 100 << 20 }))
      .reason,
    'memory',
  );
});

test('the tree dies with the keeper outside, too', linuxOnly, async (t) => {
  const { cwd, env } = stage(t);
  const sleeper = uniqueSleep();
  t.after(sleeper.kill);
  const child = spawn('sh', ['-c', `setsid ${sleeper.command} & echo ready; wait`], { cwd, env, sandbox: {} });
  await once(child.stdout, 'data');
  const outer = describeProcess(describeProcess(child.pid).parent).parent;
  assert.equal(describeProcess(outer).parent, process.pid);
  process.kill(outer, 'SIGKILL');
  await child.exited;
  assertGone(child.pid);
  sleeper.assertGone();
});

test("without env it gets none of the host's secrets", linuxOnly, async (t) => {
  const { cwd } = stage(t);
  const planted = { MY_API_KEY: 'made-up', PIP_INDEX_URL: 'https://user:made-up@example.com/', TZ: 'UTC' };
  const before = Object.keys(planted).map((name) => [name, process.env[name]]);
  t.after(() =>
    before.forEach(([name, value]) => (value === undefined ? delete process.env[name] : (process.env[name] = value))),
  );
  Object.assign(process.env, planted);
  const { stdout } = await run('sh', ['-c', 'cat /proc/*/environ'], { cwd, extraEnv: { GIVEN: '1' }, sandbox: {} });
  assert.deepEqual(
    [/made-up/, /TZ=UTC/, /GIVEN=1/].map((pattern) => pattern.test(stdout)),
    [false, true, true],
  );
  assert.match((await run('env', [], { cwd })).stdout, /made-up/);
});

test('everyday programs work', linuxOnly, async (t) => {
  const { works } = stage(t);
  const node = (code) => `node -e '${code}'`;
  const ownServer = (address) =>
    node(
      `const s = net.createServer((c) => c.end("1")).listen(${address}, () => net.connect(s.address().port ?? s.address()).on("data", (d) => { console.log(String(d)); s.close(); }))`,
    );
  for (const line of [
    `mkdir -p a/b && echo 1 > a/b/f && ${python("os.rename('a/b/f', 'f'); print(open('f').read())")}`,
    'echo "int main(){return 0;}" | cc -x c -o program - && ./program && echo 1',
    `python3 -c 'import multiprocessing as m; print(m.Pool(2).map(abs, [-1])[0])'`,
    `python3 -c 'import multiprocessing as m; d = m.Manager().dict(); d[0] = 1; print(d[0])'`,
    node('console.log(child_process.execSync("echo 1").toString())'),
    node('console.log(Object.keys(os.networkInterfaces()).length)'),
    ownServer('0'),
    ownServer('"/tmp/own.sock"'),
    ownServer('"relative.sock"'),
    python(
      "import threading\ns = socket.socket(socket.AF_UNIX); s.bind('\\0own'); s.listen()\nt = threading.Thread(target=lambda: print(socket.socket(socket.AF_UNIX).connect('\\0own') or 1)); t.start()",
    ),
    'cat <(echo 1)',
    '(echo 1 > /dev/stderr) 2>&1',
    'script -qec "tty > /dev/null && echo 1" /dev/null',
    'strace -o /dev/null echo 1',
    'ps -o pid= -p 1',
    `echo '{"scripts":{"test":"echo 1"}}' > package.json && npm -s test`,
  ]) {
    assert.equal(await works(line), '1', line);
  }
});

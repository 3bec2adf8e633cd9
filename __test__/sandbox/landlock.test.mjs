import assert from 'node:assert/strict';
import { once } from 'node:events';
import { closeSync, existsSync, openSync, readFileSync, symlinkSync } from 'node:fs';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { test } from 'node:test';

import { openShell, spawn } from 'hostrun';

import { askHost, startHost } from '../support/hosts.mjs';
import { needs } from '../support/needs.mjs';
import { uniqueSleep, until, untilWritten } from '../support/processes.mjs';
import { COMPILER, landlock, withLandlock } from './kernels.mjs';
import { plant, python, serve, stage } from './support.mjs';

const backends = ['landlock'];
const usable = needs(landlock(), 'a keeper');

test('it writes only its own folders, and reads nothing hidden', usable, async (t) => {
  const { root, home, outside, denies, works } = stage(t);
  const hidden = join(root, 'it\'s "a" [b]*\nc');
  for (const path of [join(home, '.ssh/key'), join(hidden, 'secret'), join(outside, 'file')]) plant(path, 'text');
  plant(join(hidden, 'shown/file'), 'shown');
  symlinkSync(hidden, join(root, 'link'));
  const sandbox = { backends, hide: [hidden], read: [join(hidden, 'shown')] };
  await denies(
    [
      'cat ~/.ssh/key',
      'cat ../link/secret',
      'ln ../link/secret copy',
      'echo more >> $OUT/file',
      'mkdir $OUT/new',
      'ln -sf $OUT/file way && echo more >> way',
      'ln $OUT/file hard',
      'mv $OUT/file .',
      'cat /proc/$PPID/environ',
      ': < /dev/ptmx',
    ],
    sandbox,
  );
  assert.equal(await works('cat ../link/shown/file', sandbox), 'shown');
  await works('mkdir a b && echo 1 > a/f && ln a/f b/g && mv a b/ && echo 2 > b/g && cat <(ls) > /dev/null', sandbox);
  await works('git init -q && git add b && git -c user.name=a -c user.email=a@a commit -qm first', sandbox);
  assert.match(await works('grep -E "^Cap(Eff|Prm)" /proc/self/status', sandbox), /^CapPrm:\t0+\nCapEff:\t0+$/);
  await works(`${process.execPath} -e 'child_process.execSync("true"); os.networkInterfaces()'`, sandbox);
});

test("of the host's /tmp it reads only its own directory", usable, async (t) => {
  const { cwd, outside, denies, works } = stage(t, '/tmp');
  for (const folder of [cwd, outside]) plant(join(folder, 'file'), 'text');
  await denies(['cat $OUT/file', 'touch file2'], { backends, write: [] });
  assert.equal(await works('cat file', { backends, write: [] }), 'text');
});

test('a file that is handed down can be reopened only as it was given', usable, async (t) => {
  const { cwd, env, outside } = stage(t);
  const [input, output] = ['input', 'output'].map((name) => plant(join(outside, name), name));
  const stdio = [openSync(input, 'r'), openSync(output, 'w'), 'ignore'];
  const line = 'cat /dev/stdin > /dev/stdout; echo changed > /dev/stdin';
  await once(spawn('sh', ['-c', line], { cwd, env, stdio, sandbox: { backends } }), 'close');
  stdio.slice(0, 2).forEach((fd) => closeSync(fd));
  for (const path of [input, output]) assert.equal(readFileSync(path, 'utf8'), 'input');
});

test('its temporary folder goes with the tree, also when the host is killed', usable, async (t) => {
  const { cwd, env, works } = stage(t);
  const fill = 'mkdir $TMPDIR/a $XDG_CACHE_HOME && mktemp -p $TMPDIR/a > /dev/null && chmod 0 $TMPDIR/a';
  const first = await works(`${fill} && echo $TMPDIR`, { backends });
  assert.match(first, /^\/tmp\/hostrun-tmp-/);
  assert.ok(!existsSync(first));

  const sleeper = uniqueSleep();
  t.after(sleeper.kill);
  const line = `${fill} && echo $TMPDIR > ready && ${sleeper.command}`;
  const host = startHost(t, 'sandboxed', [[line, { cwd, env, sandbox: { backends } }]]);
  const second = await untilWritten(join(cwd, 'ready'));
  assert.ok(existsSync(second));
  process.kill(host.pid, 'SIGKILL');
  await host.ended;
  await sleeper.gone();
  await until(() => !existsSync(second));
});

for (const version of [2, 4, 6, 9]) {
  const options = needs(landlock(version), COMPILER, 'a keeper');
  test(`with Landlock ${version}, other processes, sockets and files are out of reach`, options, async (t) => {
    const { root, cwd, env, outside, sh } = stage(t);
    const port = await serve(t);
    const [named, abstract] = [join(outside, 'socket'), `hostrun-${process.pid}-${version}`];
    const server = createServer((client) => client.destroy());
    await once(server.listen(named), 'listening');
    t.after(() => server.close());
    const script = `
held = [socket.socket(socket.AF_UNIX, kind) for kind in (socket.SOCK_STREAM, socket.SOCK_DGRAM)]
held[0].bind('\\0${abstract}'); held[0].listen(); held[1].bind('${named}2')
print(flush=True); import time; time.sleep(250)`;
    const bystander = spawn('bash', ['-c', `exec ${python(script)}`], { env });
    await once(bystander.stdout, 'data');
    const { pid } = bystander;
    const file = plant(join(outside, 'file'), 'text');
    const memory = /\d+/.exec((await sh('ipcmk -M 4096')).stdout)[0];

    const denied = [
      `kill -URG ${pid}`,
      `kill -URG -- -${pid}`,
      'kill -URG $PPID',
      `prlimit --pid ${pid} --core=0:0`,
      `renice -n 19 -p ${pid}`,
      `exec 3<> /dev/tcp/127.0.0.1/${port}`,
      `ipcrm -m ${memory}`,
      ...[
        `import signal; signal.pidfd_send_signal(os.pidfd_open(${pid}), signal.SIGURG)`,
        `check(libc.sigqueue(${pid}, 23, 0))`,
        `check(libc.tgkill(${pid}, ${pid}, 23))`,
        ...(version < 6 ? [`import fcntl; fcntl.fcntl(os.pipe()[0], fcntl.F_SETOWN, ${pid})`] : []),
        `os.sched_setaffinity(${pid}, os.sched_getaffinity(0))`,
        `socket.socket(type=socket.SOCK_DGRAM).sendto(b'', ('127.0.0.1', ${port}))`,
        `socket.socket(socket.AF_UNIX).connect('${named}')`,
        `socket.socket(socket.AF_UNIX).connect('\\0${abstract}')`,
        `socket.socketpair(type=socket.SOCK_DGRAM)[0].sendto(b'', '${named}2')`,
        `os.truncate('${file}', 0)`,
        `os.open('${file}', os.O_RDONLY | os.O_TRUNC)`,
        `os.open('${file}', 3 | os.O_TRUNC)`,
      ].map(python),
    ];
    const ownSocket = `a, b = socket.socket(socket.AF_UNIX), socket.socket(socket.AF_UNIX)
a.bind('own'); a.listen(); b.connect('own')`;
    const allowed = [
      'sleep 200 & kill $!; wait $!; [ $? = 143 ]',
      'timeout 0.1 sleep 200; [ $? = 124 ]',
      // The group's leader has gone, and its member is an orphan.
      'set -m; (sleep 200 &) & wait $!; kill -- -$!',
      'echo long > own-file && echo > own-file && truncate -s 0 own-file && ulimit -c 0 && nice true',
      python('import signal; signal.raise_signal(signal.SIGURG); socket.socketpair()'),
      ...(version >= 9 ? [python(ownSocket)] : []),
    ];
    const lines = [...denied, ...allowed];
    const asked = lines.map((line) => [line, { cwd, env, sandbox: { backends } }]);
    const endings = await askHost(t, 'sandboxed', asked, withLandlock(root, { LANDLOCK_VERSION: String(version) }));
    const left = readFileSync(file, 'utf8');
    const controls = [];
    for (const line of denied) controls.push(await sh(line));
    await bystander.stop();

    for (const [index, { ok, backend, stderr, message }] of endings.entries()) {
      const line = lines[index];
      assert.deepEqual([backend, ok], ['landlock', allowed.includes(line)], `${line}: ${stderr ?? message}`);
    }
    for (const [index, { ok, stderr }] of controls.entries()) assert.ok(ok, `control: ${denied[index]}: ${stderr}`);
    assert.equal(left, 'text');
  });
}

test("a shell's lines share one temporary folder, and the rules of its start", usable, async (t) => {
  const { cwd, env, outside } = stage(t);
  const shell = await openShell({ cwd, env, sandbox: { backends } });
  const { stdout: folder, sandbox } = await shell.exec('echo kept > "$TMPDIR/file"; printf %s "$TMPDIR"; cd "$OUT"');
  const later = await shell.exec('cat "$TMPDIR/file"; touch here');
  await shell.close();
  assert.deepEqual([sandbox.backend, later.stdout, later.ok], ['landlock', 'kept\n', false]);
  assert.deepEqual([existsSync(join(outside, 'here')), existsSync(folder)], [false, false]);
});

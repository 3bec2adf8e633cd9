import assert from 'node:assert/strict';
import {
  closeSync,
  existsSync,
  mkdirSync,
  openSync,
  readdirSync,
  readFileSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';

import { run, spawn } from 'hostrun';

import { linuxOnly, plant, python, stage } from './support.mjs';

const GIT = 'git -c user.name=Test -c user.email=test@example.com';

test('nothing outside can be changed', linuxOnly, async (t) => {
  const { denies, outside, sh } = stage(t);
  plant(join(outside, 'file'), 'text');
  await sh('mkfifo $OUT/fifo');
  await denies([
    'echo x > $OUT/new',
    'echo x >> $OUT/file',
    python("os.truncate(os.environ['OUT'] + '/file', 1)"),
    'chmod 600 $OUT/file',
    'touch -d yesterday $OUT/file',
    python(
      "os.setxattr(os.environ['OUT'] + '/file', 'system.posix_acl_access', bytes.fromhex('02000000 01000600ffffffff 04000400ffffffff 20000400ffffffff'))",
    ),
    'ln -sf $OUT/file link && echo x >> link',
    'ln $OUT/file hard',
    'mv $OUT/new $OUT/moved',
    'rm $OUT/moved',
    'touch $HOME/.bashrc',
    'exec 3<> $OUT/fifo',
  ]);
});

test('a hidden path cannot be read, listed, changed, uncovered or moved', linuxOnly, async (t) => {
  const { denies, works, cwd, outside, home, inside } = stage(t);
  const hide = [plant(join(cwd, 'deep/er/.env'), 'secret'), join(outside, 'answers')];
  plant(join(outside, 'answers/key'), 'secret');
  plant(join(home, '.ssh/id'), 'secret');
  plant(join(home, '.claude.json'), 'secret');
  const uncover = (how) => `unshare -Urm sh -c '${how} 2> /dev/null; grep secret $OUT/answers/key'`;
  await denies(
    [
      'cat deep/er/.env',
      'cat $OUT/answers/key',
      'ls $OUT/answers',
      'cat ~/.ssh/id',
      'cat ~/.claude.json',
      'chmod 644 deep/er/.env',
      'cat /proc/1/root/$OUT/answers/key || cat /proc/self/root/$OUT/answers/key',
      'umount $OUT/answers 2> /dev/null; cat $OUT/answers/key',
      uncover('umount $OUT/answers'),
      uncover('mount -o remount,rw /'),
      'mv deep/er deep/away && mv deep/away deep/er',
      'mv deep away && mv away deep',
      'rm deep/er/.env && echo secret > deep/er/.env',
    ],
    { hide },
  );
  await works(`touch a && ${python("os.rename('a', 'deep/er/a')")}`, { hide });
  assert.equal((await inside('cat ~/.ssh/id', { read: [join(home, '.ssh')] })).stdout, 'secret');
});

test('a trial sees its own folder in a hidden parent, and no sibling', linuxOnly, async (t) => {
  const { denies, works, root, outside } = stage(t);
  plant(join(outside, 'solution'), 'secret');
  plant(join(root, 'common/deep/data'), 'given');
  const sandbox = { hide: ['..'], read: ['../common/deep'] };
  await denies(['cat $OUT/solution', 'touch ../new', 'touch ../common/deep/new'], sandbox);
  assert.equal(
    await works('touch mine && cat ../common/deep/data && echo && ls ..', sandbox),
    'given\ncommon\nworkspace',
  );
});

test("commits work, and Git's hooks and configuration cannot be changed", linuxOnly, async (t) => {
  const { denies, works, sh, cwd } = stage(t);
  await sh(
    `git init -q && git config core.hooksPath .husky && mkdir .husky && git init -q vendor/inner && echo vendor > .gitignore`,
  );
  await works(`echo 1 > a && git add -A && ${GIT} commit -qm one && git clone -q . /tmp/copy && git -C /tmp/copy log`);
  await denies([
    'touch .git/hooks/pre-commit',
    'touch .husky/pre-commit',
    'touch vendor/inner/.git/hooks/pre-commit',
    'git config alias.x y',
    'mv .git/hooks .git/away && mv .git/away .git/hooks',
    'mv .git away && mv away .git',
    'mv vendor away && mv away vendor',
  ]);
  assert.deepEqual(readdirSync(cwd).sort(), ['.git', '.gitignore', '.husky', 'a', 'vendor']);
  await works('touch .git/hooks/mine', { write: ['.', '.git/hooks'] });
});

test('a linked work tree can commit, and a forged link opens nothing', linuxOnly, async (t) => {
  const { denies, works, sh, cwd, home } = stage(t);
  await sh(
    `cd $OUT && git init -q && ${GIT} commit -q --allow-empty -m one && git worktree add -q ../workspace && git worktree add -q ../other`,
  );
  await works(`echo 1 > a && git add -A && ${GIT} commit -qm two`);
  await denies([
    'touch $OUT/.git/hooks/pre-commit',
    'touch $OUT/file',
    'touch .git',
    'touch $OUT/.git/worktrees/other/commondir',
  ]);

  await sh('cp ../other/.git .git');
  await denies(['touch $OUT/.git/new']);
  plant(join(home, '.ssh/config'), 'secret');
  await sh('rm .git');
  symlinkSync(join(home, '.ssh'), join(cwd, '.git'));
  await denies(['cat .git/config']);
});

test('/tmp is its own, but for the folder and the program that lie there', linuxOnly, async (t) => {
  const { works, denies, cwd, outside, env } = stage(t, '/tmp');
  plant(join(outside, 'file'), 'text');
  await denies(['cat $OUT/file']);
  await works('echo 1 > /tmp/hostrun-private && echo 2 > here && mktemp && touch /dev/shm/x $HOME/x');
  assert.deepEqual([existsSync('/tmp/hostrun-private'), readFileSync(join(cwd, 'here'), 'utf8')], [false, '2\n']);
  await works('cat here && ! touch other', { write: [] });
  await works('! fallocate -l 3G /tmp/large && fallocate -l 1M /tmp/small');

  writeFileSync(join(outside, 'tool'), '#!/bin/sh\necho ran\n', { mode: 0o755 });
  symlinkSync('tool', join(outside, 'link'));
  assert.equal((await run(join(outside, 'link'), [], { cwd, env, sandbox: {} })).stdout, 'ran\n');
});

test('any name works as a path', linuxOnly, async (t) => {
  const { root, env } = stage(t);
  const cwd = join(root, `it's "a" [b]* ?\n$HOME, é\\ `);
  const hidden = plant(join(cwd, '*\n"'), 'secret');
  plant(join(cwd, 'other'), 'open');
  const { stdout } = await run('sh', ['-c', 'touch new; cat -- *; ls | grep -c new'], {
    cwd,
    env,
    sandbox: { hide: [hidden] },
  });
  assert.equal(stdout, 'open1\n');
});

test('a descriptor that is handed down gives no more than it was opened for', linuxOnly, async (t) => {
  const { cwd, env, outside } = stage(t);
  const [input, output] = [plant(join(outside, 'input'), 'text'), plant(join(outside, 'output'), '')];
  const stdio = [openSync(input, 'r'), openSync(output, 'a'), 'ignore'];
  const line = 'echo ok >> /dev/stdout; echo more >> /dev/stdin';
  await spawn('sh', ['-c', line], { cwd, env, stdio, sandbox: {} }).exited;
  assert.deepEqual(
    [input, output].map((path) => readFileSync(path, 'utf8')),
    ['text', 'ok\n'],
  );
  await spawn('sh', ['-c', line], { cwd, env, stdio }).exited;
  assert.equal(readFileSync(input, 'utf8'), 'textmore\n');

  const folder = openSync(outside, 'r');
  const refusal = { code: 'INVALID_OPTION', message: /folder's descriptor/ };
  assert.throws(() => spawn('true', { cwd, stdio: [folder], sandbox: {} }), refusal);
  [stdio[0], stdio[1], folder].forEach((fd) => closeSync(fd));
});

test('what cannot be honoured is refused by name', linuxOnly, async (t) => {
  const { inside, outside, cwd, env } = stage(t);
  mkdirSync(join(outside, 'bin'));
  writeFileSync(join(outside, 'bin/tool'), '#!/bin/sh\n', { mode: 0o755 });
  for (const [sandbox, code, message] of [
    [{ write: ['absent'] }, 'ENOENT', /sandbox\.write has .*absent/],
    [{ hide: ['absent'] }, 'ENOENT', /sandbox\.hide has .*absent/],
    [{ write: ['/'] }, 'INVALID_OPTION', /root of all files/],
    [{ write: ['/proc'] }, 'INVALID_OPTION', /its own \/dev, \/proc/],
    [{ hide: ['.'] }, 'INVALID_OPTION', /sandbox\.hide has it too/],
    [{ hide: ['.'], write: [] }, 'BAD_CWD', /cannot be entered/],
    [{ network: ['http://example.com/'] }, 'INVALID_OPTION', /sandbox\.network/],
    [{ netwrok: true }, 'INVALID_OPTION', /unknown option sandbox\.netwrok/],
    [{ ports: [0] }, 'INVALID_OPTION', /sandbox\.ports\[0\]/],
    [{ backends: ['seatbelt'] }, 'SANDBOX_UNAVAILABLE', /seatbelt: /],
  ]) {
    await assert.rejects(inside('touch ran', sandbox), { code, message });
  }
  await assert.rejects(inside('touch ran', {}, { containment: 'process-group' }), { code: 'SANDBOX_UNAVAILABLE' });
  await assert.rejects(run(join(outside, 'bin/tool'), [], { cwd, env, sandbox: { hide: [outside], read: [cwd] } }), {
    message: /sandbox\.read/,
  });
  assert.deepEqual(readdirSync(cwd), []);
});

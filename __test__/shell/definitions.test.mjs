import assert from 'node:assert/strict';
import { mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, test } from 'node:test';

import { scratch } from '../support/processes.mjs';
import { BASH, BASH_AS_SH, stdoutOf, ZSH } from '../support/shells.mjs';

/** Defines so many functions, `f1` and so on, each of which prints its number and has about `bytes` of padding. */
const manyFunctions = (count, bytes) =>
  `pad=$(printf %0${bytes}d 0); for i in $(seq ${count}); do eval "f$i() { : $pad; echo $i; }"; done`;

async function logOf(shell, line) {
  const job = await shell.start(line);
  await job.exited;
  return (await job.read()).text;
}

for (const { name, open, needed } of [BASH, BASH_AS_SH, ZSH]) {
  describe(`functions and aliases in ${name}`, () => {
    test('they carry over into lines and jobs, until they are removed', needed, async (t) => {
      const { shell, root } = await open(t);
      writeFileSync(join(root, 'vm.sh'), 'vm() { export PICKED=$1; }\n');
      await shell.exec(`. ./vm.sh; alias greet='echo "it'\\''s"'; exit 3`);
      assert.equal(await stdoutOf(shell, 'vm 18 && echo $PICKED'), '18\n');
      assert.equal(await stdoutOf(shell, 'greet $PICKED'), "it's 18\n");
      assert.equal(await logOf(shell, 'vm 20; greet $PICKED; unset -f vm'), "it's 20\n");

      await stdoutOf(shell, 'unset -f vm; unalias greet');
      for (const line of ['vm', 'greet']) assert.equal((await shell.exec(line)).exitCode, 127);
    });

    test('a function stays exactly as it is, and nothing in it runs until it is called', needed, async (t) => {
      const { shell } = await open(t);
      await shell.exec("alias echo='echo marked'");
      const body = [
        "trap 'printf bye' EXIT",
        'cat <<END\n$1 é🎉 \'"\nEND',
        'case $1 in a | b) echo "$(printf %s "$1")" ;; esac',
        'exit 0',
      ];
      await stdoutOf(shell, `f() {\n${body.join('\n')}\n}`);
      const printed = await stdoutOf(shell, 'typeset -f f');
      const idle = await shell.exec('true');
      assert.deepEqual([idle.stdout, idle.stderr], ['', '']);
      assert.equal(await stdoutOf(shell, 'typeset -f f'), printed);
      const expected = 'a é🎉 \'"\nmarked a\nbye';
      assert.deepEqual([await stdoutOf(shell, 'f a'), await logOf(shell, 'f a')], [expected, expected]);
    });

    test('those named like builtins break neither the state nor later lines', needed, async (t) => {
      const { shell, root } = await open(t);
      await stdoutOf(shell, 'cd() { builtin cd "$@" && echo entered; }; pwd() { echo /; }; printf() { :; }; mkdir sub');
      await stdoutOf(shell, 'alias export=false set=false command=false eval=false builtin=false cat=false');
      const { stdout, stderr, cwd, notices } = await shell.exec('cd sub; \\export KEPT=1');
      assert.deepEqual([stdout, stderr, cwd, notices], ['entered\n', '', join(root, 'sub'), []]);
      assert.equal(await stdoutOf(shell, 'echo $KEPT'), '1\n');
    });

    test('large ones carry over, and those past the limit are dropped with a notice', needed, async (t) => {
      const { shell } = await open(t);
      assert.deepEqual((await shell.exec(manyFunctions(300, 1000))).notices, []);
      assert.equal(await stdoutOf(shell, `${': padding\n'.repeat(5000)}cat; f300`), '300\n');
      assert.equal(await logOf(shell, 'f1; { true <&3; } 2>/dev/null || echo closed'), '1\nclosed\n');

      const { notices } = await shell.exec(`${manyFunctions(500, 10_000)}; export OTHER=kept`);
      assert.match(notices.join(), /Functions and aliases take more than/);
      assert.equal(await stdoutOf(shell, 'f300; echo $OTHER; f500 2>/dev/null || echo gone'), '300\nkept\ngone\n');
    });

    test('they outlast a killed line and a deleted directory', needed, async (t) => {
      const { shell, root } = await open(t);
      await shell.exec('f() { echo good; }; mkdir work; cd work');
      await shell.exec('f() { echo bad; }; kill -9 $$');
      rmSync(join(root, 'work'), { recursive: true });
      assert.equal((await shell.exec('f')).reason, 'skipped');
      assert.equal(await stdoutOf(shell, 'f'), 'good\n');
    });

    test("a venv's deactivate puts PATH back", needed, async (t) => {
      const { shell, root } = await open(t);
      await stdoutOf(shell, 'python3 -m venv --without-pip venv && . venv/bin/activate');
      assert.equal(await stdoutOf(shell, 'echo "$PATH"'), `${root}/venv/bin:${process.env.PATH}\n`);
      await stdoutOf(shell, 'deactivate');
      assert.equal(await stdoutOf(shell, 'echo "$PATH"'), `${process.env.PATH}\n`);
    });
  });
}

test('an exported function reaches a child of a later line, and can be removed', async (t) => {
  const { shell } = await BASH.open(t);
  await shell.exec('shopt -s extglob\nf() { case $1 in +(a)) echo many ;; esac; }; g() { echo child; }; export -f g');
  assert.equal(await stdoutOf(shell, 'f aaa; /bin/bash -c g'), 'many\nchild\n');
  await shell.exec('unset -f g');
  assert.equal((await shell.exec('g || /bin/bash -c g')).exitCode, 127);
});

test('BASH_ENV is read once, and still reaches the scripts that a line runs', async (t) => {
  const HOME = scratch(t);
  for (const folder of ['system', 'venv']) {
    mkdirSync(join(HOME, folder));
    writeFileSync(join(HOME, folder, 'tool'), `#!/bin/sh\necho ${folder}\n`, { mode: 0o755 });
  }
  const BASH_ENV = join(HOME, 'rc.sh');
  writeFileSync(BASH_ENV, 'export PATH="$HOME/system:$PATH"; f() { tool; }; echo read >>"$HOME/reads"\n');
  const { shell } = await BASH.open(t, { env: { PATH: process.env.PATH, HOME, BASH_ENV } });

  assert.equal(await stdoutOf(shell, 'f; export PATH="$HOME/venv:$PATH"'), 'system\n');
  assert.deepEqual([await stdoutOf(shell, 'tool'), await logOf(shell, 'tool')], ['venv\n', 'venv\n']);
  assert.equal(readFileSync(join(HOME, 'reads'), 'utf8'), 'read\n');
  assert.equal(await stdoutOf(shell, '/bin/bash -c tool'), 'system\n');
});

test('zsh loads no .zshenv, and keeps what is changed through its arrays', ZSH.needed, async (t) => {
  const HOME = scratch(t);
  writeFileSync(join(HOME, '.zshenv'), 'echo welcome; touch ~/read\n');
  const { shell } = await ZSH.open(t, { env: { PATH: '/usr/bin:/bin', HOME } });
  await stdoutOf(shell, 'path=(/first $path); typeset -xT LIST list=(a b); typeset -xi NUMBER=6*7');
  assert.equal(await stdoutOf(shell, 'echo $path[1] $LIST $NUMBER; ls ~'), '/first a:b 42\n');
});

import assert from 'node:assert/strict';
import { existsSync, mkdirSync, readFileSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, test } from 'node:test';

import { openShell } from 'hostrun';

import { filesUnder, privateFolder, scratchShell, SHELLS, stdoutOf } from '../support/shells.mjs';

const AWKWARD = `two\nlines 'single' "double" \\ $(touch pwned) \`id\` é🎉\t\u0001\u007f\nexport INJECTED='1'\n`;

for (const { name, open, needed } of SHELLS) {
  describe(`state in ${name}`, () => {
    test('exported and unset variables carry over as data, into lines and jobs', needed, async (t) => {
      const { shell, root } = await open(t, { env: { PATH: process.env.PATH, DOOMED: 'x', GIVEN: AWKWARD } });
      await shell.exec(String.raw`export COPY="$GIVEN" EMPTY= BYTES="$(printf '\377\376')"; unset DOOMED; LOCAL=1`);
      await shell.exec('true');

      assert.equal(await stdoutOf(shell, 'printenv COPY'), `${AWKWARD}\n`);
      assert.equal(
        await stdoutOf(shell, 'echo "${DOOMED-gone} ${EMPTY-gone} ${LOCAL-gone} ${INJECTED-gone}"'),
        'gone  gone gone\n',
      );
      assert.match(await stdoutOf(shell, 'printf %s "$BYTES" | od -An -tx1'), /^\s*ff\s+fe\s*$/);
      const job = await shell.start('printf %s "$COPY"; export FROM_JOB=1');
      await job.exited;
      assert.equal((await job.read()).text, AWKWARD);
      assert.equal(await stdoutOf(shell, 'echo "${FROM_JOB-gone}"'), 'gone\n');
      assert.equal(existsSync(join(root, 'pwned')), false);
    });

    test('lines that change nothing leave the environment as it was', needed, async (t) => {
      const { shell } = await open(t);
      const before = await stdoutOf(shell, 'env | sort');
      await shell.exec('set -a; true');
      assert.equal(await stdoutOf(shell, 'env | sort'), before);
      assert.doesNotMatch(before, /^_hr_/m);
    });

    test('the directory carries over under the name that it was entered by', needed, async (t) => {
      const { shell, root } = await open(t);
      const odd = join(root, "it's\na dir ");
      mkdirSync(odd);
      symlinkSync(odd, join(root, 'link'));
      assert.equal((await shell.exec('cd it*')).cwd, odd);
      await shell.exec('cd ../link');
      assert.equal(shell.cwd, join(root, 'link'));
      assert.equal(await stdoutOf(shell, 'pwd; cd - >/dev/null; pwd'), `${root}/link\n${odd}\n`);
    });

    test('state survives failure, exit and the EXIT trap of the line', needed, async (t) => {
      const { shell, root } = await open(t);
      const trap = `trap 'echo "bye $?"' EXIT`;
      const endings = [
        ['false', 1, ''],
        ['exit 3', 3, ''],
        ['set -eu; false; echo unreached', 1, ''],
        [trap, 0, 'bye 0\n'],
        [`${trap}; exit 4`, 4, 'bye 4\n'],
        [`set -e; ${trap} INT; false`, 1, 'bye 1\n'],
        ["trap 'exit 7' 0", 7, ''],
        [`${trap}; trap - EXIT; false; exit`, 1, ''],
        [`(${trap}; cd /; export ROUND=sub; exit 2); exit 5`, 5, 'bye 2\n'],
        ['IFS=1; false', 1, ''],
        ['IFS=; PATH=/nowhere; set -fC; exec >/dev/null 2>&-; PATH=/usr/bin:/bin', 0, ''],
      ];
      for (const [round, [ending, exitCode, stdout]] of endings.entries()) {
        const result = await shell.exec(
          `mkdir '${root}/${round}'; cd '${root}/${round}'; export ROUND=${round}; ${ending}`,
        );
        assert.deepEqual(
          [result.exitCode, result.stdout, result.stderr, result.notices],
          [exitCode, stdout, '', []],
          ending,
        );
        assert.equal(await stdoutOf(shell, 'echo "$ROUND $PWD"'), `${round} ${root}/${round}\n`, ending);
      }
    });

    test('after exec, a kill or a timeout the last good state stays', needed, async (t) => {
      const { shell, root } = await open(t);
      await shell.exec('export KEPT=good');
      const endings = [
        ['exec true', 'exited'],
        ['kill -9 $$', 'signaled'],
        ['kill $$; sleep 60', 'signaled'],
        ['sleep 60', 'timeout', 300],
      ];
      for (const [ending, reason, timeoutMs] of endings) {
        const result = await shell.exec(`cd /; export KEPT=bad; ${ending}`, { timeoutMs });
        assert.equal(result.reason, reason);
        assert.match(result.notices.join(), /not kept/);
        assert.equal(await stdoutOf(shell, 'echo "$KEPT $PWD"'), `good ${root}\n`, ending);
      }
    });

    test('a fatal error fails the line, and only a fatal error does', needed, async (t) => {
      const { shell, root } = await open(t);
      writeFileSync(join(root, 'leave.sh'), 'exit 0\n');
      const fatal = [
        'set -eu; echo $NOPE',
        'set -u; true; echo $NOPE',
        'set -eu; f() { echo $NOPE; }; f',
        'set -e; : "${NOPE:?}"',
        'set -e; . ./missing',
        'set -e; readonly A=1; A=2',
        'set -e; echo $((1 / 0))',
        'set -e; eval "if"',
        '(exit 0); set -eu; echo $NOPE',
        'exec nosuch',
        'exec ./leave.sh',
      ];
      for (const line of fatal) {
        const { ok, reason, stdout, stderr } = await shell.exec(`${line}; echo unreached`);
        assert.deepEqual([ok, reason, stdout, stderr !== ''], [false, 'exited', '', true], line);
        const job = await shell.start(line);
        assert.notEqual((await job.exited).exitCode, 0, `the job ${line}`);
      }
      assert.equal((await shell.exec('exec nosuch')).exitCode, 127);

      const fine = ['exit', 'exit 0', 'false || exit 0', '\\exit 0', 'f() { exit 0; }; f', '. ./leave.sh', 'exec true'];
      for (const line of [...fine, "trap 'echo' EXIT; exit 0", 'eval exit']) {
        assert.equal((await shell.exec(`set -eu; ${line}; false`)).exitCode, 0, line);
      }
    });

    test("set -x shows the line's commands, and none of ours", needed, async (t) => {
      const { shell } = await open(t);
      assert.match((await shell.exec('set -x; true')).stderr, /^\+.* true\n$/);
    });

    test('PATH carries over, and so does a state that is many times larger than a pipe', needed, async (t) => {
      const { shell } = await open(t);
      await shell.exec('export PATH="/made up:$PATH" A="$(printf %0100000d 1)" B="$(printf %0100000d 2)"');
      await shell.exec('true');
      assert.equal(await stdoutOf(shell, 'printenv PATH'), `/made up:${process.env.PATH}\n`);
      assert.equal(await stdoutOf(shell, 'echo "$A$B"'), `${'1'.padStart(1e5, '0')}${'2'.padStart(1e5, '0')}\n`);
    });

    test('no variable reaches the disk, whichever descriptors the line takes', needed, async (t) => {
      const { shell, root, tmp } = await open(t);
      await shell.exec('export TOKEN=made-up-secret; exec 3>a 4>a 5>a 6>a 7>a 8>a 9>a; exit 0');
      assert.equal(await stdoutOf(shell, 'echo "$TOKEN"'), 'made-up-secret\n');
      assert.deepEqual(
        [...filesUnder(root), ...filesUnder(tmp)].map((file) => readFileSync(file, 'utf8')).join(''),
        '',
      );
    });

    test('state too large to pass on is dropped with a notice, and the rest is kept', needed, async (t) => {
      const { shell } = await open(t);
      await shell.exec('export BIG=small');
      const one = await shell.exec('export BIG="$(printf %0200000d 0)" OTHER=1');
      assert.match(one.notices.join(), /too large.*BIG/);
      assert.equal(await stdoutOf(shell, 'echo "$BIG $OTHER"'), 'small 1\n');

      const many = await shell.exec(
        'v=$(printf %0100000d 0); for i in $(seq 70); do export "V$i=$v"; done; export OTHER=2',
      );
      assert.match(many.notices.join(), /too large/);
      assert.equal(await stdoutOf(shell, 'printenv OTHER'), '2\n');
    });

    test('no line wedges the shell', needed, async (t) => {
      const { shell } = await open(t);
      const lines = [
        ['cat', true, ''],
        ['read answer', false, ''],
        ['echo "open', false, ''],
        ['cat <<END\nbody\nEND', true, 'body\n'],
        ['cat <<END\nnever closed\n', true, 'never closed\n'],
        ['echo a # comment', true, 'a\n'],
        ['echo $#', true, '0\n'],
        ['', true, ''],
        ['}', false, ''],
        ['cat /dev/tty', false, ''],
        // Few words, since zsh's `eval` takes the product of their number and the length.
        [`${`: ${'x'.repeat(1000)}\n`.repeat(1100)}cat; export LONG=yes; echo end`, true, 'end\n'],
      ];
      for (const [line, ok, stdout] of lines) {
        const result = await shell.exec(line);
        assert.deepEqual([result.reason, result.ok, result.stdout], ['exited', ok, stdout], line.slice(0, 40));
      }
      assert.equal(await stdoutOf(shell, 'echo "$LONG"'), 'yes\n');
    });
  });
}

test('a deleted directory gives a notice and a return to the root, and the line is not run', async (t) => {
  const { shell, root } = await scratchShell(t);
  writeFileSync(join(root, 'precious'), '');
  await shell.exec('mkdir work && cd work && rmdir ../work');

  const result = await shell.exec('rm -f precious');
  assert.deepEqual([result.ok, result.reason, result.exitCode, result.cwd], [false, 'skipped', null, root]);
  assert.match(result.notices[0], /work.*no longer exists.*not run/);
  assert.equal(await stdoutOf(shell, 'pwd; ls'), `${root}\nprecious\n`);

  await shell.exec('mkdir work && cd work');
  rmSync(join(root, 'work'), { recursive: true });
  await assert.rejects(shell.start('rm -f precious'), { code: 'BAD_CWD' });
  assert.equal(await stdoutOf(shell, 'ls'), 'precious\n');

  rmSync(root, { recursive: true });
  await assert.rejects(shell.exec('pwd'), { code: 'BAD_CWD' });
  mkdirSync(root);
  assert.equal(await stdoutOf(shell, 'pwd'), `${root}\n`);
});

test('a shell outlives the emptying of the temporary folder', async (t) => {
  const { shell, tmp } = await scratchShell(t);
  rmSync(privateFolder(tmp), { recursive: true });
  await shell.exec('export AFTER=1');
  assert.equal(await stdoutOf(shell, 'echo "$AFTER"'), '1\n');
});

test('misuse is refused by name', async (t) => {
  const { shell, root } = await scratchShell(t);
  await assert.rejects(openShell({ cwd: join(root, 'missing') }), { code: 'BAD_CWD' });
  await assert.rejects(openShell({ shell: '/no/such/shell' }), { code: 'ENOENT' });
  await assert.rejects(openShell({ shell: 'true' }), { code: 'UNSUPPORTED' });
  await assert.rejects(openShell({ maxJobs: 0 }), { code: 'INVALID_OPTION', message: /maxJobs/ });
  await assert.rejects(openShell({ timeout: 1 }), { code: 'INVALID_OPTION', message: /timeout/ });
  await assert.rejects(shell.exec('true', { timeoutMs: -1 }), { code: 'INVALID_OPTION', message: /timeoutMs/ });
  await assert.rejects(shell.exec('echo \0'), { code: 'INVALID_OPTION', message: /line/ });
  await assert.rejects(shell.start(7), { code: 'INVALID_OPTION', message: /line/ });
  for (const [name, value] of Object.entries({ timeoutMs: 0, cwd: '/', signal: {}, terminal: { rows: 0 } })) {
    await assert.rejects(shell.start('true', { [name]: value }), { code: 'INVALID_OPTION', message: new RegExp(name) });
  }
  assert.deepEqual(shell.jobs, []);
  assert.equal(await stdoutOf(shell, 'echo fine'), 'fine\n');
});

// An argument stays text. On Windows it has to cross a command line, and for a `.cmd` file cmd.exe as well.
import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { mkdirSync, readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';

import { run } from 'hostrun';

import { needs } from '../support/needs.mjs';
import { onWindows, scratch } from '../support/processes.mjs';
import { program, RUNTIME, writeLauncher } from './support.mjs';

const ECHO = [program('arguments'), 'first'];
const INJECTION = '" & echo x > injected & "';
const PIECES = [
  ...' \t"\'\\%!^&|<>()*?;,=`$#~@/:aé漢🙂',
  '\\\\',
  '\\"',
  '""',
  '%OS%',
  '!OS!',
  '%1',
  '%*',
  '%~dp0',
  INJECTION,
];
const KNOWN = ['', ' ', '\\', 'a b\\', '"', '%', '%%', '%OS%', '%cd:~,%', '{"a":"b \\"c\\""}', INJECTION, '/?', ''];
const LISTS = onWindows ? 16 : 3;

/** The known hazards, and then lists that are the same at every run. */
function lists(seed, pieces) {
  const below = (limit) => (seed = (seed * 48_271) % 2_147_483_647) % limit;
  const several = (most, make) => Array.from({ length: below(most + 1) }, make);
  const argument = () => several(7, () => pieces[below(pieces.length)]).join('');
  return [KNOWN, [], ...Array.from({ length: LISTS }, () => several(40, argument))];
}

async function arrives(command, first, args, options) {
  const { stdout, stderr } = await run(command, [...first, ...args], options);
  assert.deepEqual([stdout, stderr], [JSON.stringify(args), '']);
}

test('any arguments arrive whole at a program', async () => {
  for (const args of lists(1, [...PIECES, '\n', '\r', '\x1a'])) await arrives(RUNTIME, ECHO, args);
});

test('any arguments without a line break arrive whole through a launcher', async (t) => {
  const [cwd, folder] = [scratch(t), join(scratch(t), 'Program Files (x86) & co')];
  mkdirSync(folder);
  const launcher = writeLauncher(folder, 'echo', RUNTIME, ...ECHO);
  for (const args of lists(2, PIECES)) await arrives(launcher, [], args, { cwd });
  assert.deepEqual(readdirSync(cwd), []);
});

test('with ordinary quoting, a .cmd file runs what is in an argument', needs('Windows'), (t) => {
  const cwd = scratch(t);
  writeLauncher(cwd, 'echoes', RUNTIME, ...ECHO);
  spawnSync(process.env.ComSpec, ['/d', '/c', '.\\echoes.cmd', INJECTION], { cwd });
  assert.ok(readdirSync(cwd).includes('injected'));
});

test('what a .cmd file cannot be given is refused', needs('Windows'), async (t) => {
  const launcher = writeLauncher(scratch(t), 'echo', RUNTIME, ...ECHO);
  // Windows drops a name's last dots and spaces, and ignores its case.
  for (const name of [launcher, `${launcher}. `, launcher.toUpperCase()]) {
    for (const text of ['a\nb', 'a\rb']) await assert.rejects(run(name, [text]), { message: /line break/ });
  }
  await assert.rejects(run(launcher, ['x'.repeat(8200)]), { code: 'E2BIG' });
  await assert.rejects(run(RUNTIME, ['x'.repeat(32_800)]), { code: 'E2BIG' });
});

test("npm's shim of an agent passes on what cmd.exe could not", needs('Windows'), async (t) => {
  const folder = scratch(t);
  const target = String.raw`node_modules\@openai\codex\bin\codex.js`;
  mkdirSync(join(folder, target, '..'), { recursive: true });
  writeFileSync(
    join(folder, target),
    '#!/usr/bin/env node\nprocess.stdout.write(JSON.stringify(process.argv.slice(3)));',
  );
  const shim = String.raw`@ECHO off
GOTO start
:find_dp0
SET dp0=%~dp0
EXIT /b
:start
SETLOCAL
CALL :find_dp0

IF EXIST "%dp0%\node.exe" (
  SET "_prog=%dp0%\node.exe"
) ELSE (
  SET "_prog=node"
  SET PATHEXT=%PATHEXT:;.JS;=;%
)

endLocal & goto #_undefined_# 2>NUL || title %COMSPEC% & "%_prog%"  "%dp0%${`\\${target}`}" %*
`;
  writeFileSync(join(folder, 'codex.cmd'), shim.replaceAll('\n', '\r\n'));
  await arrives('codex', ['first'], ['a\nb', 'x'.repeat(9000), ...KNOWN], {
    extraEnv: { PATH: `${folder};${process.env.PATH}` },
  });
});

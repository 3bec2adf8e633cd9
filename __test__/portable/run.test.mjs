import assert from 'node:assert/strict';
import { randomBytes } from 'node:crypto';
import { mkdirSync, realpathSync, writeFileSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { test } from 'node:test';

import { run } from 'hostrun';

import { needs } from '../support/needs.mjs';
import { scratch } from '../support/processes.mjs';
import { acting, program, RUNTIME, writeLauncher } from './support.mjs';

const variables = async (pattern, options) => JSON.parse((await run(...acting(['env', pattern]), options)).stdout);
const saying = (folder, name, word) => writeLauncher(folder, name, RUNTIME, program('arguments'), 'first', word);

test('a run gives its output and its exit code', async () => {
  const { ok, reason, exitCode, signal, stdout, stderr } = await run(
    ...acting(['out', 'é\n'], ['err', '🙂'], ['exit', 3]),
  );
  assert.deepEqual([ok, reason, exitCode, signal, stdout, stderr], [false, 'exited', 3, null, 'é\n', '🙂']);
});

test('an exit code keeps its 32 bits, as in Node', needs('Windows', 'Node'), async () => {
  assert.equal((await run(...acting(['exit', 0xc000_0005 | 0]))).exitCode, 0xc000_0005);
});

test('bytes pass through unchanged, past any pipe buffer', async () => {
  const input = Buffer.concat([Buffer.from('\r\n\n\x1a\0'), randomBytes(2 ** 21)]);
  const { ok, stdout } = await run(...acting(['copy']), { input, encoding: 'buffer' });
  assert.ok(ok && stdout.equals(input));
});

test('without input, stdin is at its end, and input need not be read', async () => {
  assert.equal((await run(...acting(['copy'], ['out', 'end']))).stdout, 'end');
  assert.equal((await run(...acting(), { input: Buffer.alloc(2 ** 22) })).ok, true);
});

test('mergeOutput keeps the order, and onOutput hears all of it', async () => {
  let heard = '';
  const options = { mergeOutput: true, onOutput: (text) => void (heard += text) };
  const { stdout } = await run(...acting(['out', '1'], ['err', '2'], ['out', '3']), options);
  assert.deepEqual([stdout, heard], ['123', '123']);
});

test('too much output and too long a silence end a run', async () => {
  const flood = await run(...acting(['out', 'x', 1e6], ['wait']), { maxOutputBytes: 1000 });
  assert.deepEqual(
    [flood.reason, flood.stdout.length, flood.cleanup.confirmed],
    ['overflow', 1000, flood.cleanup.containment !== 'process-group'],
  );
  assert.equal((await run(...acting(['wait']), { idleTimeoutMs: 50 })).reason, 'idle');
});

test('the working folder is the one given, in its plain form', async (t) => {
  const cwd = join(realpathSync.native(scratch(t)), 'a földer & more');
  mkdirSync(cwd);
  assert.equal((await run(...acting(['cwd']), { cwd })).stdout, cwd);
});

test('what cannot start is named', async (t) => {
  const folder = scratch(t);
  await assert.rejects(run('no-such-command'), { code: 'ENOENT', message: /no-such-command/ });
  await assert.rejects(run(...acting(), { cwd: join(folder, 'absent') }), { code: 'BAD_CWD', message: /absent/ });
});

test('env replaces the variables, and extraEnv adds and removes', async () => {
  const options = { env: { HR_A: 'é=1', HR_B: '2' }, extraEnv: { HR_B: undefined, HR_C: '3' } };
  assert.deepEqual(await variables('^HR_', options), [
    ['HR_A', 'é=1'],
    ['HR_C', '3'],
  ]);
});

test('names of variables have no case, and the last counts', needs('Windows'), async () => {
  const options = { env: { HR_A: '1', hr_a: '2', Hr_B: '3', Hr_C: '4' }, extraEnv: { HR_B: '5', HR_C: undefined } };
  assert.deepEqual(await variables('^HR_', options), [
    ['HR_B', '5'],
    ['hr_a', '2'],
  ]);
});

test('an empty environment still has what programs need', needs('Windows'), async () => {
  const found = await variables('^(SystemRoot|USERPROFILE)$', { env: {} });
  assert.deepEqual(
    found.map(([, value]) => value),
    [process.env.SystemRoot, process.env.USERPROFILE],
  );
});

test("a name is looked up on the run's PATH, and never in the working folder", async (t) => {
  const [cwd, empty, listed] = [scratch(t), scratch(t), scratch(t)];
  saying(cwd, 'tool', 'planted');
  saying(listed, 'tool', 'listed');
  const on = (...folders) => ({ cwd, extraEnv: { PATH: folders.join(delimiter) } });
  assert.equal((await run('tool', [], on(empty, listed))).stdout, '["listed"]');
  await assert.rejects(run('tool', [], on(empty)), { code: 'ENOENT' });
  assert.equal((await run('./tool', [], on(empty))).stdout, '["planted"]');
});

test("PATHEXT picks among npm's three shims, in a quoted folder of Path", needs('Windows'), async (t) => {
  const folder = scratch(t);
  saying(folder, 'tool', 'cmd');
  for (const name of ['tool', 'tool.ps1']) writeFileSync(join(folder, name), '#!/bin/sh\nexit 1\n');
  const env = { Path: `"${folder}"`, PATHEXT: '.EXE;.PS1;.CMD' };
  assert.equal((await run('TOOL', [], { env })).stdout, '["cmd"]');
  await assert.rejects(run('tool', [], { env: { ...env, PATHEXT: '.EXE' } }), { code: 'ENOENT' });
});

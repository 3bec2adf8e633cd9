import assert from 'node:assert/strict';
import { closeSync, openSync, readFileSync, writeFileSync, writeSync } from 'node:fs';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import { test } from 'node:test';

import { HostrunError, run, spawn } from 'hostrun';

import { needs } from '../support/needs.mjs';
import { assertGone, childrenOf, scratch } from '../support/processes.mjs';

async function assertRefused(call, code, message) {
  const before = new Set(childrenOf().map(({ pid }) => pid));
  const error = await call().then(assert.fail, (thrown) => thrown);
  assert.ok(error instanceof HostrunError, String(error));
  assert.equal(error.code, code);
  assert.match(error.message, message);
  assert.doesNotMatch(error.message, /secret/);
  assert.deepEqual(
    childrenOf().filter(({ pid }) => !before.has(pid)),
    [],
  );
}

function program(t, contents, mode = 0o755) {
  const path = join(scratch(t), 'program');
  writeFileSync(path, contents, { mode });
  return path;
}

test('require and import give the same objects', () => {
  const required = createRequire(import.meta.url)('hostrun');
  assert.ok(required.run === run && required.HostrunError === HostrunError);
});

test('a missing command, directory and interpreter are told apart', async (t) => {
  await assertRefused(() => run('no-such-command'), 'ENOENT', /"no-such-command" was not found on PATH/);
  await assertRefused(() => run('/no/such/command'), 'ENOENT', /"\/no\/such\/command" was not found$/);
  await assertRefused(
    () => run('true', [], { cwd: '/no/such/folder' }),
    'BAD_CWD',
    /"\/no\/such\/folder".*no such file/,
  );
  await assertRefused(() => run('true', [], { cwd: program(t, '') }), 'BAD_CWD', /not a directory/);
  await assertRefused(() => run(program(t, '#!/no/such/shell -e\n')), 'BAD_INTERPRETER', /"\/no\/such\/shell"/);
  await assertRefused(() => run(program(t, '#!/bin/sh\r\ntrue\r\n')), 'BAD_INTERPRETER', /"\/bin\/sh\\r"/);
});

test('a binary whose loader is missing is not reported as missing itself', needs('Linux'), async (t) => {
  const foreign = Buffer.from(readFileSync('/bin/true', 'latin1').replace('/ld-', '/no-'), 'latin1');
  await assertRefused(() => run(program(t, foreign)), 'BAD_INTERPRETER', /exists, but its interpreter does not/);
});

test('a file that cannot be executed says why', async (t) => {
  const unexecutable = program(t, '#!/bin/sh\n', 0o644);
  await assertRefused(() => run(unexecutable), 'EACCES', /permission denied/);
  await assertRefused(() => run('program', [], { env: { PATH: join(unexecutable, '..') } }), 'EACCES', /program/);
  await assertRefused(() => run(scratch(t)), 'EACCES', /cannot be executed/);
  await assertRefused(() => run(program(t, '\x7fELF\0\0broken')), 'ENOEXEC', /format/);
});

test('an oversized argument or variable is named by place and size, never by contents', async () => {
  const huge = 'secret'.repeat(400_000);
  await assertRefused(() => run('true', ['small', huge]), 'E2BIG', /args\[1\] has 2400000/);
  await assertRefused(() => run('true', [], { env: { TOKEN: huge } }), 'E2BIG', /variable TOKEN has 2400000/);
});

test('a file that is still being written is waited for, but not for ever', needs('Linux'), async (t) => {
  const path = program(t, '');
  const writer = openSync(path, 'w');
  writeSync(writer, '#!/bin/sh\necho written\n');
  await assertRefused(() => run(path), 'ETXTBSY', /busy/);
  const running = run(path);
  await run('true');
  closeSync(writer);
  const { stdout, pid } = await running;
  assert.equal(stdout, 'written\n');
  assertGone(pid);
});

test('spawn does not hold the event loop for a file that is being written', needs('Linux'), async (t) => {
  const path = program(t, '#!/bin/sh\n');
  const writer = openSync(path, 'r+');
  // It gives up long before a run that began earlier, which then finds the file closed.
  const running = run(path);
  assert.throws(() => spawn(path), { code: 'ETXTBSY' });
  closeSync(writer);
  assertGone((await running).pid);
});

test('a bad option is refused by name, before anything starts', async () => {
  const refusals = [
    [{ timeout: 5 }, /^unknown option timeout; did you mean timeoutMs\?$/],
    [{ constructor: 1 }, /^unknown option constructor$/],
    [{ timeoutMs: -1 }, /^timeoutMs must be a number of milliseconds above 0 .* but is -1$/],
    [{ idleTimeoutMs: NaN }, /^idleTimeoutMs must .* but is NaN$/],
    [{ killGraceMs: Infinity }, /^killGraceMs must/],
    [{ drainMs: '5' }, /^drainMs must .* but is a string$/],
    [{ maxOutputBytes: 1.5 }, /^maxOutputBytes must be a whole number/],
    [{ maxOutputBytes: 2 ** 30 }, /only with encoding 'buffer'/],
    [{ overflow: 'drop' }, /^overflow must be one of 'kill', 'head', 'tail', 'head-tail'$/],
    [{ input: 5 }, /^input must be a string or a Uint8Array/],
    [{ signal: new AbortController() }, /^signal must be an AbortSignal/],
    [{ cwd: '' }, /^cwd must not be empty$/],
    [{ env: { TOKEN: 'secret\0B=1' } }, /^env.TOKEN must not contain a NUL/],
    [{ env: { 'A=secret': '1' } }, /^a name in env/],
    [{ env: { A: {} } }, /^env.A must be a string$/],
    [null, /^options must be an object, but is null$/],
  ];
  for (const [options, message] of refusals)
    await assertRefused(() => run('true', [], options), 'INVALID_OPTION', message);
  await assertRefused(() => run(''), 'INVALID_OPTION', /^command must not be empty$/);
  await assertRefused(() => run('true', { cwd: '/' }), 'INVALID_OPTION', /^args must be an array/);
  await assertRefused(() => run('true', ['a', 'secret\0']), 'INVALID_OPTION', /^args\[1\] must not contain a NUL/);
});

import assert from 'node:assert/strict';
import { cpSync, mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';

import { run } from 'hostrun';

import { onLinux, scratch } from '../support/processes.mjs';

const PLATFORM = `${process.platform}-${process.arch}${onLinux ? '-gnu' : ''}`;
const JUNK = 'This is not a library. '.repeat(100);

/** Installs hostrun without its binary, adds `files` under node_modules, and returns what loading it throws. */
async function loadFailure(t, { files = {}, before = '', flags = [], entry = 'hostrun' }) {
  const cwd = scratch(t);
  for (const name of ['dist', 'index.js', 'package.json']) {
    cpSync(new URL(`../../${name}`, import.meta.url), join(cwd, 'node_modules/hostrun', name), { recursive: true });
  }
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(join(cwd, 'node_modules', name, '..'), { recursive: true });
    writeFileSync(join(cwd, 'node_modules', name), content);
  }
  const report = 'console.log(JSON.stringify({ name, code, message }))';
  writeFileSync(
    join(cwd, 'load.cjs'),
    `${before}; try { require('${entry}') } catch ({ name, code, message }) { ${report} }`,
  );
  const failure = JSON.parse((await run(process.execPath, [...flags, 'load.cjs'], { cwd })).stdout);
  assert.equal(failure.name, 'HostrunError');
  return failure;
}

const pretending = (name, value) => `Object.defineProperty(process, '${name}', { value: '${value}' })`;

test('a missing binary is named, with the ways to get it', async (t) => {
  for (const entry of ['hostrun', 'hostrun/pi']) {
    const { code, message } = await loadFailure(t, { entry });
    assert.equal(code, 'LOAD_FAILED');
    assert.ok(message.includes(`@hostrun/binding-${PLATFORM} is not installed`), message);
    assert.match(message, /optional dependencies.*prepare script.*npm run build/);
  }
});

test('on musl the missing package is the one for musl', async (t) => {
  const musl = `${pretending('platform', 'linux')}; const fs = require('fs'), read = fs.readFileSync;
    fs.readFileSync = (path, ...rest) => (path === '/usr/bin/ldd' ? 'musl libc' : read(path, ...rest))`;
  assert.match((await loadFailure(t, { before: musl })).message, /binding-linux-\w+-musl is not installed/);
});

test('on Windows the missing package is the one for Windows', async (t) => {
  const before = `${pretending('platform', 'win32')}; ${pretending('arch', 'x64')}`;
  assert.match((await loadFailure(t, { before })).message, /binding-win32-x64-msvc is not installed/);
});

test("a damaged binary gives the system's own words, wherever it is installed", async (t) => {
  for (const files of [
    { [`hostrun/hostrun.${PLATFORM}.node`]: JUNK },
    { [`@hostrun/binding-${PLATFORM}/index.node`]: JUNK },
  ]) {
    const { code, message } = await loadFailure(t, { files });
    assert.equal(code, 'LOAD_FAILED');
    assert.match(
      message,
      /did not load: .*\.node.*(invalid ELF header|mach-o).*\nIt is probably damaged.*install again/s,
    );
  }
});

test('a runtime that forbids addons is told apart from a damaged binary', async (t) => {
  const files = { [`hostrun/hostrun.${PLATFORM}.node`]: JUNK };
  assert.match(
    (await loadFailure(t, { files, flags: ['--no-addons'] })).message,
    /\nStart the runtime without --no-addons/,
  );
});

test('a system without a binary is called unsupported, and not a broken install', async (t) => {
  for (const [before, expected] of [
    [`${pretending('platform', 'win32')}; ${pretending('arch', 'arm64')}`, /does not support win32 on arm64/],
    [pretending('arch', 's390x'), /does not support \w+ on s390x/],
  ]) {
    const { code, message } = await loadFailure(t, { before });
    assert.equal(code, 'UNSUPPORTED');
    assert.match(message, expected);
  }
});

// execa and Playwright, with hostrun's `spawn` in place of Node's.
import assert from 'node:assert/strict';
import { cpSync, existsSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { networkInterfaces } from 'node:os';
import { join } from 'node:path';
import { test } from 'node:test';
import { fileURLToPath, pathToFileURL } from 'node:url';

import { spawn } from 'hostrun';

import { needs } from '../support/needs.mjs';
import {
  assertGone,
  childrenOf,
  isRoot,
  listProcesses,
  onBun,
  scratch,
  uniqueSleep,
  until,
} from '../support/processes.mjs';

const MODULES = fileURLToPath(new URL('../agents/node_modules', import.meta.url));
const CHROMIUM = '/usr/bin/chromium';
const require = createRequire(import.meta.url);

/** A copy that differs in one import, since Bun cannot replace what a built-in module exports. */
async function execaOnHostrun(t) {
  const folder = scratch(t);
  cpSync(join(MODULES, 'execa9'), join(folder, 'execa'), { recursive: true });
  symlinkSync(MODULES, join(folder, 'node_modules'));
  const file = join(folder, 'execa/lib/methods/main-async.js');
  const hostrun = JSON.stringify(pathToFileURL(require.resolve('hostrun')));
  writeFileSync(file, readFileSync(file, 'utf8').replace("'node:child_process'", hostrun));
  return (await import(pathToFileURL(join(folder, 'execa/index.js')).href)).execa;
}

test('execa 9 works on spawn, and leaves nothing behind', async (t) => {
  const execa = await execaOnHostrun(t);
  const sh = (line, options) => execa('sh', ['-c', line], options);

  const both = await sh('cat; echo err >&2', { input: 'in\n', all: true });
  assert.deepEqual([both.stdout, both.stderr, both.all.split('\n').toSorted()], ['in', 'err', ['err', 'in']]);
  assert.equal((await execa`seq 3`.pipe`sort -r`.pipe`head -1`).stdout, '3');
  const lines = [];
  for await (const line of execa`seq 3`) lines.push(line);
  assert.deepEqual(lines, ['1', '2', '3']);

  const further = await sh('cat <&3 >&4', {
    stdio: ['ignore', 'pipe', 'pipe', new TextEncoder().encode('a\nb'), 'pipe'],
  });
  assert.equal(further.stdio[4], 'a\nb');

  await assert.rejects(sh('echo bad >&2; exit 3'), { exitCode: 3, stderr: 'bad', failed: true });
  await assert.rejects(execa('no-such-command'), { code: 'ENOENT' });
  await assert.rejects(sh('seq 100000', { maxBuffer: 1000 }), { isMaxBuffer: true });
  await assert.rejects(sh('exec sleep 280', { timeout: 50 }), { timedOut: true, signal: 'SIGTERM' });
  // On Bun, execa cannot report any error that a `spawn` throws.
  if (!onBun) await assert.rejects(sh('true', { ipc: true }), { code: 'UNSUPPORTED' });

  // On Node's `spawn`, the sleep would live on, and hold the output open.
  const [sleeper, stop] = [uniqueSleep(), new AbortController()];
  const cancelled = sh(`${sleeper.command} & wait`, { cancelSignal: stop.signal, drainMs: 0 });
  await sleeper.started();
  stop.abort();
  await assert.rejects(cancelled, { isCanceled: true });
  await sleeper.gone();
});

test('execa passes on `sandbox`, with a further descriptor', needs('Linux', 'a keeper'), async (t) => {
  const [execa, cwd] = [await execaOnHostrun(t), scratch(t)];
  const options = { cwd, stdio: ['ignore', 'pipe', 'pipe', 'pipe'] };
  const write = async (more) =>
    (await execa('sh', ['-c', 'touch made; echo $? >&3'], { ...options, ...more })).stdio[3];
  assert.deepEqual([await write({ sandbox: { read: [cwd], write: [] } }), await write({})], ['1', '0']);
  assert.deepEqual(childrenOf(), []);
});

const isOffline = Object.values(networkInterfaces())
  .flat()
  .every(({ internal }) => internal);
const FOR_CHROMIUM = [
  ['Chromium', existsSync(CHROMIUM)],
  ['a network of loopback alone', isOffline],
];

test('Playwright drives Chromium over descriptors 3 and 4, and nothing is left of it', needs(...FOR_CHROMIUM), (t) =>
  driveChromium(t),
);

test('Playwright does so in a sandbox too', needs(...FOR_CHROMIUM, 'Linux', 'a keeper'), (t) => driveChromium(t, {}));

async function driveChromium(t, sandbox) {
  const [childProcess, profile, children] = [require('node:child_process'), scratch(t), []];
  const original = childProcess.spawn;
  t.after(() => void (childProcess.spawn = original));
  childProcess.spawn = (command, args, options) =>
    children[children.push(spawn(command, args, { ...options, cwd: profile, sandbox })) - 1];

  const { chromium } = require(join(MODULES, 'playwright-core'));
  const flags = `headless disable-gpu disable-quic no-first-run disable-background-networking disable-component-update
    disable-sync remote-debugging-pipe ${isRoot || sandbox ? 'no-sandbox' : ''}`;
  const browser = await chromium.launchPersistentContext(profile, {
    executablePath: CHROMIUM,
    ignoreDefaultArgs: true,
    args: [...flags.match(/\S+/g).map((flag) => `--${flag}`), `--user-data-dir=${profile}`, 'about:blank'],
    env: { PATH: process.env.PATH, HOME: profile },
    timeout: 240_000,
  });
  const itsProcesses = () => listProcesses().filter(({ command }) => command.includes(profile));
  try {
    const page = await browser.newPage();
    assert.equal(await page.evaluate((long) => `${long.length} ${6 * 7}`, 'x'.repeat(1_000_000)), '1000000 42');
    assert.deepEqual([children.length, children[0].stdio.length], [1, 5]);
    assert.ok(itsProcesses().length > 2);
  } finally {
    await browser.close();
  }
  const { pid, ok, cleanup, sandbox: report } = await children[0].exited;
  assert.deepEqual([ok, report?.backend], [true, sandbox && 'namespaces']);
  assertGone(pid);
  // Its crash handler is a daemon, which under 'process-group' has to end by itself.
  if (cleanup.confirmed) assert.deepEqual(itsProcesses(), []);
  else await until(() => itsProcesses().length === 0);
}

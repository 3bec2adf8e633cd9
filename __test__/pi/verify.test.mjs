import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { test } from 'node:test';

import { verify, workerEnvironment } from 'hostrun/pi';

import { assertGone } from '../support/processes.mjs';

const verifyScript = (script, timeoutMs) => verify(tmpdir(), { command: 'sh', args: ['-c', script] }, timeoutMs);

test('by default it checks the working tree for whitespace errors', async (t) => {
  const cwd = mkdtempSync(join(tmpdir(), 'hostrun-pi-'));
  t.after(() => rmSync(cwd, { recursive: true }));
  writeFileSync(join(cwd, 'note.txt'), 'clean\n');
  execFileSync('sh', ['-c', 'git init -q && git add .'], { cwd, env: workerEnvironment(), stdio: 'ignore' });
  const { checkedAt, ...clean } = await verify(cwd);
  assert.deepEqual(clean, { ok: true, command: 'git diff --check', exitCode: 0, output: '' });
  assert.equal(new Date(checkedAt).toISOString(), checkedAt);

  writeFileSync(join(cwd, 'note.txt'), 'trailing \n');
  const dirty = await verify(cwd);
  assert.deepEqual([dirty.ok, dirty.exitCode], [false, 2]);
  assert.match(dirty.output, /trailing whitespace/);
});

test("an empty cwd is the host's own, as it is for a worker", async () => {
  assert.equal((await verify('', { command: 'pwd', args: ['-P'] })).output, `${process.cwd()}\n`);
});

test('the output is stdout, then stderr, then the cause of a failure', async (t) => {
  process.env.PI_TEST_SECRET = 'host';
  t.after(() => delete process.env.PI_TEST_SECRET);
  assert.equal((await verifyScript('echo err >&2; echo "$GIT_TERMINAL_PROMPT$PI_TEST_SECRET"', 0)).output, '0\nerr\n');
  const script = 'echo out; echo err >&2; exit 4';
  const { exitCode, output } = await verifyScript(script);
  assert.deepEqual([exitCode, output], [4, `out\nerr\nCommand failed: sh -c ${script}\nerr\n`]);
});

test('a missing program, a signal and too much output are failures with code 1', async () => {
  const missing = await verify(tmpdir(), { command: 'no-such-check' });
  const signalled = await verifyScript('kill -KILL $$');
  const flood = await verifyScript('yes | head -c 1000000');
  for (const { ok, exitCode } of [missing, signalled, flood]) assert.deepEqual([ok, exitCode], [false, 1]);
  assert.equal(missing.output, 'spawn no-such-check ENOENT');
  assert.equal(flood.output.length, 256 * 1024);
  assert.match(flood.output, /stdout maxBuffer length exceeded$/);
});

test('a command that the policy does not allow rejects', async () => {
  await assert.rejects(verifyScript(': git push'), /blocked by policy \(review\)/);
  await assert.rejects(verify(tmpdir(), { command: ' ' }), /blocked by policy \(deny\): empty command/);
});

test('a timeout is a failure even if the check then exits 0, and it leaves no descendant', async () => {
  const script = `trap 'exit 0' TERM; perl -MPOSIX -e 'setsid; $| = 1; print "child $$\\n"; sleep 200' & wait`;
  // On a busy machine a short limit can pass before the child exists.
  for (let timeoutMs = 200; ; timeoutMs *= 4) {
    const { ok, exitCode, output } = await verifyScript(script, timeoutMs);
    assert.deepEqual([ok, exitCode], [false, 1]);
    assert.ok(output.endsWith(`Timed out after ${timeoutMs} ms\n`));
    const child = output.match(/^child (\d+)/)?.[1];
    if (child) return assertGone(child);
  }
});

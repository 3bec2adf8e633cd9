// The parts of the drop-ins that run on Windows too.
import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { mkdirSync, readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';

import * as h2a from 'hostrun/h2a';
import * as pi from 'hostrun/pi';
import * as sevro from 'hostrun/sevro';

import { needs } from '../support/needs.mjs';
import { scratch, until } from '../support/processes.mjs';
import { acting, collect, program, rollCall, RUNTIME, writeLauncher } from './support.mjs';

const CONTAINED = needs('a keeper or a job');

test("sevro's processes give their output, and an abort leaves nothing", CONTAINED, async (t) => {
  const [roll, controller] = [await rollCall(t), new AbortController()];
  const place = { cwd: scratch(t), env: {}, timeoutMs: 200_000 };
  const copying = { ...place, argv: acting(['copy'], ['exit', 2]).flat(), input: 'é' };
  assert.deepEqual(await sevro.runCodexProcess(copying), { code: 2, out: 'é' });

  const running = sevro.runClaudeProcess({ ...place, argv: roll.command().flat(), signal: controller.signal });
  await roll.present();
  controller.abort();
  await assert.rejects(running, { message: 'Claude run cancelled' });
  await roll.assertGone();
});

test('sevro reads a configuration and summarizes events', async (t) => {
  const root = scratch(t);
  assert.equal(await sevro.codexAgentConcurrency(root), null);
  mkdirSync(join(root, '.codex'));
  writeFileSync(join(root, '.codex', 'config.toml'), '[agents]\r\nmax_concurrent_threads_per_session = 3\r\n');
  assert.equal(await sevro.codexAgentConcurrency(await sevro.configurationRoot(root)), 3);
  const result = JSON.stringify({ type: 'result', subtype: 'success', is_error: false, result: 'done' });
  assert.equal(sevro.summarizeClaudeEvents(`${result}\r\n`, 0).finalMessage, 'done');
});

test("h2a's runner answers from a private home, and leaves neither that nor a process", CONTAINED, async (t) => {
  const [roll, folder] = [await rollCall(t), scratch(t)];
  const binaryPath = writeLauncher(
    folder,
    'claude',
    RUNTIME,
    program('claude'),
    ...roll.command('daemon-maker').flat(),
  );
  assert.equal(h2a.resolveClaudeBinaryFromPath({ PATH: folder }).toLowerCase(), binaryPath.toLowerCase());
  const sandboxRootDir = join(folder, 'root');
  const capabilities = { protocol: 'claude-code-stream-json-v1' };
  const [answer, end] = await collect(
    new h2a.OfficialClaudeCodeCliRunner({ binaryPath, capabilities, sandboxRootDir }).run({
      access: { accessToken: 'made-up', expiresAt: Date.now() + 7_200_000, scopes: [] },
      request: { modelId: 'model', messages: [{ role: 'user', content: [{ type: 'text', text: 'Hi' }] }] },
      signal: new AbortController().signal,
    }),
  );
  assert.deepEqual(end, { type: 'result', finishReason: 'stop' });
  assert.ok(answer.text.startsWith(sandboxRootDir), answer.text);
  assert.deepEqual([roll.seen(), await roll.alive(), readdirSync(sandboxRootDir)], [['daemon'], [], []]);
});

test("h2a's folder is gone when cleanClaudeRunSandbox returns", (t) => {
  const rootDir = scratch(t);
  const sandbox = h2a.createClaudeRunSandbox({ rootDir, access: { accessToken: 'made-up', expiresAt: 1, scopes: [] } });
  assert.deepEqual(readdirSync(rootDir), [sandbox.runId]);
  h2a.cleanClaudeRunSandbox(sandbox);
  assert.deepEqual(readdirSync(rootDir), []);
});

test("h2a's reapProcessTree ends a process and its living descendants", async (t) => {
  const roll = await rollCall(t);
  const child = spawn(...roll.command('child'), { stdio: 'ignore' });
  await roll.present(['child', 'daemon']);
  await h2a.reapProcessTree(child.pid);
  await roll.assertGone();
});

test("pi's worker is heard, and leaves nothing when it is stopped", CONTAINED, async (t) => {
  const [roll, events, adapter] = [await rollCall(t), [], new pi.ProcessWorkerAdapter()];
  const [command, args] = roll.command();
  const handle = await adapter.start({
    task: '',
    cwd: scratch(t),
    command,
    args,
    eventListener: (event) => void events.push(event),
  });
  await roll.present();
  await until(() => events.some(({ chunk }) => chunk?.text.includes('command is ready')));
  await adapter.stop(handle, 'the test is over');
  await roll.assertGone();
  const { running, exitReason, processGroupCleaned } = await adapter.getStatus(handle);
  assert.deepEqual([running, exitReason, processGroupCleaned], [false, 'stopped', true]);
});

test("pi's verifier gives a verdict, and shows its command none of the host's secrets", async (t) => {
  process.env.HR_SECRET = 'made-up';
  t.after(() => delete process.env.HR_SECRET);
  const [command, args] = acting(['env', '^(HR_SECRET|PATH)$']);
  const { ok, output } = await pi.verify(scratch(t), { command, args });
  assert.deepEqual([ok, JSON.parse(output).map(([, value]) => value)], [true, [process.env.PATH]]);
  const missing = await pi.verify(scratch(t), { command: 'no-such-command' });
  assert.deepEqual([missing.ok, missing.output], [false, 'spawn no-such-command ENOENT']);
});

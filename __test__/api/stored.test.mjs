// What a release stored opens whole in every later one. ../fixtures/stored says how each file was made.
import assert from 'node:assert/strict';
import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { cpSync, existsSync, mkdirSync, readdirSync, readFileSync, readlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { fileURLToPath } from 'node:url';

import { openAgent, runAgent, summarize, summarizeFile } from 'hostrun';
import { sweepOrphanSandboxes, verifyCredentialNotRewritten } from 'hostrun/h2a';

import { sandboxed, stageIsolated } from '../isolation/support.mjs';
import { turns } from '../support/agents.mjs';
import { needs } from '../support/needs.mjs';
import { assertGone, isAlive, scratch } from '../support/processes.mjs';

const STORED = fileURLToPath(new URL('../fixtures/stored/0.1.0', import.meta.url));
const CONVERSATIONS = { claude: 'aa31bf6b-9954-41e2-aac2-c275bf19733a', codex: '01a2c038-0888-7c50-adcb-91dae45b3834' };

const readJson = (path) => JSON.parse(readFileSync(path, 'utf8'));

/** `value`, without the fields that have been added since `old` was. */
function asOf(old, value) {
  if (old === null || value === null || typeof value !== 'object') return value;
  if (Array.isArray(value)) return value.map((item, index) => asOf(old[index] ?? null, item));
  return Object.fromEntries(Object.keys(old).map((key) => [key, asOf(old[key], value[key])]));
}

const RESUMES = {
  'a run': (options, prompt) => runAgent({ ...options, prompt }),
  'a session': (options, prompt) =>
    openAgent(options).then((session) => session.run(prompt).finally(() => session.close())),
};

for (const [agent, sessionId] of Object.entries(CONVERSATIONS)) {
  for (const [name, resume] of Object.entries(RESUMES)) {
    test(`${agent}: ${name} resumes the stateDir of 0.1.0`, sandboxed(agent), async (t) => {
      const stage = await stageIsolated(t, agent, [turns[agent].say('A new answer.')]);
      const stateDir = join(stage.root, 'state');
      cpSync(join(STORED, 'state'), stateDir, { recursive: true });
      const result = await resume({ ...stage.isolated({ stateDir }), resume: sessionId }, 'A new question.');
      assert.deepEqual([result.failure, result.sessionId, result.finalMessage], [null, sessionId, 'A new answer.']);
      assert.deepEqual([result.usage.inputTokens, result.usage.outputTokens], [200, 20]);
      assert.match(
        JSON.stringify(stage.modelRequests().at(-1)),
        /The stored question.*The stored answer.*A new question/,
      );
      stage.assertNothingLeft();
    });
  }

  test(`${agent}: a transcript of 0.1.0 has the summary that it had then`, async () => {
    const path = join(STORED, `transcripts/${agent}.jsonl`);
    const then = readJson(join(STORED, `transcripts/${agent}.summary.json`));
    assert.deepEqual(asOf(then, await summarizeFile(path)), then);
    assert.deepEqual(asOf(then, summarize(readFileSync(path))), then);
  });
}

const META = readJson(join(STORED, 'h2a/run_stored/run-meta.json'));
const LOCK = readJson(join(STORED, 'h2a/.sweep.lock'));
const startTime = (pid) => Number(readFileSync(`/proc/${pid}/stat`, 'latin1').split(') ').at(-1).split(' ')[19]);

/**
 * The stored root, as if `host` had written it here and now. Only values are replaced, so the names and the types of
 * the fields stay those of the release.
 */
function restoreRoot(t, host) {
  const root = join(scratch(t), 'root');
  cpSync(join(STORED, 'h2a'), root, { recursive: true });
  const cwd = join(root, 'run_stored/cwd');
  mkdirSync(cwd);
  const child = spawn('sleep', ['200'], { cwd, detached: true, stdio: 'ignore' });
  t.after(() => child.kill('SIGKILL'));
  const here = new Map([
    [META.pid, host.pid],
    [META.startTime, host.startTime],
    [META.bootId, readFileSync('/proc/sys/kernel/random/boot_id', 'utf8').trim()],
    [META.pidNamespace, /\d+/.exec(readlinkSync('/proc/self/ns/pid'))[0]],
    [META.childPid, child.pid],
    [META.childStartTime, startTime(child.pid)],
    [META.childCwd, cwd],
    [LOCK.machineId, existsSync('/etc/machine-id') ? readFileSync('/etc/machine-id', 'utf8').trim() : null],
  ]);
  const rewrite = (path, record) =>
    writeFileSync(
      join(root, path),
      JSON.stringify(record, (_, value) => (here.has(value) ? here.get(value) : value)),
    );
  rewrite('run_stored/run-meta.json', META);
  rewrite('.sweep.lock', LOCK);
  return { root, child };
}

const NOTHING = { swept: 0, retained: 0, skippedAlive: 0 };
const MINUTE = 60_000;

test('h2a: the sweep ends the child in a sandbox of 0.1.0 whose host is dead', needs('Linux'), async (t) => {
  const { root, child } = restoreRoot(t, { pid: spawnSync('true').pid, startTime: 1 });
  const exited = once(child, 'exit');
  assert.deepEqual(await sweepOrphanSandboxes(root, { now: META.createdAt + MINUTE }), { ...NOTHING, retained: 1 });
  assert.ok(isAlive(child.pid));
  assert.deepEqual(await sweepOrphanSandboxes(root, { now: META.createdAt + 6 * MINUTE }), { ...NOTHING, swept: 1 });
  assert.deepEqual([await exited, readdirSync(root)], [[null, 'SIGKILL'], []]);
  assertGone(child.pid);
});

test('h2a: the sweep respects the lock and the sandbox of a living host of 0.1.0', needs('Linux'), async (t) => {
  const { root, child } = restoreRoot(t, { pid: process.pid, startTime: startTime(process.pid) });
  assert.deepEqual(await sweepOrphanSandboxes(root, { now: LOCK.acquiredAt + MINUTE }), NOTHING);
  const lockIsStale = { now: LOCK.acquiredAt + 60 * MINUTE };
  assert.deepEqual(await sweepOrphanSandboxes(root, lockIsStale), { ...NOTHING, skippedAlive: 1 });
  child.kill('SIGTERM');
  assert.deepEqual(await once(child, 'exit'), [null, 'SIGTERM']);
  assertGone(child.pid);
});

test('h2a: the credential in a sandbox of 0.1.0 is recognized', () => {
  const sandbox = { credentialPath: join(STORED, 'h2a/run_stored/config/.credentials.json') };
  const access = { accessToken: 'made-up-token', expiresAt: 1_900_000_000_000, scopes: ['user:inference'] };
  assert.equal(verifyCredentialNotRewritten(sandbox, access), true);
  assert.equal(verifyCredentialNotRewritten(sandbox, { ...access, accessToken: 'another' }), false);
});

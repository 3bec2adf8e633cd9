import assert from 'node:assert/strict';
import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import {
  existsSync,
  mkdirSync,
  readFileSync,
  readdirSync,
  renameSync,
  statSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';

import {
  buildIsolatedEnvironment,
  checkTokenTtlAdmission,
  cleanClaudeRunSandbox,
  createClaudeRunSandbox,
  reapProcessTree,
  recordChildPidInSandbox,
  sweepOrphanSandboxes,
  verifyCredentialNotRewritten,
} from 'hostrun/h2a';

import { isAlive, scratch, until } from '../support/processes.mjs';
import { startHost } from '../support/sandboxes.mjs';
import { access } from './support.mjs';

const readJson = (path) => JSON.parse(readFileSync(path, 'utf8'));
const NOTHING = { swept: 0, retained: 0, skippedAlive: 0 };

/** Starts a shell in a session of its own, and waits for the pids that it prints. */
async function startTree(t, script, cwd) {
  const child = spawn('sh', ['-c', script], { cwd, detached: true, stdio: ['ignore', 'pipe', 'inherit'] });
  const [line] = await once(child.stdout, 'data');
  const pids = [child.pid, ...(String(line).match(/\d+/g) ?? []).map(Number)];
  t.after(() => child.kill('SIGKILL'));
  return pids;
}

/** A sandbox as an old host that has died would have left it, with `changes` to its metadata. */
async function orphan(t, root, name, changes = {}, { withChild = true } = {}) {
  const sandbox = createClaudeRunSandbox({ access, rootDir: root, runId: name });
  t.after(() => cleanClaudeRunSandbox(sandbox));
  const [pid] = withChild ? await startTree(t, 'echo; exec sleep 200', sandbox.cwdDir) : [];
  if (pid) recordChildPidInSandbox(sandbox, pid);
  const path = join(sandbox.runDir, 'run-meta.json');
  // The pid is the host's, but with another start time it stands for an earlier process.
  writeFileSync(path, JSON.stringify({ ...readJson(path), startTime: 0, createdAt: 1, ...changes }));
  return { pid, runDir: sandbox.runDir };
}

test('a sandbox is private, has its files, and can be cleaned twice', (t) => {
  const rootDir = join(scratch(t), 'root');
  mkdirSync(rootDir, { mode: 0o755 });
  const sandbox = createClaudeRunSandbox({ access: { ...access, refreshToken: 'never' }, rootDir, runId: 'run_1' });

  const mode = (path) => `${path} ${(statSync(join(rootDir, path)).mode & 0o777).toString(8)}`;
  const folders = ['.', 'run_1', 'run_1/config', 'run_1/cwd', 'run_1/home', 'run_1/tmp'];
  const files = ['config/.credentials.json', 'config/mcp-config.json', 'config/settings.json', 'run-meta.json'];
  assert.deepEqual(
    ['.', ...readdirSync(rootDir, { recursive: true })].map(mode).toSorted(),
    [...folders.map((path) => `${path} 700`), ...files.map((path) => `run_1/${path} 600`)].toSorted(),
  );
  assert.deepEqual([sandbox.credentialPath, sandbox.mcpConfigPath, sandbox.settingsPath].map(readJson), [
    { claudeAiOauth: access },
    { mcpServers: {} },
    {},
  ]);
  assert.deepEqual(
    buildIsolatedEnvironment(sandbox, { LANG: 'de_DE.UTF-8', KEY: 'no' }, { binaryPath: '/opt/x/claude' }),
    {
      PATH: '/opt/x:/usr/local/bin:/usr/bin:/bin',
      LANG: 'de_DE.UTF-8',
      LC_ALL: 'C.UTF-8',
      HOME: sandbox.homeDir,
      TMPDIR: sandbox.tmpDir,
      XDG_CONFIG_HOME: sandbox.configDir,
      CLAUDE_CONFIG_DIR: sandbox.configDir,
    },
  );

  assert.throws(() => createClaudeRunSandbox({ access, rootDir, runId: 'run_1' }));
  assert.throws(() => createClaudeRunSandbox({ access, rootDir, runId: '../out' }), /runId/);
  assert.ok(existsSync(sandbox.credentialPath));
  cleanClaudeRunSandbox(sandbox);
  cleanClaudeRunSandbox(sandbox);
  assert.deepEqual(readdirSync(rootDir), []);
});

test('by default a sandbox is in the runtime directory, and goes when its host exits', async (t) => {
  const runtime = scratch(t);
  const code = `console.log(hostrun.createClaudeRunSandbox({ access: ${JSON.stringify(access)} }).runDir)`;
  const { host } = startHost(t, 'hostrun/h2a', code, { XDG_RUNTIME_DIR: runtime });
  const runDir = String((await once(host.stdout, 'data'))[0]).trim();
  assert.match(runDir.replace(runtime, ''), /^\/h2a-claude-runtime\/run_[0-9a-f]{32}$/);
  await until(() => host.exitCode === 0 && !existsSync(runDir));
});

test('a credential may be reformatted, but not replaced, extended or linked', (t) => {
  const sandbox = createClaudeRunSandbox({ access, rootDir: scratch(t) });
  const { credentialPath } = sandbox;
  const intactWith = (changes) => {
    writeFileSync(credentialPath, JSON.stringify({ claudeAiOauth: { ...access, ...changes }, other: 1 }, null, 2));
    return verifyCredentialNotRewritten(sandbox, access);
  };
  for (const changes of [{ accessToken: 'x' }, { expiresAt: 1 }, { refreshToken: null }, { refresh_token: 'x' }]) {
    assert.equal(intactWith(changes), false, JSON.stringify(changes));
  }
  assert.equal(intactWith({ scopes: [] }), true);
  renameSync(credentialPath, `${credentialPath}.moved`);
  symlinkSync(`${credentialPath}.moved`, credentialPath);
  assert.equal(verifyCredentialNotRewritten(sandbox, access), false);
  cleanClaudeRunSandbox(sandbox);
});

test('a token is admitted from a minute to a day before its expiry', () => {
  const reasons = [NaN, Infinity, 0, 999, 60_999, 61_000, 86_401_000, 86_401_001].map((expiresAt) => {
    const { admitted, reason } = checkTokenTtlAdmission(expiresAt, 1000);
    return admitted || reason;
  });
  const [invalid, short] = ['invalid_token_expiry', 'insufficient_remaining_ttl'];
  assert.deepEqual(reasons, [invalid, invalid, invalid, short, short, true, true, 'excessive_remaining_ttl']);
});

test('reapProcessTree ends descendants in other sessions, and group members that outlive the leader', async (t) => {
  const pids = await startTree(
    t,
    `setsid sleep 200 & away=$!; sh -c "trap '' TERM; echo $away \\$$; exec sleep 200" & wait`,
  );
  assert.equal(pids.filter(isAlive).length, 3);
  await reapProcessTree(pids[0], 'SIGTERM', 50);
  assert.deepEqual(pids.filter(isAlive), []);
});

test('reapProcessTree ignores what is no pid of a child', async (t) => {
  const [pid] = await startTree(t, 'echo; exec sleep 200');
  for (const value of [pid + 0.5, String(pid), 2 ** 32 + pid]) await reapProcessTree(value, 'SIGKILL', 0);
  assert.ok(isAlive(pid));

  const { host } = startHost(t, 'hostrun/h2a', `await hostrun.reapProcessTree(process.pid, 'SIGKILL', 0)`);
  assert.deepEqual(await once(host, 'exit'), [0, null]);
});

test('the sweep removes what dead hosts left, and ends a child that it can prove', async (t) => {
  const root = scratch(t);
  const proven = await orphan(t, root, 'proven');
  await orphan(t, root, 'ended', { pid: spawnSync('true').pid }, { withChild: false });
  await orphan(t, root, 'young', { createdAt: Date.now() }, { withChild: false });
  await orphan(t, root, 'unreadable', { pid: 'x' }, { withChild: false });
  await orphan(t, root, 'alive', { startTime: null }, { withChild: false });
  await orphan(t, root, 'elsewhere', { pidNamespace: '1' }, { withChild: false });
  mkdirSync(join(root, '.hidden'));

  assert.deepEqual(await sweepOrphanSandboxes(root), { swept: 2, retained: 2, skippedAlive: 2 });
  assert.deepEqual(readdirSync(root).toSorted(), ['.hidden', 'alive', 'elsewhere', 'unreadable', 'young']);
  assert.equal(isAlive(proven.pid), false);
});

const UNPROVEN = [
  ['boot_id_mismatch_or_unrecorded', { childBootId: 'other' }, 'swept'],
  ['pid_namespace_mismatch_or_unrecorded', { childPidNamespace: '1' }, 'retained'],
  ['child_start_time_unrecorded', { childStartTime: null }, 'retained'],
  ['child_start_time_mismatched', { childStartTime: 1 }, 'swept'],
];

for (const [reason, changes, outcome] of UNPROVEN) {
  test(`the sweep spares a child with ${reason}`, async (t) => {
    const root = scratch(t);
    const { pid, runDir } = await orphan(t, root, 'run', changes);
    const reports = [];
    const result = await sweepOrphanSandboxes(root, { onUnprovenChild: (report) => reports.push(report) });
    assert.deepEqual(result, { ...NOTHING, [outcome]: 1, skippedUnprovenChild: 1 });
    assert.deepEqual(reports, [{ runDir, childPid: pid, reason }]);
    assert.deepEqual([isAlive(pid), existsSync(runDir)], [true, outcome === 'retained']);
  });
}

test('the sweep spares a recorded child that works elsewhere', async (t) => {
  const root = scratch(t);
  const { pid, runDir } = await orphan(t, root, 'run');
  mkdirSync(join(root, '.moved'));
  renameSync(join(runDir, 'cwd'), join(root, '.moved/cwd'));
  const reasons = [];
  await sweepOrphanSandboxes(root, { onUnprovenChild: ({ reason }) => reasons.push(reason) });
  assert.deepEqual([reasons, isAlive(pid)], [['child_cwd_mismatched'], true]);
});

test('a living lock holds the sweep off, and a stale, orphaned or broken one does not', async (t) => {
  const root = scratch(t);
  const lock = join(root, '.sweep.lock');
  mkdirSync(join(root, 'unknown'));
  const held = { pid: process.pid, acquiredAt: 1000, token: 'theirs' };

  writeFileSync(lock, JSON.stringify(held));
  assert.deepEqual(await sweepOrphanSandboxes(root, { now: 3000, maxAgeMs: 1000 }), NOTHING);
  assert.deepEqual(readJson(lock), held);

  for (const text of [{ ...held, acquiredAt: 999 }, { ...held, startTime: 0 }, {}]
    .map((fields) => JSON.stringify(fields))
    .concat('', '{"pid')) {
    writeFileSync(lock, text);
    assert.deepEqual(
      await sweepOrphanSandboxes(root, { now: () => 3000, maxAgeMs: 1000 }),
      { ...NOTHING, retained: 1 },
      text,
    );
    assert.equal(existsSync(lock), false);
  }
});

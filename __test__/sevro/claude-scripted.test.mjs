// Claude's own refusals, folders and turns, with a script for a CLI.
import assert from 'node:assert/strict';
import { cpSync, mkdirSync, readlinkSync, rmSync, statSync, symlinkSync } from 'node:fs';
import { test } from 'node:test';

import { FAKE_KEYS } from '../support/agents.mjs';
import { needs } from '../support/needs.mjs';
import {
  artifactText,
  CLAUDE_RESULT,
  jsonl,
  MIB,
  observation,
  refuses,
  scriptedHost,
  setEnvironment,
  writeFiles,
  writePlugin,
  writeRepositorySkill,
} from './support.mjs';

const MANIFEST = '.claude-plugin/plugin.json';

test('the host says what it can do', (t) => {
  const { create } = scriptedHost(t, 'claude');
  const { run: _, ...host } = create({ projectSettings: true });
  assert.deepEqual(host, {
    id: 'sevro.host.claude',
    model: 'model',
    effort: 'low',
    hostCapabilities: [
      'sevro.claude.plugin-dirs',
      'sevro.claude.explicit-invocation',
      'sevro.claude.repository-invocation',
      'sevro.claude.tool-calls',
      'sevro.host.native-controls',
      'sevro.claude.nested-skills',
      'sevro.host.continuation',
      'sevro.claude.continuation',
    ],
  });
  assert.deepEqual(create().hostCapabilities, host.hostCapabilities.toSpliced(2, 1));
});

test('plugin directories must be declared once, whole, apart and inside the workspace', async (t) => {
  const { run, at, workspace } = scriptedHost(t, 'claude');
  const files = writePlugin('claude', workspace).claudePluginDirs.artifactPaths;
  writeFiles(workspace, { [`plugin/inner/${MANIFEST}`]: {}, [`hollow/${MANIFEST}/file`]: '', 'loose.md': '' });
  cpSync(at('workspace/plugin'), at('outside'), { recursive: true });
  symlinkSync(at('outside'), at('workspace/escape'));
  symlinkSync('plugin', at('workspace/alias'));
  symlinkSync(at('login.json'), at('workspace/plugin/link'));

  for (const [artifactRoots, morePaths, message] of [
    [['plugin', 'plugin'], [], 'Claude plugin declaration contains duplicates'],
    [['plugin'], [files[0]], 'Claude plugin declaration contains duplicates'],
    [['hollow'], [], 'Claude plugin manifest is undeclared'],
    [['hollow'], [`hollow/${MANIFEST}`], 'Claude plugin manifest is missing'],
    [['escape'], [`escape/${MANIFEST}`], 'Claude plugin directory escapes workspace'],
    [['plugin', 'alias'], [`alias/${MANIFEST}`], 'Claude plugin directories overlap'],
    [['plugin', 'plugin/inner'], [`plugin/inner/${MANIFEST}`], 'Claude plugin directories overlap'],
    [['plugin'], ['loose.md'], 'Claude plugin artifact is outside a declared directory'],
    [['plugin'], ['plugin/link'], 'Claude plugin artifact escapes workspace'],
    [['plugin'], ['plugin/../loose.md'], 'invalid fixture path: plugin/../loose.md'],
    ...['../outside', '/etc', '', '.', 'a//b', 'a/', 'a\\b', 'c:a'].map((path) => [
      [path],
      [],
      `invalid fixture path: ${path}`,
    ]),
  ]) {
    await refuses(run({ claudePluginDirs: { artifactRoots, artifactPaths: [...files, ...morePaths] } }), message);
  }
});

test('an invoked plugin skill must be named once, and be in its plugin', async (t) => {
  const { run, workspace } = scriptedHost(t, 'claude');
  const request = writePlugin('claude', workspace);
  const invoke = (pluginName, skillName, token = `/${pluginName}:${skillName}`, prompt = token) =>
    run({ ...request, prompt, explicitSkillInvocation: { pluginName, skillName, token } });

  for (const words of [
    ['demo', 'greet', '/greet'],
    ['demo', 'greet', '/demo:greet', 'no token'],
    ['demo', 'greet', '/demo:greet', '/demo:greet /demo:greet'],
    ['Demo', 'greet'],
    ['demo', '../greet'],
  ]) {
    await refuses(invoke(...words), 'invalid Claude explicit skill invocation');
  }
  await refuses(invoke('demo', 'other'), 'invoked Claude skill is absent from the package');
  await refuses(invoke('other', 'greet'), 'invoked Claude skill is absent from the package');
  writeFiles(workspace, { [`plugin/${MANIFEST}`]: '{' });
  await refuses(run(request), 'invalid Claude plugin manifest');
});

test('a repository skill needs project settings, and its token at the start of the prompt', async (t) => {
  const { run, workspace } = scriptedHost(t, 'claude');
  const request = writeRepositorySkill('claude', workspace);
  await refuses(run(request), 'Claude repository invocation requires project setting sources');
  const named = (skillName, token) => ({
    prompt: token,
    explicitSkillInvocation: { scope: 'repository', skillName, token },
  });
  for (const change of [
    ...['Use /greet', '/greeting', '/greet /greet', ''].map((prompt) => ({ prompt })),
    named('..', '/..'),
    named('greet', '/other'),
  ]) {
    await refuses(
      run({ ...request, ...change }, { projectSettings: true }),
      'invalid Claude repository skill invocation',
    );
  }
});

test('the state, the toolchain and the UV cache must lie outside the protected roots', async (t) => {
  const { run, at } = scriptedHost(t, 'claude');
  symlinkSync(at('project'), at('link'));
  await refuses(run({}, { additionalProtectedRoots: [at('tmp')] }), 'Claude private state overlaps a protected root');
  for (const path of [at('link'), at('login.json'), at('absent')]) {
    await refuses(run({}, { toolchainBinDir: path }), 'Claude toolchain directory is unavailable or protected');
    await refuses(run({}, { uvCacheDir: path }), 'Claude UV cache is unavailable or protected');
  }
});

test('Linux has no keychain to fall back on, and needs the programs of the sandbox', needs('Linux'), async (t) => {
  const { run, at } = scriptedHost(t, 'claude');
  await refuses(run({}, { credentialFile: undefined }), 'Claude credential is unreadable or unavailable');
  rmSync(at('bin/socat'));
  process.env.PATH = at('bin');
  await refuses(run(), /needs bubblewrap and socat, and PATH has no socat/);
});

test("the CLI gets the fixture, toolchain and UV folders, and none of the host's variables", async (t) => {
  const script = 'env >"$ROOT/env"; ls -ld "$CLAUDE_CONFIG_DIR" "$CLAUDE_CONFIG_DIR/.credentials.json" >"$ROOT/modes"';
  const { run, at, read, homes } = scriptedHost(t, 'claude', script);
  setEnvironment(t, { ANTHROPIC_API_KEY: 'made-up' });
  writeFiles(at(), { 'uv/archive/wheel': 'cached' });
  symlinkSync('archive', at('uv/link'));
  mkdirSync(at('tools'));
  const [fixtureBinDir, runtime] = [at('workspace/.git/fixture-bin'), at('workspace/.git/sevro-runtime')];
  const start = () => run({ fixtureBinDir }, { toolchainBinDir: at('tools'), uvCacheDir: at('uv') });
  await start();
  await start();

  const lines = read('env').trim().split('\n');
  const [secret, open] = homes().slice(-2);
  assert.deepEqual(lines.filter((line) => !/^(PWD|SHLVL|_)=/.test(line)).toSorted(), [
    `CLAUDE_CODE_TMPDIR=${open}/tmp`,
    `CLAUDE_CONFIG_DIR=${secret}/config`,
    `HOME=${runtime}/host-home`,
    'LANG=C.UTF-8',
    'NO_COLOR=1',
    `PATH=${fixtureBinDir}:${at('tools')}:${process.env.PATH}`,
    'PYTHONDONTWRITEBYTECODE=1',
    `TMPDIR=${open}/tmp`,
    `UV_CACHE_DIR=${runtime}/uv-cache`,
    'UV_OFFLINE=1',
    `UV_PROJECT_ENVIRONMENT=${runtime}/project-environment`,
  ]);
  assert.match(read('modes'), /^drwx------.*\n-rw-------/);
  assert.equal(read('workspace/.git/sevro-runtime/uv-cache/link/wheel'), 'cached');
  assert.equal(readlinkSync(`${runtime}/uv-cache/link`), 'archive');
  assert.ok(statSync(`${runtime}/host-home`).isDirectory());
});

test('a CLI that fails gives a failed result with its stderr, and without the credential', async (t) => {
  const { run } = scriptedHost(t, 'claude', `echo 'refused ${FAKE_KEYS.claude}' >&2; exit 1`);
  const result = await run({ followUpPrompt: 'More.' });
  assert.deepEqual([result.complete, result.executionFailed, result.finalMessage], [false, true, null]);
  assert.deepEqual(
    result.artifacts.map(({ id }) => id),
    ['sevro.claude.events', 'sevro.claude.stderr'],
  );
  assert.equal(artifactText(result, 'sevro.claude.stderr'), 'refused [redacted]\n');
  assert.deepEqual(
    result.observations.map(({ completeness }) => completeness),
    ['partial', 'partial', 'partial'],
  );
});

/** Answers in the session that it is given, in the turns whose flag matches `flags`. */
const inSession = (flags) =>
  `for word; do case $last in ${flags}) sed "s/session-1/$word/" "$ROOT/stream"; exit;; esac; last=$word; done`;

for (const [turn, flags, continuation] of [
  ['first turn', '--resume', undefined],
  ['follow-up', '--session-id', 'partial'],
]) {
  test(`a ${turn} that answers in another session fails the run, and leaves its figures unknown`, async (t) => {
    const result = await scriptedHost(t, 'claude', inSession(flags)).run({ followUpPrompt: 'More.' });
    const { complete, inputTokens, outputTokens, costUsd, usageComplete } = result;
    assert.deepEqual([complete, inputTokens, outputTokens, costUsd, usageComplete], [false, null, null, null, false]);
    assert.equal(observation(result, 'continuation')?.completeness, continuation);
  });
}

test('a first turn with two results is followed up, and a changed or unmeasurable workspace is reported', async (t) => {
  const { run, at } = scriptedHost(t, 'claude', `eval "$(cat)"; ${inSession('--resume|--session-id')}`);
  writeFiles(at(), { stream: jsonl(CLAUDE_RESULT, CLAUDE_RESULT) });
  for (const [prompt, expected] of [
    ['mkdir -p .git .claude/.cc-writes; touch .git/index', ['complete', true]],
    ['touch new', ['complete', false]],
    ['chmod +x new', ['complete', false]],
    ['mkfifo fifo', ['partial', null]],
  ]) {
    const result = await run({ prompt, followUpPrompt: 'true' });
    const { completeness, data } = observation(result, 'continuation');
    assert.deepEqual([completeness, data.preFollowUpWorktreeUnchanged], expected, prompt);
    assert.deepEqual([result.complete, result.inputTokens, result.costUsd], [true, 12, 0.5]);
  }
});

test('two turns share the limits of one', async (t) => {
  const { run, at } = scriptedHost(t, 'claude', `eval "$(cat)"; ${inSession('--resume|--session-id')}`);
  writeFiles(at(), { large: jsonl({ type: 'padding', text: 'x'.repeat(5 * MIB) }) });
  for (const prompt of ['cat ../large', 'head -c 40000 ../large >&2']) {
    await refuses(run({ prompt, followUpPrompt: prompt }), 'Claude combined process output exceeds its limit');
  }
});

// Codex's own refusals and turns, with a script for a CLI.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { mkdirSync, renameSync, rmSync, symlinkSync } from 'node:fs';
import { test } from 'node:test';

import { CodexEventError } from 'hostrun/sevro';

import { FAKE_KEYS } from '../support/agents.mjs';
import {
  CODEX_END,
  CODEX_START,
  jsonl,
  MIB,
  refuses,
  scriptedHost,
  writeFiles,
  writePlugin,
  writeRepositorySkill,
} from './support.mjs';

/** The script does what the file `behaviour` says. */
function codex(t) {
  const scene = scriptedHost(t, 'codex', '. "$ROOT/behaviour"');
  const behave = (behaviour) => writeFiles(scene.at(), { behaviour });
  behave('');
  return { ...scene, behave };
}

test('the host says what it can do', (t) => {
  const { create } = codex(t);
  const { run: _, ...host } = create({ agentConcurrencyLimit: 3 });
  assert.deepEqual(host, {
    id: 'sevro.host.codex',
    model: 'model',
    effort: 'low',
    configuration: { 'sevro.codex.agent-concurrency-limit': 3 },
    hostCapabilities: [
      'sevro.host.continuation',
      'sevro.codex.plugin-marketplace',
      'sevro.codex.explicit-invocation',
      'sevro.codex.repository-invocation',
      'sevro.codex.native-calls',
      'sevro.host.native-controls',
      'sevro.codex.initial-skill-reads',
      'sevro.codex.follow-up-skill-reads',
    ],
  });
  assert.deepEqual(create().configuration, { 'sevro.codex.agent-concurrency-limit': null });
});

test('an invoked skill must be named once across both prompts, by its own token', async (t) => {
  const { run, workspace } = codex(t);
  const [plugin, repository] = [writePlugin('codex', workspace), writeRepositorySkill('codex', workspace)];
  const renamed = (request, change) => ({
    ...request,
    prompt: change.token,
    explicitSkillInvocation: { ...request.explicitSkillInvocation, ...change },
  });
  for (const request of [
    { ...repository, prompt: 'No token.' },
    { ...repository, followUpPrompt: '$greet again' },
    { ...plugin, codexMarketplace: undefined },
    ...['.', '..', 'a/b'].map((skillName) => renamed(repository, { skillName, token: `$${skillName}` })),
    renamed(repository, { token: '/greet' }),
    renamed(plugin, { token: '$greet' }),
    renamed(plugin, { pluginName: 'other', token: '$other:greet' }),
  ]) {
    await refuses(run(request), 'invalid Codex explicit skill invocation');
  }
  assert.equal((await run({ ...repository, prompt: 'Wait.', followUpPrompt: '$greet' })).complete, true);
});

test("a fixture's own .codex is refused, and an empty one is not", async (t) => {
  const { run, at } = codex(t);
  const folder = at('workspace/.codex');
  mkdirSync(folder);
  assert.equal((await run()).complete, true);
  writeFiles(folder, { 'config.toml': '' });
  await refuses(run(), 'fixture Codex configuration is unsupported');
  rmSync(folder, { recursive: true });
  symlinkSync(at('results'), folder);
  await refuses(run(), 'fixture Codex configuration is unsupported');
});

test('a marketplace declaration must be well formed', async (t) => {
  const { run, workspace } = codex(t);
  const { codexMarketplace: valid } = writePlugin('codex', workspace);
  const declare = (change) => run({ codexMarketplace: { ...valid, ...change } });
  const [file] = valid.artifactPaths;
  for (const change of [
    { marketplaceName: '--help' },
    ...[[], ['Demo'], ['demo', 'demo']].map((pluginNames) => ({ pluginNames })),
    ...[[], [file, file], ['marketing/file']].map((artifactPaths) => ({ artifactPaths })),
  ]) {
    await refuses(declare(change), 'invalid Codex marketplace declaration');
  }
  await refuses(declare({ artifactPaths: ['market/../x'] }), 'invalid fixture path: market/../x');
  await refuses(declare({ artifactRoot: '..', artifactPaths: ['../x'] }), 'invalid fixture path: ../x');
});

test("a marketplace's manifest must list the declared plugins, as folders of its own", async (t) => {
  const { run, at, workspace } = codex(t);
  const request = writePlugin('codex', workspace);
  symlinkSync(at('project'), at('workspace/market/escape'));
  const listing = (...plugins) => ({ name: 'local', plugins });
  const notLocal = 'Codex marketplace plugin is not a declared local source';
  for (const [manifest, message] of [
    ['{', 'Codex marketplace manifest is unreadable'],
    ['null', 'invalid Codex marketplace manifest'],
    [{ name: 'other', plugins: [{}] }, 'Codex marketplace manifest does not match declaration'],
    [listing(), 'Codex marketplace manifest does not match declaration'],
    [listing('demo'), 'invalid Codex marketplace plugin'],
    [listing({ name: 'other', source: './demo' }), notLocal],
    [listing({ name: 'demo', source: { source: 'git' } }), notLocal],
    [listing({ name: 'demo', source: '../demo' }), notLocal],
    [listing({ name: 'demo', source: './../demo' }), 'invalid fixture path: ../demo'],
    [listing({ name: 'demo', source: './escape' }), 'Codex marketplace plugin escapes its artifact root'],
  ]) {
    writeFiles(workspace, { 'market/.claude-plugin/marketplace.json': manifest });
    await refuses(run(request), message);
  }
});

test('a marketplace holds the declared files and nothing else, inside the workspace', async (t) => {
  const { run, at, workspace } = codex(t);
  const request = writePlugin('codex', workspace);
  const [market, extra] = [at('workspace/market'), at('workspace/market/demo/extra')];
  for (const [add, flaw] of [
    [() => symlinkSync(at('login.json'), extra), 'a symlink'],
    [() => execFileSync('mkfifo', [extra]), 'a special file'],
    [() => writeFiles(extra, { file: '' }), 'undeclared files'],
  ]) {
    add();
    await refuses(run(request), `Codex marketplace package contains ${flaw}`);
    rmSync(extra, { recursive: true });
  }
  rmSync(`${market}/demo/skills`, { recursive: true });
  await refuses(run(request), 'Codex marketplace package is missing declared files');

  for (const [index, target] of [at('moved-0'), workspace].entries()) {
    renameSync(market, at(`moved-${index}`));
    symlinkSync(target, market);
    await refuses(run(request), 'Codex marketplace escapes the workspace');
  }
});

test('a failed installation or a false receipt stops the run', async (t) => {
  const { run, behave, workspace } = codex(t);
  const request = writePlugin('codex', workspace);
  const receipt = (change) => {
    const fields = {
      name: 'demo',
      marketplaceName: 'local',
      installedPath: '$CODEX_HOME/plugins/cache/demo',
      ...change,
    };
    return `mkdir -p "$CODEX_HOME/plugins/cache/demo"; cat <<END\n${JSON.stringify(fields)}\nEND`;
  };
  const invalid = 'Codex plugin installation receipt is invalid';
  for (const [script, message] of [
    ['exit 1', 'Codex local marketplace installation failed'],
    ['[ "$2" = marketplace ]', 'Codex local plugin installation failed'],
    ['echo not json', invalid],
    ['echo null', invalid],
    [receipt({ name: 'other' }), invalid],
    [receipt({ marketplaceName: 'other' }), invalid],
    [receipt({ installedPath: '$CODEX_HOME/plugins/cache/..' }), invalid],
    [
      `ln -sfn "$ROOT" "$CODEX_HOME/plugins/cache/link"; ${receipt({ installedPath: '$CODEX_HOME/plugins/cache/link' })}`,
      invalid,
    ],
    [receipt(), 'invoked Codex skill is absent from the installation'],
  ]) {
    behave(`echo why >&2\n${script}\nexit`);
    await assert.rejects(run(request), { message, cause: 'why\n' });
  }
});

test('a sandbox that hides nothing, or cannot run the CLI, fails its preflight', async (t) => {
  const { run, behave } = codex(t);
  behave('shift 5; exec "$@"');
  await assert.rejects(run(), {
    message: 'Codex isolation preflight failed',
    cause: 'in the sandbox, the project is readable\n',
  });
  behave('[ "$7" = --version ] && echo why >&2 && exit 1');
  await assert.rejects(run(), { message: 'Codex executable preflight failed', cause: 'why\n' });
});

test('a turn that does not complete is an error, with stderr as its cause and without the credential', async (t) => {
  const { run, behave, at } = codex(t);
  const cause = 'refused [redacted]\n';
  const complain = `echo 'refused ${FAKE_KEYS.codex}' >&2`;
  behave(`${complain}; [ "$1" = exec ] && exit 1`);
  await assert.rejects(run(), CodexEventError);
  await assert.rejects(run(), { message: 'Codex event stream has no thread start', cause });

  const message = 'Codex follow-up turn did not complete in the original thread';
  for (const resume of ['sed s/thread-1/thread-2/', 'head -n 1']) {
    behave(`${complain}; [ "$2" = resume ] && exec ${resume} "$ROOT/stream"`);
    await assert.rejects(run({ followUpPrompt: 'More.' }), { message, cause });
  }
  writeFiles(at(), { stream: jsonl(CODEX_START, { type: 'turn.failed' }) });
  await assert.rejects(run(), { message: 'Codex turn did not complete', cause });
});

test('a turn without a message is not complete, and two turns share the limit of one', async (t) => {
  const { run, at } = codex(t);
  writeFiles(at(), { stream: jsonl(CODEX_START, { type: 'padding', text: 'x'.repeat(5 * MIB) }, CODEX_END) });
  const { complete, finalMessage } = await run();
  assert.deepEqual([complete, finalMessage], [false, null]);
  await refuses(run({ followUpPrompt: 'More.' }), 'Codex combined event stream exceeds the size limit');
});

test("a zsh profile puts the fixture's binaries first, whatever their path holds", async (t) => {
  const { run, behave, at, read } = codex(t);
  const workspace = at(`it's "$(here)"`);
  const fixtureBinDir = `${workspace}/.git/fixture-bin`;
  mkdirSync(fixtureBinDir, { recursive: true });
  behave('(PATH=/system; . "$ZDOTDIR/.zprofile"; printf %s "$PATH" >"$ROOT/path")');
  await run({ workspace, fixtureBinDir });
  assert.equal(read('path'), `${fixtureBinDir}:/system`);
});

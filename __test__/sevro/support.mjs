// Scratch projects for sevro's hosts, and shell scripts that stand in for a CLI where a test needs exact output.
import assert from 'node:assert/strict';
import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';

import { createClaudeHost, createCodexHost } from 'hostrun/sevro';

import { FAKE_KEYS, scratchRoot } from '../support/agents.mjs';

export const MIB = 1024 * 1024;
export const jsonl = (...frames) => frames.map((frame) => `${JSON.stringify(frame)}\n`).join('');
export const skillText = (name, body = `BODY_OF_${name}`) =>
  `---\nname: ${name}\ndescription: A test skill.\n---\n${body}\n`;
export const refuses = (promise, message) => assert.rejects(promise, { message });
export const artifactText = (result, id) =>
  Buffer.from(result.artifacts.find((item) => item.id === id).bytes).toString();
export const observation = (result, suffix) => result.observations.find(({ id }) => id.endsWith(`.${suffix}`));

/** Writes `{ 'relative/path': text or JSON value }`, and gives the relative paths. */
export function writeFiles(folder, files) {
  for (const [name, contents] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), typeof contents === 'string' ? contents : JSON.stringify(contents));
  }
  return Object.keys(files);
}

export function writeScript(path, body) {
  writeFileSync(path, `#!/bin/sh\n${body}\n`, { mode: 0o755 });
  return path;
}

/** The hosts read `process.env`. This gives them a made-up one until the test ends. */
export function setEnvironment(t, variables) {
  const assign = (values) => {
    for (const [name, value] of Object.entries(values)) {
      if (value === undefined) delete process.env[name];
      else process.env[name] = value;
    }
  };
  const before = Object.fromEntries(Object.keys(variables).map((name) => [name, process.env[name]]));
  assign(variables);
  t.after(() => assign(before));
}

/** Where `git` is, and the `node` that Codex's launcher needs. */
const TOOL_FOLDERS = process.env.PATH.split(':').filter((folder) =>
  ['git', 'node'].some((tool) => existsSync(join(folder, tool))),
);

/** A line for a script in `bin`. */
export const NOTE_HOMES =
  'printf "%s\\n" "${CLAUDE_CONFIG_DIR%/*}${CODEX_HOME%/*}" "${TMPDIR%/*}" >>"${0%/*}/../homes"';

/** A project, a workspace and a temporary folder under `root`, with the options that both hosts share. */
export function layOut(t, root = scratchRoot()) {
  const at = (...names) => join(root, ...names);
  for (const name of ['workspace', 'project', 'results', 'home', 'tmp', 'bin'])
    mkdirSync(at(name), { recursive: true });
  t.after(() => rmSync(root, { recursive: true, force: true }));
  setEnvironment(t, {
    PATH: [at('bin'), ...TOOL_FOLDERS, '/usr/bin', '/bin'].join(':'),
    LANG: 'C.UTF-8',
    HOME: at('home'),
    TMPDIR: at('tmp'),
    CODEX_HOME: undefined,
    CLAUDE_CONFIG_DIR: undefined,
  });
  writeFileSync(at('homes'), '');
  const homes = () => readFileSync(at('homes'), 'utf8').split('\n').filter(Boolean);
  return {
    at,
    workspace: at('workspace'),
    options: { effort: 'low', projectRoot: at('project'), resultsRoot: at('results'), additionalProtectedRoots: [] },
    /** The folders that the CLI was given, which `NOTE_HOMES` writes down. */
    homes,
    /** Runs a request, and proves that however it ended, its private folders are gone. */
    runOn: (host, request) =>
      host.run({ prompt: 'Go.', workspace: at('workspace'), condition: 'passive', ...request }).finally(() => {
        assert.deepEqual(
          [
            ...homes().filter((path) => existsSync(path)),
            ...readdirSync(at('tmp')).filter((name) => name.startsWith('hostrun-')),
          ],
          [],
        );
      }),
  };
}

export const CLAUDE_RESULT = {
  type: 'result',
  subtype: 'success',
  is_error: false,
  result: 'done',
  session_id: 'session-1',
  total_cost_usd: 0.5,
  usage: { input_tokens: 3, output_tokens: 2 },
};
export const CODEX_START = { type: 'thread.started', thread_id: 'thread-1' };
export const CODEX_ANSWER = { type: 'item.completed', item: { type: 'agent_message', text: 'done' } };
export const CODEX_END = { type: 'turn.completed', usage: { input_tokens: 3, output_tokens: 2 } };

/**
 * A host whose CLI is a shell script. It prints the file `stream`, and copies the folder `files` into its home.
 * `script` runs first, in the workspace, with `$ROOT` set; `$1` tells Codex's commands apart.
 */
export function scriptedHost(t, agent, script = '') {
  const scene = layOut(t);
  const { at } = scene;
  const home = agent === 'claude' ? '$CLAUDE_CONFIG_DIR' : '$CODEX_HOME';
  writeFiles(at(), {
    stream: agent === 'claude' ? jsonl(CLAUDE_RESULT) : jsonl(CODEX_START, CODEX_ANSWER, CODEX_END),
    'login.json': { token: FAKE_KEYS[agent] },
  });
  mkdirSync(at('files'));
  for (const name of ['bwrap', 'socat']) writeScript(at('bin', name), 'exit 1');
  const binary = writeScript(
    at('bin', agent),
    `${NOTE_HOMES}\nROOT='${at()}'\n${script}\n[ "$1" = sandbox ] && exit\ncp -R "$ROOT/files/." "${home}"\ncat "$ROOT/stream"`,
  );
  const login = { [agent === 'claude' ? 'credentialFile' : 'authFile']: at('login.json') };
  const options = { ...scene.options, binary, model: 'model', ...login };
  const create = (overrides) => (agent === 'claude' ? createClaudeHost : createCodexHost)({ ...options, ...overrides });
  return {
    ...scene,
    create,
    read: (name) => readFileSync(at(name), 'utf8'),
    run: (request, overrides) => scene.runOn(create(overrides), request),
  };
}

/** Writes a plugin `demo` with a skill `greet`, and gives the request fields that declare and invoke it. */
export function writePlugin(agent, workspace, skill = skillText('greet')) {
  const root = agent === 'claude' ? 'plugin' : 'market/demo';
  const files = {
    [`${root}/.claude-plugin/plugin.json`]: { name: 'demo', version: '1.0.0' },
    [`${root}/skills/greet/SKILL.md`]: skill,
  };
  const token = `${agent === 'claude' ? '/' : '$'}demo:greet`;
  const invocation = {
    prompt: `${token} the world`,
    explicitSkillInvocation: { pluginName: 'demo', skillName: 'greet', token },
  };
  if (agent === 'claude') {
    return { ...invocation, claudePluginDirs: { artifactRoots: [root], artifactPaths: writeFiles(workspace, files) } };
  }
  files['market/.claude-plugin/marketplace.json'] = { name: 'local', plugins: [{ name: 'demo', source: './demo' }] };
  const artifactPaths = writeFiles(workspace, files);
  return {
    ...invocation,
    codexMarketplace: { artifactRoot: 'market', marketplaceName: 'local', pluginNames: ['demo'], artifactPaths },
  };
}

/** Writes a repository skill `greet`, and gives the request fields that invoke it. */
export function writeRepositorySkill(agent, workspace, skill = skillText('greet')) {
  writeFiles(workspace, { [`${agent === 'claude' ? '.claude' : '.agents'}/skills/greet/SKILL.md`]: skill });
  const token = `${agent === 'claude' ? '/' : '$'}greet`;
  return { prompt: `${token} the world`, explicitSkillInvocation: { scope: 'repository', skillName: 'greet', token } };
}

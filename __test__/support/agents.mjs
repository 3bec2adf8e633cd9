// Points the real CLIs at the scripted APIs of lib/testing, with made-up keys, a private HOME and an environment built
// from scratch. Unlike `scriptedModel`, it takes each API's own responses, which lib/testing/apis describes.
//
//   const { shell, say } = turns[agent];
//   const stage = await stageAgent(agent, [shell('echo hi > note.txt'), say('done')]);
//   t.after(stage.close);
//   const result = await runAgent({ ...stage.options, access: 'full', prompt: 'Write the note.' });
import {
  accessSync,
  constants,
  existsSync,
  mkdirSync,
  mkdtempSync,
  realpathSync,
  rmSync,
  writeFileSync,
} from 'node:fs';
import { tmpdir } from 'node:os';
import { delimiter, dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';

import { codexSettings } from '../../dist/testing/agents/codex.js';
import { SETUPS } from '../../dist/testing/agents/index.js';
import * as openai from '../../dist/testing/apis/responses.js';
import { serve } from '../../dist/testing/server.js';
import { furnish } from '../../dist/testing/setup.js';

export const AGENTS = /** @type {const} */ (['claude', 'codex']);
export const ACP_AGENTS = /** @type {const} */ (['gemini', 'opencode', 'qwen', 'copilot']);

const eachAgent = (pick) => Object.fromEntries(Object.entries(SETUPS).map(([agent, it]) => [agent, pick(it, agent)]));

export const MODELS = eachAgent(({ model }) => model);

/** The made-up secret of each stage. */
export const FAKE_KEYS = eachAgent(({ key }) => key);

/** The file in the CLI's home that has the key. The others get theirs in a variable. */
const CREDENTIALS = { claude: '.credentials.json', codex: 'auth.json', opencode: 'opencode.json' };

const installed = (agent, path) =>
  fileURLToPath(new URL(`../${ACP_AGENTS.includes(agent) ? 'acp-' : ''}agents/node_modules/${path}`, import.meta.url));

/** The installed CLI. */
export const cliPath = (agent) => installed(agent, `.bin/${agent}${process.platform === 'win32' ? '.cmd' : ''}`);

const use = (name, input) => ({ tool_use: { name, input } });
const call = (name, args) => ({ call: { name, args } });

/** What a step of `scriptedModel` cannot say. */
const MORE_TURNS = {
  claude: {
    say: (text, input = 100, output = 10) => ({ text, usage: { input_tokens: input, output_tokens: output } }),
    read: (file_path) => use('Read', { file_path }),
    edit: (file_path, old_string, new_string) => use('Edit', { file_path, old_string, new_string }),
    httpError: (status) => ({ error: { status }, repeat: Infinity }),
  },
  codex: {
    say: (text, input = 100, output = 10) => [openai.text(text), openai.usage(input, output)],
    read: (path) => openai.shell(`cat '${path}'`),
    edit: (path, from, to) =>
      openai.applyPatch(`*** Begin Patch\n*** Update File: ${path}\n@@\n-${from}\n+${to}\n*** End Patch\n`),
    httpError: (status) => openai.httpError(status),
    stall: () => openai.stall(),
  },
  gemini: {
    read: (file_path) => call('read_file', { file_path }),
    edit: (file_path, old_string, new_string) =>
      call('replace', { file_path, old_string, new_string, instruction: 'Replace the text.' }),
  },
  opencode: {
    read: (filePath) => call('read', { filePath }),
    edit: (filePath, oldString, newString) => call('edit', { filePath, oldString, newString }),
  },
  qwen: {
    read: (file_path) => call('read_file', { file_path }),
    edit: (file_path, old_string, new_string) => call('edit', { file_path, old_string, new_string }),
  },
  copilot: {
    read: (path) => call('view', { path }),
    edit: (path, old_str, new_str) => call('edit', { path, old_str, new_str }),
  },
};

/**
 * One model response each, in the form that the agent's mock takes, so that one script can serve every agent.
 * A response costs 100 input and 10 output tokens, unless `say` is told otherwise.
 */
export const turns = eachAgent(({ responses }, agent) => ({
  say: (text, input = 100, output = 10) => ({ text, usage: { input, output } }),
  shell: responses.shell,
  write: (path, line) => responses.write(path, `${line}\n`),
  httpError: (status) => ({ ...responses.httpError(status), repeat: Infinity }),
  stall: () => ({ ...responses.stall(), repeat: Infinity }),
  ...MORE_TURNS[agent],
}));

/** What each CLI calls the tools behind `shell` and `write`. */
export const TOOLS = {
  claude: { shell: 'Bash', write: 'Write' },
  codex: { shell: 'command_execution', write: 'file_change' },
  gemini: { shell: 'run_shell_command', write: 'write_file' },
  opencode: { shell: 'bash', write: 'write' },
  qwen: { shell: 'run_shell_command', write: 'write_file' },
  copilot: { shell: 'bash', write: 'create' },
};

/** The agent's scripted API alone. Codex's `requests` leave out its attempts at a WebSocket and its lists of models. */
export async function startMock(agent, script) {
  const mock = await serve(SETUPS[agent].api, script, SETUPS[agent].aside);
  return agent === 'codex' ? { ...mock, requests: mock.modelRequests } : mock;
}

/**
 * Starts the agent's mock and lays out a scratch folder for its CLI.
 *
 * `script` is the mock's script. `options` has what a run needs: `agent`, `binary`, `model`, `cwd` and `env`.
 * Pass `{ root }` from `scratchRoot()` when the script has to name paths.
 */
export async function stageAgent(agent, script, { root = scratchRoot() } = {}) {
  const [workspace, home, tmp, bin] = ['workspace', 'home', 'tmp', 'bin'].map((name) => join(root, name));
  const cliHome = join(home, agent === 'opencode' ? '.config/opencode' : `.${agent}`);
  for (const folder of [workspace, cliHome, bin]) mkdirSync(folder, { recursive: true });
  const credentialFile = CREDENTIALS[agent] && join(cliHome, CREDENTIALS[agent]);

  const mock = await startMock(agent, script);
  const env = furnish(SETUPS[agent], mock, { PATH: searchPath(), HOME: home, TMPDIR: tmp });
  if (agent === 'copilot') Object.assign(env, sharedCopilotCache());

  return {
    options: { agent, binary: cliPath(agent), model: MODELS[agent], cwd: workspace, env },
    root,
    workspace,
    home,
    cliHome,
    credentialFile,
    mock,
    /** The bodies of the requests for a model response, so far. */
    modelRequests: () => mock.modelRequests.map(({ body }) => body),
    /** Writes a script that finds the mock by itself, for callers that give the CLI their own environment and home. */
    wrapper: () => writeWrapper(join(bin, agent), agent, mock),
    close: async () => {
      await mock.close();
      rmSync(root, { recursive: true, force: true });
    },
  };
}

/** A new scratch folder. A stage's workspace is its `workspace` child. */
export const scratchRoot = () => realpathSync(mkdtempSync(join(tmpdir(), 'hostrun-agent-')));

/** Codex's npm launcher needs `node`, also when the tests run on Bun. */
function searchPath() {
  const onPath = () => process.env.PATH?.split(delimiter).find((folder) => existsSync(join(folder, 'node')));
  const nodeFolder = process.versions.bun ? onPath() : dirname(process.execPath);
  return [...new Set([nodeFolder ?? '/usr/bin', '/usr/bin', '/bin'])].join(delimiter);
}

/** Copilot would unpack 235 MB into each new home. A user who may not write to the checkout still has it do so. */
function sharedCopilotCache() {
  const cache = installed('copilot', 'cache');
  try {
    mkdirSync(cache, { recursive: true });
    accessSync(cache, constants.W_OK);
    return { COPILOT_PKG_CACHE_HOME: cache };
  } catch {
    return {};
  }
}

function writeWrapper(path, agent, mock) {
  const quote = (word) => `'${word.replaceAll("'", String.raw`'\''`)}'`;
  const variables = Object.entries(SETUPS[agent].variables(mock));
  const settings = agent === 'codex' ? codexSettings(mock).flatMap((setting) => ['-c', setting]) : [];
  const lines = [
    '#!/bin/sh',
    `export PATH="\${PATH:+$PATH:}"${quote(searchPath())}`,
    ...variables.map(([name, value]) => `export ${name}=${quote(value)}`),
    `exec ${[cliPath(agent), ...settings].map(quote).join(' ')} "$@"`,
  ];
  writeFileSync(path, `${lines.join('\n')}\n`, { mode: 0o755 });
  return path;
}

/** The agents that `npm test -- --agents` has named. */
export const CHOSEN_AGENTS = process.env.HOSTRUN_TEST_AGENTS?.split(',') ?? AGENTS;

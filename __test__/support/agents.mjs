// Points the real Claude Code and Codex CLIs at the scripted APIs of ../mocks, with made-up keys, a private HOME
// and an environment built from scratch.
//
//   const { shell, say } = turns[agent];
//   const stage = await stageAgent(agent, [shell('echo hi > note.txt'), say('done')]);
//   t.after(stage.close);
//   const result = await runAgent({ ...stage.options, access: 'full', prompt: 'Write the note.' });
import { existsSync, mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { delimiter, dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';

import { startMock } from '../mocks/anthropic.mjs';
import * as openai from '../mocks/openai.mjs';

export const AGENTS = /** @type {const} */ (['claude', 'codex']);
export const MODELS = { claude: 'claude-sonnet-4-6', codex: 'gpt-5.5' };

/** The made-up secret in each stage's credential file. */
export const FAKE_KEYS = { claude: 'sk-ant-oat01-made-up-for-tests', codex: 'sk-made-up-for-tests' };

const CREDENTIALS = {
  claude: ['.credentials.json', { claudeAiOauth: { accessToken: FAKE_KEYS.claude, scopes: ['user:inference'] } }],
  codex: ['auth.json', { auth_mode: 'apikey', OPENAI_API_KEY: FAKE_KEYS.codex }],
};

/** The installed CLI. */
export const cliPath = (agent) => fileURLToPath(new URL(`../agents/node_modules/.bin/${agent}`, import.meta.url));

/**
 * One model response each, in the form that the agent's mock takes, so that one script can serve both agents.
 * A response costs 100 input and 10 output tokens, unless `say` is told otherwise.
 */
export const turns = {
  claude: {
    say: (text, input = 100, output = 10) => ({ text, usage: { input_tokens: input, output_tokens: output } }),
    shell: (command, extra = {}) => ({ tool_use: { name: 'Bash', input: { command, ...extra } } }),
    write: (path, line) => ({ tool_use: { name: 'Write', input: { file_path: path, content: `${line}\n` } } }),
    read: (path) => ({ tool_use: { name: 'Read', input: { file_path: path } } }),
    edit: (path, from, to) => ({
      tool_use: { name: 'Edit', input: { file_path: path, old_string: from, new_string: to } },
    }),
    httpError: (status) => ({ error: { status }, repeat: Infinity }),
    stall: () => ({ stall: 'headers', repeat: Infinity }),
  },
  codex: {
    say: (text, input = 100, output = 10) => [openai.text(text), openai.usage(input, output)],
    // Left alone, Codex returns to the model after ten seconds, with the command still running.
    shell: (command, extra = {}) => openai.shell(command, { yield_time_ms: 30_000, ...extra }),
    write: (path, line) => openai.applyPatch(`*** Begin Patch\n*** Add File: ${path}\n+${line}\n*** End Patch\n`),
    read: (path) => openai.shell(`cat '${path}'`),
    edit: (path, from, to) =>
      openai.applyPatch(`*** Begin Patch\n*** Update File: ${path}\n@@\n-${from}\n+${to}\n*** End Patch\n`),
    httpError: (status) => openai.httpError(status),
    stall: () => openai.stall(),
  },
};

/** What each CLI calls the tools behind `shell` and `write`. */
export const TOOLS = {
  claude: { shell: 'Bash', write: 'Write' },
  codex: { shell: 'command_execution', write: 'file_change' },
};

/**
 * Starts the agent's mock and lays out a scratch folder for its CLI.
 *
 * `script` is the mock's script. `options` has what a run needs: `agent`, `binary`, `model`, `cwd` and `env`.
 * Pass `{ root }` from `scratchRoot()` when the script has to name paths.
 */
export async function stageAgent(agent, script, { root = scratchRoot() } = {}) {
  const [workspace, home, tmp, bin] = ['workspace', 'home', 'tmp', 'bin'].map((name) => join(root, name));
  const cliHome = join(home, `.${agent}`);
  for (const folder of [workspace, cliHome, tmp, bin]) mkdirSync(folder, { recursive: true });

  const [credentialName, credential] = CREDENTIALS[agent];
  const credentialFile = join(cliHome, credentialName);
  writeFileSync(credentialFile, JSON.stringify(credential), { mode: 0o600 });

  const mock = agent === 'claude' ? await startMock(script) : await openai.start(script);
  const env = { PATH: searchPath(), HOME: home, TMPDIR: tmp, LANG: 'C.UTF-8' };
  if (agent === 'claude') Object.assign(env, claudeVariables(mock));
  else writeFileSync(join(cliHome, 'config.toml'), `${codexSettings(mock).join('\n')}\n`);

  return {
    options: { agent, binary: cliPath(agent), model: MODELS[agent], cwd: workspace, env },
    root,
    workspace,
    home,
    cliHome,
    credentialFile,
    mock,
    /** The bodies of the requests for a model response, so far. */
    modelRequests: () =>
      mock.requests.filter(({ path }) => agent === 'codex' || path === '/v1/messages').map(({ body }) => body),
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

function claudeVariables(mock) {
  return {
    ANTHROPIC_BASE_URL: mock.url,
    CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: '1',
    CLAUDE_CODE_MAX_RETRIES: '0',
    DISABLE_AUTOUPDATER: '1',
    DISABLE_ERROR_REPORTING: '1',
    DISABLE_TELEMETRY: '1',
  };
}

/** Each is a line of config.toml, and the value of a `-c` argument. */
function codexSettings(mock) {
  const provider = `name="mock",base_url="${mock.baseUrl}",wire_api="responses",requires_openai_auth=true`;
  return [
    'model_provider="mock"',
    `model_providers.mock={${provider},request_max_retries=0,stream_max_retries=0}`,
    'analytics.enabled=false',
    'feedback.enabled=false',
    'check_for_update_on_startup=false',
  ];
}

function writeWrapper(path, agent, mock) {
  const quote = (word) => `'${word.replaceAll("'", String.raw`'\''`)}'`;
  const variables = agent === 'claude' ? Object.entries(claudeVariables(mock)) : [];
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

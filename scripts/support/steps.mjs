// What the project's scripts share. They run before hostrun is built, so they cannot use it.
import { spawnSync } from 'node:child_process';
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';

export const ROOT = resolve(fileURLToPath(import.meta.url), '../../..');

/** The package that holds the real CLIs, Bun and the benchmark's peers. */
export const AGENTS = join(ROOT, '__test__/agents');

/** The package that holds the four CLIs that speak ACP. */
export const ACP_AGENTS = join(ROOT, '__test__/acp-agents');

export const ON_WINDOWS = process.platform === 'win32';

/** On Windows it is a batch file, which Node does not start by itself. */
const NPM = ON_WINDOWS ? ['cmd.exe', '/d', '/c', 'npm'] : ['npm'];

const TOOLS = {
  napi: '@napi-rs/cli/dist/cli.js',
  oxfmt: 'oxfmt/bin/oxfmt',
  oxlint: 'oxlint/bin/oxlint',
  tsc: 'typescript/bin/tsc',
};

/**
 * A tool's script. Only Unix runs it without `node` in front.
 * @param {keyof typeof TOOLS} name
 */
export const tool = (name) => join(ROOT, 'node_modules', TOOLS[name]);

/**
 * Runs a command in view, and returns whether it succeeded.
 * @param {string} title
 * @param {string[]} argv
 * @param {import('node:child_process').SpawnSyncOptions} [options]
 */
export function attempt(title, [command = '', ...args], options = {}) {
  console.error(`\n▸ ${title}`);
  const { status, error } = spawnSync(command, args, { cwd: ROOT, stdio: 'inherit', ...options });
  if (error) console.error(`${command} could not run: ${error.message}`);
  return status === 0;
}

/**
 * As `attempt`, but a failure ends the script.
 * @param {Parameters<typeof attempt>} args
 */
export function step(...args) {
  if (attempt(...args)) return;
  console.error(`\n✗ Failed: ${args[0]}`);
  process.exit(1);
}

/**
 * Installs a package's dependencies, unless that has been done for this very lock file.
 * @param {string} title
 * @param {string} folder
 * @param {string[]} [scripts] the install scripts that are needed; no others run
 */
export function install(title, folder, scripts = []) {
  const receipt = join(folder, 'node_modules/.installed-lock.json');
  const lock = readFileSync(join(folder, 'package-lock.json'));
  if (existsSync(receipt) && lock.equals(readFileSync(receipt))) return;
  step(title, [...NPM, 'ci', '--include=dev', '--ignore-scripts', '--no-audit', '--no-fund'], { cwd: folder });
  for (const script of scripts) {
    const path = join(folder, 'node_modules', script);
    step(`Running ${script}`, [process.execPath, path], { cwd: dirname(path) });
  }
  writeFileSync(receipt, lock);
}

export const installTools = () => install('Installing the build tools', ROOT);

export const installAgents = () =>
  install('Installing Claude Code, Codex and Bun, for the tests and the demo only', AGENTS, [
    '@anthropic-ai/claude-code/install.cjs',
    'bun/install.js',
  ]);

export const installAcpAgents = () =>
  install('Installing Gemini CLI, opencode, Qwen Code and Copilot CLI, for the tests only', ACP_AGENTS, [
    'opencode-ai/postinstall.mjs',
  ]);

export const installExamples = () => install("Installing the examples' dependencies", join(ROOT, 'examples'));

/** @param {string[]} [args] */
export function build(args = []) {
  step('Building hostrun', [process.execPath, join(ROOT, 'scripts/build.mjs'), ...args]);
}

/** @param {string} folder */
export function compile(folder) {
  step('Compiling lib/', [process.execPath, tool('tsc'), '--outDir', folder]);
}

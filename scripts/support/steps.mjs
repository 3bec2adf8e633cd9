// What the project's scripts share. They run before hostrun is built, so they cannot use it.
import { spawnSync } from 'node:child_process';
import { existsSync, statSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';

export const ROOT = resolve(fileURLToPath(import.meta.url), '../../..');

/** The package that holds the real CLIs, Bun and the benchmark's peers. */
export const AGENTS = join(ROOT, '__test__/agents');

/** @param {string} name */
export const tool = (name) => join(ROOT, 'node_modules/.bin', name);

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
 * Installs a package's dependencies, unless they are newer than its lock file.
 * @param {string} title
 * @param {string} folder
 * @returns {boolean} whether it installed them
 */
export function install(title, folder) {
  const receipt = join(folder, 'node_modules/.package-lock.json');
  const lock = join(folder, 'package-lock.json');
  if (existsSync(receipt) && statSync(receipt).mtimeMs >= statSync(lock).mtimeMs) return false;
  step(title, ['npm', 'ci', '--include=dev', '--ignore-scripts', '--no-audit', '--no-fund'], { cwd: folder });
  return true;
}

export const installTools = () => install('Installing the build tools', ROOT);

export function installAgents() {
  if (!install('Installing Claude Code, Codex and Bun, for the tests and the demo only', AGENTS)) return;
  // Only these two need their install scripts, which put the platform's binary in place.
  for (const script of ['@anthropic-ai/claude-code/install.cjs', 'bun/install.js']) {
    const path = join(AGENTS, 'node_modules', script);
    step(`Running ${script}`, [process.execPath, path], { cwd: resolve(path, '..') });
  }
}

/** @param {string[]} [args] */
export function build(args = []) {
  step('Building hostrun', [process.execPath, join(ROOT, 'scripts/build.mjs'), ...args]);
}

// Runs the programs that packaging needs, and installs them into a cache outside the checkout.
import { spawn } from 'node:child_process';
import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { join, resolve } from 'node:path';
import { text } from 'node:stream/consumers';
import { fileURLToPath } from 'node:url';

export const ROOT = fileURLToPath(new URL('../..', import.meta.url));
export const PACKAGES = join(ROOT, 'target', 'packages');
export const CACHE = join(process.env.XDG_CACHE_HOME || join(homedir(), '.cache'), 'hostrun');

/** @typedef {{ cwd?: string, env?: NodeJS.ProcessEnv }} Place */

/**
 * @param {string} folder Absolute, or relative to the checkout.
 * @returns {Record<string, any>}
 */
export function readManifest(folder) {
  return JSON.parse(readFileSync(resolve(ROOT, folder, 'package.json'), 'utf8'));
}

/**
 * Runs a program to its end and returns its stdout. A failure prints that, and throws.
 * @param {string} program
 * @param {string[]} args
 * @param {Place} [place]
 * @returns {Promise<string>}
 */
export async function execute(program, args, { cwd = ROOT, env } = {}) {
  const child = spawn(program, args, { cwd, env, stdio: ['ignore', 'pipe', 'inherit'] });
  const [[code, signal], stdout] = await Promise.all([once(child, 'close'), text(child.stdout)]);
  if (code === 0) return stdout;
  process.stdout.write(stdout);
  throw new Error(`${[program, ...args].join(' ')} ended with ${signal ?? `exit code ${code}`}`);
}

/**
 * A folder in the cache, filled once. One whose filling was cut short is filled again.
 * @param {string} name
 * @param {string[]} contents What it holds, with versions. Other contents get another folder.
 * @param {(folder: string) => Promise<unknown>} fill
 * @returns {Promise<string>}
 */
export async function cached(name, contents, fill) {
  const folder = join(CACHE, `${name}-${createHash('sha256').update(contents.join(' ')).digest('hex').slice(0, 8)}`);
  if (!existsSync(join(folder, '.complete'))) {
    console.log(`Installing ${contents.join(', ')}`);
    rmSync(folder, { recursive: true, force: true });
    mkdirSync(CACHE, { recursive: true });
    await fill(folder);
    writeFileSync(join(folder, '.complete'), '');
  }
  return folder;
}

/**
 * Installs packages from conda-forge, and returns the folder of their programs.
 * @param {string} name
 * @param {string[]} specs
 * @returns {Promise<string>}
 */
export async function fromCondaForge(name, specs) {
  const prefix = await cached(name, specs, (folder) =>
    execute('micromamba', ['create', '-qy', '-p', folder, '--override-channels', '-c', 'conda-forge', ...specs]).catch(
      (error) => {
        throw error.code === 'ENOENT' ? new Error('packaging gets its tools through micromamba: install it first') : error;
      },
    ),
  );
  return join(prefix, 'bin');
}

/**
 * Installs a folder's locked npm dependencies unless they are there, and returns the folder of their programs.
 * @param {string} folder
 * @param {string[]} [flags]
 * @returns {Promise<string>}
 */
export async function fromLockfile(folder, flags = ['--ignore-scripts']) {
  const programs = join(ROOT, folder, 'node_modules', '.bin');
  if (!existsSync(programs)) await execute('npm', ['ci', '--no-audit', '--no-fund', ...flags], { cwd: join(ROOT, folder) });
  return programs;
}

// The programs that packaging needs. They are large, so they are installed once, outside the checkout.
import { spawnSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { existsSync, mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';

import { step } from '../support/steps.mjs';

export const CACHE = join(process.env.XDG_CACHE_HOME || join(homedir(), '.cache'), 'hostrun');

/**
 * A folder in the cache, filled once. One whose filling was cut short is filled again.
 * @param {string} name
 * @param {string[]} contents What it holds. Other contents get another folder.
 * @param {(folder: string) => void} fill
 */
export function cached(name, contents, fill) {
  const folder = join(CACHE, `${name}-${createHash('sha256').update(contents.join(' ')).digest('hex').slice(0, 8)}`);
  if (!existsSync(join(folder, '.complete'))) {
    rmSync(folder, { recursive: true, force: true });
    mkdirSync(CACHE, { recursive: true });
    fill(folder);
    writeFileSync(join(folder, '.complete'), '');
  }
  return folder;
}

/**
 * Installs packages from conda-forge, and returns the folder of their programs.
 * @param {string} name
 * @param {string[]} specs
 */
export function fromCondaForge(name, specs) {
  const prefix = cached(name, specs, (folder) => {
    if (spawnSync('micromamba', ['--version']).error)
      throw new Error('packaging needs micromamba on PATH, for its tools');
    const create = ['micromamba', 'create', '-qy', '-p', folder, '--override-channels', '-c', 'conda-forge'];
    step(`Installing ${specs.join(', ')}`, [...create, ...specs]);
  });
  return join(prefix, 'bin');
}

/**
 * The choices that the command line names, or all of them if it names none.
 * @param {string[]} choices
 */
export function chosenAmong(choices) {
  const named = process.argv.slice(2);
  const unknown = named.find((name) => !choices.includes(name));
  if (unknown !== undefined) throw new Error(`${unknown} is not one of: ${choices.join(', ')}`);
  return named.length === 0 ? choices : choices.filter((choice) => named.includes(choice));
}

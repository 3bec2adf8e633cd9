import { lstat, realpath, stat } from 'node:fs/promises';
import { dirname, isAbsolute, join } from 'node:path';

import * as native from '../../native.js';
import { holds } from '../paths.js';
import { failWith } from './paths.js';

const MAX_CONFIGURATION_BYTES = 64 * 1024;

/** The real path of the folder that a project's configuration is read from. */
export async function configurationRoot(root: string): Promise<string> {
  if (!isAbsolute(root)) throw new Error('configuration root must be absolute');
  return realFolder(root).catch(failWith(`configuration root is unreadable: ${root}`));
}

/** `agents.max_concurrent_threads_per_session` from `<root>/.codex/config.toml`, or `null` if it is not set. */
export async function codexAgentConcurrency(root: string): Promise<number | null> {
  const path = join(root, '.codex/config.toml');
  const source = await readContained(root, path).catch(failWith(`Cannot read Codex configuration: ${path}`));
  const { limit, flaw, line } = native.sevroAgentConcurrency(source);
  if (flaw) throw new Error(`${flaw} ${path}`, line ? { cause: `line ${line} is not TOML` } : {});
  return limit ?? null;
}

/** A file that is not there is empty. One that is there, if only as a broken link, has to be sound. */
async function readContained(root: string, path: string): Promise<string> {
  const unreadable = failWith('configuration directory is unreadable');
  if (!(await lstat(dirname(path)).catch(unlessAbsent).catch(unreadable))) return '';
  const folder = await realFolder(dirname(path)).catch(unreadable);

  const file = await lstat(path).catch(unlessAbsent);
  if (!file) return '';
  if (file.isFile() && file.size <= MAX_CONFIGURATION_BYTES && holds(await realpath(root), folder)) {
    return native.readRegularFile(path, false, MAX_CONFIGURATION_BYTES).toString();
  }
  throw new Error('configuration must be a contained regular file up to 64 KiB');
}

async function realFolder(path: string): Promise<string> {
  if ((await stat(path)).isDirectory()) return realpath(path);
  throw new Error('not a directory');
}

function unlessAbsent(error: NodeJS.ErrnoException): undefined {
  if (error.code !== 'ENOENT') throw error;
}

import { randomUUID } from 'node:crypto';
import { chmod, mkdir, rename, rm, stat, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';

import { locate } from './project.js';

const PERMISSION_BITS = 0o777;

/** Writes beside the file and renames, so that a reader never sees half of it and a failure loses nothing. */
export async function writeProjectFile(
  root: string,
  file: string,
  content: string,
): Promise<'created' | 'overwritten'> {
  const { path, isRoot } = await locate(root, file);
  if (isRoot) throw new Error('path names the project folder, not a file');
  const existing = await stat(path).catch(() => undefined);
  if (existing?.isDirectory()) throw new Error('path names a folder, not a file');

  await mkdir(dirname(path), { recursive: true });
  const draft = join(dirname(path), `.${randomUUID()}.tmp`);
  try {
    await writeFile(draft, content, { flag: 'wx', mode: existing ? 0o600 : 0o666 });
    if (existing) await chmod(draft, existing.mode & PERMISSION_BITS);
    await rename(draft, path);
  } catch (error) {
    await rm(draft, { force: true });
    throw error;
  }
  return existing ? 'overwritten' : 'created';
}

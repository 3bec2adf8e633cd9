import { randomUUID } from 'node:crypto';
import { chmod, mkdir, rename, rm, stat, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';

import { environmentBlock } from '../../process/environment.js';
import { aLine, Session } from '../../shell/shell.js';
import { quote } from './quote.js';
import { toExecResult } from './sandbox.js';
import { DEFAULT_TIMEOUT_MS } from './tool-specs.js';

type Written = 'created' | 'overwritten';

const PERMISSION_BITS = 0o777;
const NOT_A_FILE = 'path names a folder, not a file';
const draftOf = (path: string): string => join(dirname(path), `.${randomUUID()}.tmp`);

/** Writes beside the file and renames, so that a reader never sees half of it and a failure loses nothing. */
export async function writeProjectFile(path: string, content: string): Promise<Written> {
  const existing = await stat(path).catch(() => undefined);
  if (existing?.isDirectory()) throw new Error(NOT_A_FILE);

  await mkdir(dirname(path), { recursive: true });
  const draft = draftOf(path);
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

/** The same, done by a line of the run's own shell. No check in the host could keep up with a job that moves links. */
export async function writeInSandbox(shell: Session, path: string, content: string): Promise<Written> {
  const existing = await stat(path).catch(() => undefined);
  const [file, folder, draft] = [path, dirname(path), draftOf(path)].map(quote);
  const pieces = content.split('\0').map((piece) => `command printf %s ${quote(piece)}`);
  const line = `
    put() { ${pieces.join(String.raw` && command printf '\0' && `)}; }
    [ ! -d ${file} ] || { echo '${NOT_A_FILE}' >&2; exit 1; }
    command mkdir -p ${folder} || exit
    # The policy may let one file be written, and not its folder.
    [ -w ${folder} ] || { put > ${file}; exit; }
    ${existing ? 'umask 077' : ''}
    put > ${draft} && ${existing ? `command chmod ${(existing.mode & PERMISSION_BITS).toString(8)} ${draft} &&` : ''}
      command mv -f ${draft} ${file} || { command rm -f ${draft}; exit 1; }`;
  aLine(line, 'content');
  // The model's own PATH may lack these programs.
  const aside = { cwd: '.', env: environmentBlock({ PATH: `/usr/bin:/bin:${process.env.PATH ?? '/sbin'}` }) };
  const result = await Session.execAside(shell, line, aside, DEFAULT_TIMEOUT_MS);
  const { exitCode, stderr } = toExecResult(result, DEFAULT_TIMEOUT_MS);
  if (exitCode !== 0) throw new Error(stderr.trim() || `the file was not written: its shell was ${result.reason}`);
  return existing ? 'overwritten' : 'created';
}

import { existsSync } from 'node:fs';
import { delimiter, isAbsolute, normalize } from 'node:path';

import { findProgram, isProgram } from '../../native.js';
import { variable } from '../../windows.js';

/** The first executable file named `claude` in an absolute folder of `PATH`. Nothing is run. */
export function resolveClaudeBinaryFromPath(env: NodeJS.ProcessEnv = process.env): string | undefined {
  const folders = (variable(env, 'PATH') ?? '').split(delimiter).filter((folder) => isAbsolute(folder));
  const found = folders.length > 0 && findProgram('claude', folders.join(delimiter));
  return found ? normalize(found) : undefined;
}

/** The CLI to run: `binaryPath`, or the one on `PATH`. */
export function requireBinary(binaryPath: string): string {
  const binary = binaryPath || resolveClaudeBinaryFromPath();
  if (!binary || !isAbsolute(binary)) throw unqualified('official claude CLI not found on PATH');
  if (!isProgram(binary)) throw unqualified(existsSync(binary) ? 'binary not executable' : 'binary does not exist');
  return binary;
}

export function unqualified(why: string): Error {
  return new Error(`Claude CLI candidate unqualified: ${why}`);
}

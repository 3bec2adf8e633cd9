import { accessSync, constants, existsSync, statSync } from 'node:fs';
import { delimiter, isAbsolute, join } from 'node:path';

/** The first executable file named `claude` in an absolute folder of `PATH`. Nothing is run. */
export function resolveClaudeBinaryFromPath(env: NodeJS.ProcessEnv = process.env): string | undefined {
  const folders = (env.PATH ?? '').split(delimiter).filter((folder) => isAbsolute(folder));
  return folders.map((folder) => join(folder, 'claude')).find(isProgram);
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

function isProgram(path: string): boolean {
  try {
    accessSync(path, constants.X_OK);
    return statSync(path).isFile();
  } catch {
    return false;
  }
}

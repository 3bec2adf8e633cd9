import type { Stats } from 'node:fs';
import { lstat, stat } from 'node:fs/promises';
import { dirname } from 'node:path';

/** The path, then each folder above it. */
export function ancestry(path: string): string[] {
  const parent = dirname(path);
  return parent === path ? [path] : [path, ...ancestry(parent)];
}

/** Returns a declared path if, links aside, it cannot leave the folder that it is joined to. */
export function fixturePath(path: string): string {
  if (/[\\:]|(?:^|\/)\.{0,2}(?:\/|$)/.test(path)) throw new Error(`invalid fixture path: ${path}`);
  return path;
}

/** What is at the path itself, if anything can be seen there. */
export function entryAt(path: string): Promise<Stats | undefined> {
  return lstat(path).catch(() => undefined);
}

export function leadsToFile(path: string): Promise<boolean> {
  return stat(path).then(
    (target) => target.isFile(),
    () => false,
  );
}

/** A rejection handler: a path that does not exist gives `undefined`, and any other failure gives this message. */
export function missingOr(message: string): (cause: NodeJS.ErrnoException) => undefined {
  return (cause) => {
    if (cause.code !== 'ENOENT' && cause.code !== 'ENOTDIR') throw new Error(message, { cause });
  };
}

/** A rejection handler that gives the failure sevro's message, and keeps the reason as `cause`. */
export function failWith(message: string): (cause: unknown) => never {
  return (cause) => {
    throw new Error(message, { cause });
  };
}

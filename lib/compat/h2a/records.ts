// The small JSON files of a sandbox: its credential, its metadata and the sweep's lock.
import { closeSync, constants, fstatSync, openSync, readFileSync, writeFileSync } from 'node:fs';

import { isObject } from '../../options.js';

export type Fields = Record<string, unknown>;

const MAX_RECORD_BYTES = 1024 * 1024;

/** Writes a new file that only its owner can read. It fails on whatever is there already, a link included. */
export function createRecord(path: string, fields: object): void {
  writeFileSync(path, JSON.stringify(fields), { flag: 'wx', mode: 0o600 });
}

/** The object in a file, if it is one. A child may have left anything there: a link, a FIFO, a gigabyte. */
export function readRecord(path: string): Fields | undefined {
  let file: number | undefined;
  try {
    file = openSync(path, constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK);
    const stats = fstatSync(file);
    if (!stats.isFile() || stats.size > MAX_RECORD_BYTES) return undefined;
    return asFields(JSON.parse(readFileSync(file, 'utf8')));
  } catch {
    return undefined;
  } finally {
    if (file !== undefined) closeSync(file);
  }
}

export function asFields(value: unknown): Fields | undefined {
  return isObject(value) ? value : undefined;
}

export function errorCode(error: unknown): unknown {
  return asFields(error)?.code;
}

// The small JSON files of a sandbox: its credential, its metadata and the sweep's lock.
import { writeFileSync } from 'node:fs';

import { readRegularFile } from '../../native.js';
import { isObject } from '../../options.js';

export type Fields = Record<string, unknown>;

const MAX_RECORD_BYTES = 1024 * 1024;

/** Writes a new file that only its owner can read. It fails on whatever is there already, a link included. */
export function createRecord(path: string, fields: object): void {
  writeFileSync(path, JSON.stringify(fields), { flag: 'wx', mode: 0o600 });
}

/** The object in a file, if it is one. A child may have left anything there: a link, a FIFO, a gigabyte. */
export function readRecord(path: string): Fields | undefined {
  try {
    return asFields(JSON.parse(readRegularFile(path, false, MAX_RECORD_BYTES).toString()));
  } catch {
    return undefined;
  }
}

export function asFields(value: unknown): Fields | undefined {
  return isObject(value) ? value : undefined;
}

export function errorCode(error: unknown): unknown {
  return asFields(error)?.code;
}

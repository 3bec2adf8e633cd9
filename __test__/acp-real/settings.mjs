// Writes a staged CLI's settings.
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';

export function put(path, text) {
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, text);
}

/** Replaces some of the keys at the top of a JSON file. */
export const amend = (path, more) => put(path, JSON.stringify({ ...JSON.parse(readFileSync(path, 'utf8')), ...more }));

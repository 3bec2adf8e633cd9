// Loads the library, in a process that has not loaded it before, and runs a first command with it.
import { createRequire } from 'node:module';

import { execaUrl, milliseconds } from '../measure.mjs';

const [require, execa] = [createRequire(import.meta.url), execaUrl()];

/** @param {() => Promise<(command: string) => unknown>} load */
async function loadAndRun(load) {
  const start = performance.now();
  const run = await load();
  const ms = performance.now() - start;
  return { ms, withRunMs: ms + (await milliseconds(() => run('/bin/true'))) };
}

/** @type {import('../measure.mjs').Contenders<object>} */
export const contenders = {
  hostrun: () => loadAndRun(async () => require('hostrun').run),
  execa: () => loadAndRun(async () => (await import(execa)).execa),
};

// Runs one shell line many times.
import assert from 'node:assert/strict';
import { promisify } from 'node:util';

import { milliseconds, repeat } from '../measure.mjs';

/**
 * @param {number} runs
 * @param {() => Promise<unknown>} exec
 */
async function each(runs, exec) {
  await repeat(50, 1, exec);
  return { ms: (await milliseconds(() => repeat(runs, 1, exec))) / runs };
}

/** @type {import('../measure.mjs').Contenders<{ runs: number, line: string }>} */
export const contenders = {
  async hostrun({ runs, line }) {
    const shell = await (await import('hostrun')).openShell();
    return each(runs, async () => assert.ok((await shell.exec(line)).ok)).finally(() => shell.close());
  },
  async child_process({ runs, line }) {
    const exec = promisify((await import('node:child_process')).exec);
    return each(runs, () => exec(line));
  },
};

// Runs the shell line `true`.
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

/** @type {import('../measure.mjs').Contenders<{ runs: number }>} */
export const contenders = {
  async hostrun({ runs }) {
    const shell = await (await import('hostrun')).openShell();
    return each(runs, async () => assert.ok((await shell.exec('true')).ok)).finally(() => shell.close());
  },
  async child_process({ runs }) {
    const exec = promisify((await import('node:child_process')).exec);
    return each(runs, () => exec('true'));
  },
};

// Captures a large stdout as bytes.
import assert from 'node:assert/strict';

import { MIB, timeAndMemory } from '../measure.mjs';
import { withEachRunner } from '../peers.mjs';

/** @type {import('../measure.mjs').Contenders<{ sizeMiB: number }>} */
export const contenders = withEachRunner(async (run, { sizeMiB }) => {
  await run('/bin/true', []);
  return timeAndMemory(async () => {
    const outcome = await run('dd', ['if=/dev/zero', 'bs=1M', `count=${sizeMiB}`]);
    assert.deepEqual(outcome, { code: 0, bytes: sizeMiB * MIB });
  });
});

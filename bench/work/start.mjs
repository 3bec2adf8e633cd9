// Runs /bin/true: the time for each run, and how long each call blocks the JavaScript thread.
import assert from 'node:assert/strict';

import { median, MIB, milliseconds, repeat } from '../measure.mjs';
import { withEachRunner } from '../peers.mjs';

/** @type {import('../measure.mjs').Contenders<{ runs: number, atOnce: number, heldMiB?: number, setsVariable?: boolean }>} */
export const contenders = withEachRunner(async (run, { runs, atOnce, heldMiB = 0, setsVariable }) => {
  if (setsVariable) process.env.SET_BY_THE_HOST = 'yes';
  const held = Buffer.alloc(heldMiB * MIB, 1);
  /** @type {number[]} */
  const blocked = [];
  const once = async () => {
    const start = performance.now();
    const running = run('/bin/true', []);
    blocked.push(performance.now() - start);
    assert.equal((await running).code, 0);
  };
  await repeat(Math.min(runs / 4, 50), atOnce, once);
  const totalMs = await milliseconds(() => repeat(runs, atOnce, once));
  assert.equal(held.length, heldMiB * MIB);
  return { ms: totalMs / runs, totalMs, blockedMs: median(blocked) };
});

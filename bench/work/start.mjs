// Runs /bin/true: the time for each run, and how long each call blocks the JavaScript thread.
import assert from 'node:assert/strict';

import { median, MIB, milliseconds, repeat } from '../measure.mjs';
import { withEachRunner } from '../peers.mjs';

/** It goes on for `runs` runs, or starts runs for `forMs`. @typedef {{ runs: number } | { forMs: number }} Length */

/** @type {import('../measure.mjs').Contenders<Length & { warmUps: number, atOnce: number, heldMiB?: number }>} */
export const contenders = withEachRunner(async (run, { warmUps, atOnce, heldMiB = 0, ...length }) => {
  const held = Buffer.alloc(heldMiB * MIB, 1);
  /** @type {number[]} */
  const blocked = [];
  const once = async () => {
    const start = performance.now();
    const running = run('/bin/true', []);
    blocked.push(performance.now() - start);
    assert.equal((await running).code, 0);
  };
  await repeat(() => blocked.length < warmUps, atOnce, once);
  blocked.length = 0;
  const begun = performance.now();
  const goesOn = () => ('runs' in length ? blocked.length < length.runs : performance.now() - begun < length.forMs);
  const totalMs = await milliseconds(() => repeat(goesOn, atOnce, once));
  assert.equal(held.length, heldMiB * MIB);
  return { ms: totalMs / blocked.length, totalMs, blockedMs: median(blocked) };
});

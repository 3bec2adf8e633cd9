// Summarizes a transcript that is in memory as bytes.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';

import { median, milliseconds } from '../measure.mjs';
import { FINAL_MESSAGE } from '../transcripts.mjs';

/**
 * @param {string} path
 * @param {(bytes: Buffer) => unknown} finalMessageOf
 */
async function typical(path, finalMessageOf) {
  const bytes = readFileSync(path);
  const times = [];
  for (let round = 0; round < 9; round++) {
    times.push(await milliseconds(() => assert.equal(finalMessageOf(bytes), FINAL_MESSAGE)));
  }
  return { ms: median(times) };
}

/** @type {import('../measure.mjs').Contenders<{ path: string }>} */
export const contenders = {
  async hostrun({ path }) {
    const { summarize } = await import('hostrun');
    return typical(path, (bytes) => summarize(bytes).finalMessage);
  },
  // It only looks for the answer, which is less than a summary.
  'JSON.parse': ({ path }) =>
    typical(path, (bytes) => {
      let answer;
      for (const line of bytes.toString().split('\n')) {
        const frame = line === '' ? {} : JSON.parse(line);
        const logged = frame.payload?.last_agent_message ?? frame.message?.content[0].text;
        answer = frame.result ?? frame.item?.text ?? logged ?? answer;
      }
      return answer;
    }),
};

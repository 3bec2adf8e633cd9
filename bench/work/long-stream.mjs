// Reads one long transcript, from a file or from an agent.
import assert from 'node:assert/strict';

import { runAgent, summarizeFile } from 'hostrun';

import { timeAndMemory } from '../measure.mjs';

/** @type {import('../measure.mjs').Contenders<{ path: string, player?: string }>} */
export const contenders = {
  hostrun: ({ path, player }) =>
    timeAndMemory(async () => {
      const env = { PATH: process.env.PATH, TRANSCRIPT: path };
      const summary = await (player
        ? runAgent({ agent: 'codex', binary: player, prompt: 'Go.', env })
        : summarizeFile(path));
      assert.equal(summary.outcome, 'completed');
    }),
};

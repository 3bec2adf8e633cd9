// Follows many agents at once, for a tenth of their events. They wait at a gate, so starting them is not counted.
import assert from 'node:assert/strict';
import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { closeSync, mkdtempSync, openSync, statSync, writeFileSync, writeSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { createInterface } from 'node:readline';
import { setTimeout as delay } from 'node:timers/promises';

import { milliseconds, threadCpuMs } from '../measure.mjs';

/** @typedef {{ path: string, player: string, runs: number, wanted: number }} Parameters */

/**
 * @param {Parameters} parameters
 * @param {(env: NodeJS.ProcessEnv) => Promise<number>} follow counts one agent's messages
 */
async function race({ path, runs, wanted }, follow) {
  const folder = mkdtempSync(join(dirname(path), 'gate-'));
  const [GATE, ARRIVED] = [join(folder, 'gate'), join(folder, 'arrived')];
  execFileSync('mkfifo', [GATE]);
  writeFileSync(ARRIVED, '');
  const gate = openSync(GATE, 'r+');
  const env = { PATH: process.env.PATH, TRANSCRIPT: path, GATE, ARRIVED };
  const counts = Promise.all(Array.from({ length: runs }, () => follow(env)));
  while (statSync(ARRIVED).size < runs) await delay(10);

  const before = threadCpuMs();
  writeSync(gate, '\n'.repeat(runs));
  const ms = await milliseconds(async () => assert.deepEqual(new Set(await counts), new Set([wanted])));
  closeSync(gate);
  return { ms, threadCpuMs: threadCpuMs() - before };
}

/** @type {import('../measure.mjs').Contenders<Parameters>} */
export const contenders = {
  async hostrun(parameters) {
    const { streamAgent } = await import('hostrun');
    return race(parameters, async (env) => {
      let count = 0;
      for await (const event of streamAgent({
        agent: 'codex',
        binary: parameters.player,
        prompt: 'Go.',
        env,
        events: ['text'],
      })) {
        if (event.type === 'text') count++;
      }
      return count;
    });
  },
  readline: (parameters) =>
    race(parameters, async (env) => {
      let count = 0;
      const child = spawn(parameters.player, { env });
      child.stdin.end('Go.');
      createInterface({ input: child.stdout }).on('line', (line) => {
        if (JSON.parse(line).item?.type === 'agent_message') count++;
      });
      await once(child, 'close');
      return count;
    }),
};

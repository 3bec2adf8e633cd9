// Commands that take a fixed amount of memory or processes.
import assert from 'node:assert/strict';
import { fileURLToPath } from 'node:url';

import { listProcesses, uniqueSleep } from './processes.mjs';

export const MIB = 1024 * 1024;
const SCRIPT = fileURLToPath(new URL('../fixtures/greedy.py', import.meta.url));

/** `kind` names a function of the script. By default it holds on until it is killed; a control gives it `seconds`. */
export function greedy(kind, amount, seconds = 60) {
  const mark = uniqueSleep().seconds;
  const args = [SCRIPT, kind, `${amount}`, `${seconds}`, mark];
  const alive = () => listProcesses().filter(({ command }) => command.includes(mark));
  const line = `python3 '${args.join("' '")}'`;
  return { args, line, assertGone: () => assert.deepEqual(alive(), [], 'these are still alive') };
}

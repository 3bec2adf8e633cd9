// Finds the recorded logs of ../fixtures/logs.
import { cpSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';

import { scratch } from '../support/processes.mjs';

const LOGS = fileURLToPath(new URL('../fixtures/logs', import.meta.url));

/** The main log sorts first, but a fork sorts after its base. */
function mainLog(folder, name) {
  const logs = readdirSync(folder).filter((file) => file.endsWith('.jsonl') && !file.startsWith('agent-'));
  return join(folder, logs.sort().at(name.endsWith('fork') ? -1 : 0));
}

export const logPath = (name) => mainLog(join(LOGS, name), name);

/** The main log, in a copy of its folder that a test may change. */
export function copyOfLog(t, name) {
  const folder = scratch(t);
  cpSync(join(LOGS, name), folder, { recursive: true });
  return mainLog(folder, name);
}

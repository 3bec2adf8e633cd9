// The demo's daemon: an orphan, detached from its parent, which killing a CLI or its process group would miss.
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';

import { uniqueSleep } from '../../__test__/support/processes.mjs';
import { ON_WINDOWS } from './steps.mjs';

/**
 * `starter` is a script for Node, to be run in the workspace. `pids` asks the operating system.
 * @param {string} workspace
 * @returns {{ starter: string, pids(): number[] }}
 */
export function daemonIn(workspace) {
  if (!ON_WINDOWS) {
    // A pid from inside the sandbox would mean another process out here.
    const { seconds, pids } = uniqueSleep();
    return { starter: starterOf(['sleep', [seconds]]), pids };
  }
  const file = join(workspace, 'daemon.pid');
  return {
    starter: starterOf([process.execPath, ['-e', 'setTimeout(() => {}, 280_000)']]),
    pids: () => (existsSync(file) ? [Number(readFileSync(file, 'utf8'))].filter(isAlive) : []),
  };
}

/** @param {[string, string[]]} command */
function starterOf(command) {
  return `
const daemon = require('node:child_process').spawn(...${JSON.stringify(command)}, { detached: true, stdio: 'ignore' });
daemon.unref();
require('node:fs').writeFileSync('daemon.pid', String(daemon.pid));
console.log('daemon started');
`;
}

/** @param {number} pid */
function isAlive(pid) {
  try {
    return pid > 1 && process.kill(pid, 0);
  } catch {
    return false;
  }
}

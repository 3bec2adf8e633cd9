// For the tests of private folders: they must outlast neither a run nor its host.
import { spawn } from 'node:child_process';
import { readdirSync, readlinkSync } from 'node:fs';
import { fileURLToPath } from 'node:url';

/** The living processes whose working directory is in `folder`, also if that has been deleted. */
export function processesIn(folder) {
  return readdirSync('/proc').filter((pid) => {
    try {
      return /^\d+$/.test(pid) && `${readlinkSync(`/proc/${pid}/cwd`)}/`.startsWith(`${folder}/`);
    } catch {
      return false;
    }
  });
}

/** Runs `code` in a host of its own, on this runtime, with the exports of `entry` as `hostrun`. */
export function startHost(t, entry, code, env = {}) {
  const program = `const hostrun = require('${entry}'); (async () => { ${code} })();`;
  const host = spawn(process.execPath, ['-e', program], {
    cwd: fileURLToPath(new URL('../..', import.meta.url)),
    env: { PATH: process.env.PATH, HOSTRUN_CONTAINMENT: process.env.HOSTRUN_CONTAINMENT, ...env },
    stdio: ['ignore', 'pipe', 'inherit'],
    detached: true,
  });
  t.after(() => host.kill('SIGKILL'));
  return { host };
}

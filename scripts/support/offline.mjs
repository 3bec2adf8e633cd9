// Keeps tests away from the network, from other people's processes, and from the caller's own variables and logins.
import { spawnSync } from 'node:child_process';
import { chmodSync, mkdirSync, mkdtempSync, realpathSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { delimiter, dirname, join } from 'node:path';

import { ON_WINDOWS } from './steps.mjs';

const SYSTEM_PATH = ['/usr/local/bin', '/usr/bin', '/bin', '/usr/sbin', '/sbin'];

/** A new namespace's loopback is down, and not every system has `ip`. */
const RAISE_LOOPBACK = `ip link set lo up 2>/dev/null || ifconfig lo up 2>/dev/null || python3 -c "
import fcntl, socket, struct
SIOCSIFFLAGS, IFF_UP = 0x8914, 1
fcntl.ioctl(socket.socket(), SIOCSIFFLAGS, struct.pack('16sH14x', b'lo', IFF_UP))" || exit`;

/** The shell stays as process 1, to reap orphans. Whatever is left in the namespace ends with it. */
const OWN_PROCESSES = ['--pid', '--fork', '--kill-child', '--mount-proc'];

/** The prefix that runs a command with only loopback and its own processes, as far as namespaces may be made. */
export function loopbackOnly() {
  const inside = ['sh', '-c', `${RAISE_LOOPBACK}; "$@"; exit $?`, 'sh'];
  const asUser = ['--map-current-user', '--keep-caps', ...inside, 'setpriv', '--inh-caps=-all', '--ambient-caps=-all'];
  const args = ['--net', ...(process.getuid?.() === 0 ? inside : asUser)];
  const env = { PATH: SYSTEM_PATH.join(delimiter) };
  const works = (/** @type {string[]} */ all) => spawnSync('unshare', [...all, 'true'], { env }).status === 0;
  if (works([...OWN_PROCESSES, ...args])) return ['unshare', ...OWN_PROCESSES, ...args];
  console.error('No PID namespace can be made here.');
  if (works(args)) return ['unshare', ...args];
  console.error('No network namespace can be made here. The CLIs are still pointed at loopback, with made-up keys.');
  return [];
}

/**
 * Calls `use` with an environment built from scratch, whose home and temporary folders are deleted afterwards.
 * @template T
 * @param {string} node the `node` to put on the PATH
 * @param {(env: Record<string, string>) => T} use
 */
export function withScratchEnvironment(node, use) {
  const scratch = realpathSync.native(mkdtempSync(join(tmpdir(), 'hostrun-')));
  const folders = { HOME: join(scratch, 'home'), TMPDIR: join(scratch, 'tmp') };
  try {
    chmodSync(scratch, 0o755);
    for (const folder of Object.values(folders)) mkdirSync(folder);
    const { CI, TERM = 'dumb' } = process.env;
    const system = ON_WINDOWS ? windowsVariables(folders) : { PATH: SYSTEM_PATH.join(delimiter) };
    const PATH = [dirname(node), system.PATH].join(delimiter);
    return use({ ...folders, ...system, PATH, LANG: 'C.UTF-8', TERM, DO_NOT_TRACK: '1', ...(CI && { CI }) });
  } finally {
    rmSync(scratch, { recursive: true, force: true, maxRetries: 5 });
  }
}

/**
 * What programs expect on Windows, where Claude's and Codex's shell is PowerShell.
 * @param {{ HOME: string, TMPDIR: string }} folders
 */
function windowsVariables({ HOME, TMPDIR }) {
  const { SystemRoot = 'C:\\Windows', ProgramFiles = 'C:\\Program Files' } = process.env;
  const system = join(SystemRoot, 'System32');
  const powerShells = [join(ProgramFiles, 'PowerShell/7'), join(system, 'WindowsPowerShell/v1.0')];
  return {
    SystemRoot,
    ComSpec: join(system, 'cmd.exe'),
    PATH: [system, SystemRoot, ...powerShells].join(delimiter),
    PATHEXT: '.COM;.EXE;.BAT;.CMD',
    USERPROFILE: HOME,
    TEMP: TMPDIR,
    TMP: TMPDIR,
  };
}

// Keeps the real CLIs away from the network and from the caller's own variables and logins.
import { spawnSync } from 'node:child_process';
import { chmodSync, mkdirSync, mkdtempSync, realpathSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { delimiter, dirname, join } from 'node:path';

const SYSTEM_PATH = ['/usr/local/bin', '/usr/bin', '/bin', '/usr/sbin', '/sbin'];

/** A new namespace's loopback is down, and not every system has `ip`. */
const RAISE_LOOPBACK = `ip link set lo up 2>/dev/null || ifconfig lo up 2>/dev/null || python3 -c "
import fcntl, socket, struct
SIOCSIFFLAGS, IFF_UP = 0x8914, 1
fcntl.ioctl(socket.socket(), SIOCSIFFLAGS, struct.pack('16sH14x', b'lo', IFF_UP))" || exit; exec "$@"`;

/** The prefix that runs a command with only loopback. It is empty where no network namespace may be made. */
export function loopbackOnly() {
  const inside = ['sh', '-c', RAISE_LOOPBACK, 'sh'];
  const asUser = ['--map-current-user', '--keep-caps', ...inside, 'setpriv', '--inh-caps=-all', '--ambient-caps=-all'];
  const args = ['--net', ...(process.getuid?.() === 0 ? inside : asUser)];
  const env = { PATH: SYSTEM_PATH.join(delimiter) };
  if (spawnSync('unshare', [...args, 'true'], { env }).status === 0) return ['unshare', ...args];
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
  const scratch = realpathSync(mkdtempSync(join(tmpdir(), 'hostrun-')));
  const folders = { HOME: join(scratch, 'home'), TMPDIR: join(scratch, 'tmp') };
  try {
    chmodSync(scratch, 0o755);
    for (const folder of Object.values(folders)) mkdirSync(folder);
    const { CI, TERM = 'dumb' } = process.env;
    const PATH = [dirname(node), ...SYSTEM_PATH].join(delimiter);
    return use({ ...folders, PATH, LANG: 'C.UTF-8', TERM, DO_NOT_TRACK: '1', ...(CI && { CI }) });
  } finally {
    rmSync(scratch, { recursive: true, force: true });
  }
}

// Hosts that meet an older Landlock than this kernel's, or that are forbidden namespaces.
import { execFileSync, spawnSync } from 'node:child_process';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';

import { onLinux } from '../support/processes.mjs';

const ASK_VERSION = 'import ctypes; print(ctypes.CDLL(None).syscall(444, 0, 0, 1))';
const version = onLinux ? Number(spawnSync('python3', ['-c', ASK_VERSION]).stdout) : 0;

/** For `needs`. */
export const landlock = (least = 2) => [`Landlock ${least}`, version >= least];
export const COMPILER = ['cc', spawnSync('cc', ['--version']).status === 0];

/** The options of a host whose Landlock is changed as `env` says. See the library's source. */
export function withLandlock(folder, env) {
  const library = join(folder, 'landlock-version.so');
  const source = fileURLToPath(new URL('../fixtures/landlock-version.c', import.meta.url));
  execFileSync('cc', ['-shared', '-fPIC', '-o', library, source, '-ldl'], { timeout: 120_000 });
  return { env: { ...env, LD_PRELOAD: library } };
}

const FORBID_NAMESPACES = `
import ctypes, os, platform, struct, sys
clone, unshare = {'x86_64': (56, 272), 'aarch64': (220, 97)}[platform.machine()]
LOAD, IF_EQUAL, IF_ANY, RETURN = 0x20, 0x15, 0x45, 0x06
steps = [
    (LOAD, 0, 0, 0), (IF_EQUAL, 0, 1, 435), (RETURN, 0, 0, 0x50026),
    (IF_EQUAL, 1, 0, clone), (IF_EQUAL, 0, 3, unshare),
    (LOAD, 0, 0, 16), (IF_ANY, 0, 1, 0x7e020000), (RETURN, 0, 0, 0x50001),
    (RETURN, 0, 0, 0x7fff0000),
]
code = ctypes.create_string_buffer(b''.join(struct.pack('HBBI', *step) for step in steps))
prctl = lambda *args: ctypes.CDLL(None).prctl(*map(ctypes.c_ulong, args))
program = ctypes.create_string_buffer(struct.pack('HP', len(steps), ctypes.addressof(code)))
assert prctl(38, 1, 0, 0, 0) == 0 and prctl(22, 2, ctypes.addressof(program), 0, 0) == 0
os.execvp(sys.argv[1], sys.argv[1:])`;

/** The options of a host under a filter like Docker's: ENOSYS for `clone3`, and EPERM for any new namespace. */
export const withoutNamespaces = { prefix: ['python3', '-c', FORBID_NAMESPACES] };

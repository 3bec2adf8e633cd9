// Runs the arm64 addon and its keeper on an x64 machine: Bun for arm64, under qemu, with Debian's arm64 libc.
import { join } from 'node:path';

import { step } from '../support/steps.mjs';
import { unpackFromDebian, unpackFromNpm } from './downloads.mjs';
import { readManifest } from './packages.mjs';
import { cached, fromCondaForge } from './tools.mjs';

/** The first 20 bytes of a program for arm64, and which of their bits matter, as binfmt_misc takes them. */
const ELF_HEADER = String.raw`\x7fELF\x02\x01\x01\x00\x00\x00\x00\x00\x00\x00\x00\x00\x02\x00\xb7\x00`;
const ELF_MASK = String.raw`\xff\xff\xff\xff\xff\xff\xff\x00\xff\xff\xff\xff\xff\xff\xff\xff\xfe\xff\xff\xff`;

const REGISTER = `set -e
mount -t binfmt_misc none /proc/sys/fs/binfmt_misc
printf %s "$0" > /proc/sys/fs/binfmt_misc/register
"$@"
exit`;

/**
 * The addon executes its keeper like any program, so the kernel has to know the emulator. Since Linux 6.7 a user
 * namespace can have a list of its own, which leaves the machine's alone.
 * @param {string} cwd A project in which the arm64 package is installed.
 */
export function runKeeperOnArm64(cwd) {
  // Debian 12's qemu 7.2 does not pass PR_SET_CHILD_SUBREAPER on to the kernel.
  const qemu = join(fromCondaForge('qemu', ['qemu-execve-aarch64=10.2.2']), 'qemu-execve-aarch64');
  const guest = installGuest();
  const rule = `:arm64:M::${ELF_HEADER}:${ELF_MASK}:${qemu}:OP`;
  // An emulator bends the rules that the engine relies on, so it gets no sight of the machine's other processes.
  const emulated = ['unshare', '--map-root-user', '--pid', '--kill-child', '--mount-proc', 'sh', '-c', REGISTER, rule];
  const env = { PATH: '/usr/bin:/bin', HOME: cwd, QEMU_LD_PREFIX: join(guest, 'usr/aarch64-linux-gnu') };
  step('Running the keeper on arm64', [...emulated, join(guest, 'package/bin/bun'), 'keeper.mjs', 'arm64'], {
    cwd,
    env,
  });
}

function installGuest() {
  const { bun } = /** @type {{ bun: string }} */ (readManifest('__test__/agents').dependencies);
  const [runtime, libc] = [`@oven/bun-linux-aarch64@${bun}`, 'libc6-arm64-cross'];
  return cached('arm64', [runtime, libc], (cwd) => {
    unpackFromDebian(cwd, [libc]);
    unpackFromNpm(cwd, runtime);
  });
}

// Looks at the cgroup under which hostrun makes its leaves.
import { accessSync, constants, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';

/** The host's own cgroup v2 folder, if it may make cgroups there. */
export const ownCgroup = (() => {
  try {
    const [, mount] = /^\S+ (\S+) cgroup2 /m.exec(readFileSync('/proc/self/mounts', 'utf8'));
    const folder = join(mount, /^0::(.*)$/m.exec(readFileSync('/proc/self/cgroup', 'utf8'))[1]);
    accessSync(join(folder, 'cgroup.procs'), constants.W_OK);
    return folder;
  } catch {
    return null;
  }
})();

export const canMakeCgroups = ownCgroup !== null;

export const leavesOf = (hostPid) =>
  canMakeCgroups ? readdirSync(ownCgroup).filter((name) => name.startsWith(`hostrun-${hostPid}-`)) : [];

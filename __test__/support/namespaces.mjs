// For hosts that run as process 1 of new pid and mount namespaces.
import { spawnSync } from 'node:child_process';

import { isRoot, onLinux } from './processes.mjs';

const UNSHARE = ['unshare', ...(isRoot ? [] : ['--map-root-user']), '--pid', '--kill-child', '--mount-proc'];
const canUnshare = onLinux && spawnSync(UNSHARE[0], [...UNSHARE.slice(1), 'true']).status === 0;

/** For `needs`. */
export const NAMESPACES = ['namespaces of its own', canUnshare];

/** The `prefix` of a host whose namespaces the script `setup` prepares. */
export const inContainer = (setup) => [...UNSHARE, 'sh', '-ec', `${setup}; exec "$@"`, 'sh'];

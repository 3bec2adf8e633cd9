import { H2aTree } from '../../native.js';
import { MAX_MS } from '../../options.js';
import { isPid } from './identity.js';

/**
 * Sends `signal` to a process, its descendants and the session that it leads, and SIGKILL to those left after `graceMs`.
 * It does nothing for pid 1, for the host or one of its ancestors, or for what is no pid.
 */
export async function reapProcessTree(
  pid: number,
  signal: NodeJS.Signals = 'SIGTERM',
  graceMs: number = 500,
): Promise<void> {
  if (isPid(pid)) await new H2aTree(pid, false).end(String(signal), Math.min(graceMs, MAX_MS));
}

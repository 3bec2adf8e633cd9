// For tests of a clean-up that cannot be confirmed.
import assert from 'node:assert/strict';

import { describeProcess } from './processes.mjs';

/** Kills the keeper of a command that this process started. */
export function killKeeperOf(pid) {
  const keeper = describeProcess(describeProcess(pid).parent);
  assert.equal(keeper.parent, process.pid);
  process.kill(keeper.pid, 'SIGKILL');
}

// What a test may need of its lane or its machine. Every lane defines the same tests, and reports those that it cannot
// run as skipped: `test('…', needs('Linux', 'root'), …)`. A skipped `describe` would hide the tests in it.
import assert from 'node:assert/strict';
import { existsSync, readFileSync } from 'node:fs';

import { canMakeCgroups } from './cgroups.mjs';
import { containment, isRoot, onBun, onLinux, onWindows } from './processes.mjs';

const MET = {
  Linux: onLinux,
  Windows: onWindows,
  'more than Wine': process.env.HOSTRUN_TEST_WINE !== '1',
  'a keeper or a job': containment !== 'process-group',
  Node: !onBun,
  root: isRoot,
  'a keeper': containment === 'subreaper',
  'a writable cgroup': canMakeCgroups,
  'no writable cgroup': !canMakeCgroups,
  'a throw-away machine': onLinux && readFileSync('/proc/cmdline', 'utf8').includes('hostrun.throwaway'),
  '/dev/full': existsSync('/dev/full'),
};

/** The options of a test. Each need is a name from `MET`, or `[name, whether it is met]`. */
export function needs(...list) {
  const pairs = list.map((need) =>
    Array.isArray(need) ? need : [need, MET[need] ?? assert.fail(`unknown need: ${need}`)],
  );
  const unmet = pairs.filter(([, met]) => !met).map(([name]) => name);
  return { skip: unmet.length > 0 && `needs ${unmet.join(' and ')}` };
}

// Like Node's, `spawn` ignores options that it does not know. A slip in one of hostrun's would lose a limit unseen.

/** With those that `spawn` cannot honour, so that none of them is ignored either. */
const OWN_OPTIONS = [
  'timeoutMs',
  'idleTimeoutMs',
  'killGraceMs',
  'drainMs',
  'containment',
  'cgroup',
  'sandbox',
  'extraEnv',
  'maxMemoryBytes',
  'maxProcesses',
  'maxOutputBytes',
];

const MAX_EDITS = 2;
const UNIT = /(ms|millis|milliseconds|secs?|seconds|bytes|[kmg]i?b)$/;

/** The option of hostrun's that `name` is, but for its case, its unit or two letters. */
export function nearMissOf(name: string): string | undefined {
  const given = name.toLowerCase().replaceAll(/[-_]/g, '');
  return OWN_OPTIONS.find((option) => {
    const own = option.toLowerCase();
    return given.replace(UNIT, '') === own.replace(UNIT, '') || isWithin(MAX_EDITS, given, own);
  });
}

function isWithin(edits: number, a: string, b: string): boolean {
  if (edits < Math.abs(a.length - b.length)) return false;
  if (a === '' || b === '') return true;
  const [restOfA, restOfB] = [a.slice(1), b.slice(1)];
  if (a[0] === b[0]) return isWithin(edits, restOfA, restOfB);
  return isWithin(edits - 1, restOfA, restOfB) || isWithin(edits - 1, restOfA, b) || isWithin(edits - 1, a, restOfB);
}

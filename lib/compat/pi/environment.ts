import { onWindows, variable } from '../../windows.js';

/** Enough to find programs and to print text. None of them holds a secret. */
const INHERITED = [
  'COLORTERM',
  'HOME',
  'LANG',
  'LC_ALL',
  'LC_CTYPE',
  'LOGNAME',
  'PATH',
  'SHELL',
  'TERM',
  'TMPDIR',
  'USER',
  ...(onWindows ? 'APPDATA ComSpec LOCALAPPDATA PATHEXT SystemRoot TEMP TMP USERNAME USERPROFILE'.split(' ') : []),
];

/**
 * A worker's whole environment: the path, user, locale and terminal variables of `inherited`, then all of `explicit`.
 * A key or a token reaches the worker only through `explicit`, where `undefined` changes nothing.
 */
export function workerEnvironment(
  inherited: NodeJS.ProcessEnv = process.env,
  explicit: NodeJS.ProcessEnv = {},
): NodeJS.ProcessEnv {
  const variables = [
    ...INHERITED.map((name) => [name, variable(inherited, name)] as const),
    ...Object.entries(explicit),
  ];
  return Object.fromEntries(variables.filter(([, value]) => value !== undefined));
}

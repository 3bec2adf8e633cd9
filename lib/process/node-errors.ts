// The errors of `child_process`, in its shapes.
import { constants } from 'node:os';
import { getSystemErrorMap } from 'node:util';

import { onWindows } from '../windows.js';

/** On Windows, libuv has numbers of its own. */
const errnos = (): [string, number][] =>
  onWindows ? [...getSystemErrorMap()].map(([errno, [code]]) => [code, -errno]) : Object.entries(constants.errno);

/** `error` is a code, such as `'ENOENT'`, or its number. */
export function systemError(error: string | number, syscall: string, cause?: unknown): NodeJS.ErrnoException {
  const [code, errno] = errnos().find((entry) => entry.includes(error)) ?? ['UNKNOWN', Number(error)];
  const options = cause === undefined ? undefined : { cause };
  return Object.assign(new Error(`${syscall} ${code}`, options), { errno: -errno, code, syscall });
}

export function abortError(cause: unknown): Error {
  return Object.assign(new Error('The operation was aborted', { cause }), { code: 'ABORT_ERR', name: 'AbortError' });
}

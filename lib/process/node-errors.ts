// The errors of `child_process`, in its shapes.
import { constants } from 'node:os';
import { getSystemErrorMap } from 'node:util';

import { onWindows } from '../windows.js';

const ERRNOS: Record<string, number> = constants.errno;

/** `error` is a code, such as `'ENOENT'`, or its number. */
export function systemError(error: string | number, syscall: string, cause?: unknown): NodeJS.ErrnoException {
  const [code, errno] = Object.entries(ERRNOS).find((entry) => entry.includes(error)) ?? ['UNKNOWN', Number(error)];
  const options = cause === undefined ? undefined : { cause };
  return Object.assign(new Error(`${syscall} ${code}`, options), { errno: libuvNumber(code) ?? -errno, code, syscall });
}

/** On Windows, libuv has numbers of its own. */
function libuvNumber(code: string): number | undefined {
  return onWindows ? [...getSystemErrorMap()].find(([, [name]]) => name === code)?.[0] : undefined;
}

export function abortError(cause: unknown): Error {
  return Object.assign(new Error('The operation was aborted', { cause }), { code: 'ABORT_ERR', name: 'AbortError' });
}

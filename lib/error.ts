import type { ShellResult } from './native.js';
import type { RunResult } from './process/run.js';

/** A call could not start, or was misused. How a run ended is in its result, and is an error only under `check`. */
export class HostrunError extends Error {
  override readonly name = 'HostrunError';

  /** Stable, unlike the message: `'ENOENT'`, `'BAD_CWD'`, `'INVALID_OPTION'` and so on. */
  readonly code: string;

  /** For `'COMMAND_FAILED'`, what the call would have given without `check`. */
  declare readonly result?: RunResult<string | Buffer> | ShellResult;

  constructor(code: string, message: string, options?: { cause?: unknown }) {
    super(message, options);
    this.code = code;
  }
}

/** The addon's errors are plain ones with a code and no stack. Any other error is returned as it is. */
export function fromNative(error: unknown): unknown {
  if (!(error instanceof Error) || error instanceof HostrunError) return error;
  const { code } = error as { code?: unknown };
  return typeof code === 'string' && /^[A-Z][A-Z0-9_]+$/.test(code) ? new HostrunError(code, error.message) : error;
}

/** Calls the addon, and throws its error as a `HostrunError`. */
export function callNative<T>(call: () => T): T {
  try {
    return call();
  } catch (error) {
    throw fromNative(error);
  }
}

/** Awaits the addon, and rejects with its error as a `HostrunError`. */
export async function awaitNative<T>(call: () => Promise<T>): Promise<T> {
  try {
    return await call();
  } catch (error) {
    throw fromNative(error);
  }
}

// Signals and exit codes, by the conventions of shells and of `timeout`.
import { constants } from 'node:os';

import { onWindows } from '../windows.js';
import { UsageError } from './flags.js';
import { complain, outputLost } from './output.js';

export const TIMED_OUT = 124;

export const ENDING_SIGNALS = ['SIGINT', 'SIGTERM', 'SIGHUP', onWindows ? 'SIGBREAK' : 'SIGQUIT'] as const;

let wasInterrupted = false;

export function exitCodeOfSignal(name: string): number {
  // Windows has no SIGPIPE.
  if (name === 'SIGPIPE') return 141;
  return 128 + (constants.signals[name as NodeJS.Signals] ?? Number(/\d+$/.exec(name)?.[0] ?? 0));
}

export function exitCodeOfError(error: NodeJS.ErrnoException, command: string): number {
  const { code, message } = error;
  // The same codes come from other files, such as a transcript or a path of the sandbox.
  if (message.startsWith('command "')) return code === 'ENOENT' ? 127 : 126;
  // The low codes belong to the command.
  if (command === 'run') return 125;
  const isRefused = code === 'INVALID_OPTION' || (code === 'UNSUPPORTED' && message.startsWith('option '));
  return error instanceof UsageError || isRefused ? 2 : 1;
}

/** Calls `listener` in place of dying. */
export function onEndingSignal(listener: (name: NodeJS.Signals) => void): void {
  for (const name of ENDING_SIGNALS) {
    process.on(name, () => {
      wasInterrupted ||= name === 'SIGINT' && !onWindows;
      listener(name);
    });
  }
}

/** Aborts at an ending signal, or when nobody reads the output. Its reason is the exit code. */
export function interruption(): AbortSignal {
  const controller = new AbortController();
  onEndingSignal((name) => controller.abort(exitCodeOfSignal(name)));
  outputLost.addEventListener('abort', () => controller.abort(exitCodeOfSignal('SIGPIPE')));
  return controller.signal;
}

/** Lets the process end once its output is written. */
export function leave(exitCode: number): void {
  process.exitCode = exitCode;
  for (const name of ENDING_SIGNALS) process.removeAllListeners(name);
  process.once('beforeExit', () => {
    // A shell leaves a loop or a script at Ctrl-C only if its command died of the signal.
    if (wasInterrupted && exitCode === exitCodeOfSignal('SIGINT')) process.kill(process.pid, 'SIGINT');
    if (!outputLost.aborted) return;
    const { code, message } = outputLost.reason as NodeJS.ErrnoException;
    const isClosed = code === 'EPIPE' || code === 'ECONNRESET';
    if (!isClosed) complain(`the output could not be written: ${message}`);
    process.exitCode = isClosed ? exitCodeOfSignal('SIGPIPE') : 1;
  });
}

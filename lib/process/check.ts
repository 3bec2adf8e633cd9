// The option `check`.
import { stripVTControlCharacters } from 'node:util';

import { HostrunError } from '../error.js';
import type { OutputOptions } from './output.js';

const MAX_QUOTED_CHARACTERS = 2000;

type Result = NonNullable<HostrunError['result']>;

const CAUSES: Record<Exclude<Result['reason'], 'exited' | 'signaled'>, string> = {
  timeout: 'timed out',
  idle: 'was silent for longer than idleTimeoutMs',
  aborted: 'was aborted',
  stopped: 'was stopped',
  overflow: 'wrote more than maxOutputBytes',
  memory: 'took more than maxMemoryBytes',
  processes: 'had more than maxProcesses',
  skipped: 'was not run, because its directory is gone',
};

/** `subject` names the program, and must hold none of its arguments, which can be secrets. */
export function commandFailed(subject: string, result: Result, { mergeOutput }: OutputOptions): HostrunError {
  const quoted = endOf(mergeOutput ? result.stdout : result.stderr);
  const error = new HostrunError('COMMAND_FAILED', `${subject} ${causeOf(result)}${quoted && `:\n${quoted}`}`);
  // Not enumerable, or a logger would copy all of the output.
  return Object.defineProperty(error, 'result', { value: result, configurable: true, writable: true });
}

function causeOf({ reason, exitCode, signal }: Result): string {
  if (reason === 'exited') return `exited with code ${exitCode}`;
  if (reason === 'signaled') return signal === null ? 'ended, and its status was lost' : `was killed by ${signal}`;
  return CAUSES[reason];
}

function endOf(output: string | Buffer): string {
  // A character has up to four bytes, so one that this tears is cut off below.
  const text = typeof output === 'string' ? output : output.subarray(-4 * (MAX_QUOTED_CHARACTERS + 1)).toString();
  const end = text.slice(-MAX_QUOTED_CHARACTERS).replace(/^[\udc00-\udfff]/, '');
  return (end.length < text.length ? '…' : '') + stripVTControlCharacters(end).trimEnd();
}

import { abortable } from '../../abort.js';
import * as native from '../../native.js';
import { aName, anArgument, arrayOf, aString, checkOptions } from '../../options.js';
import { PROCESS_CHECKS, toNativeOptions } from '../../process/options.js';
import { refuseGuards } from '../unconfined.js';
import type { HostName } from './checks.js';
import { MAX_STREAM_BYTES } from './events.js';

export const MAX_STDERR_BYTES = 64 * 1024;

/** What `runClaudeProcess` and `runCodexProcess` run. */
export interface Command {
  /** The program, then its arguments. */
  argv: string[];
  cwd: string;
  /** The whole environment. */
  env: Record<string, string>;
  /** Written to stdin, which is then closed. */
  input?: string;
  timeoutMs: number;
  signal?: AbortSignal;
}

/** How a process ended, and what it wrote. */
export interface Output {
  /** 128 + the signal's number, if one ended the process. */
  code: number;
  out: string;
  err: string;
}

const OVERFLOW = {
  Claude: 'Claude process output exceeds its limit',
  Codex: 'Codex event stream exceeds the size limit',
};

/**
 * Runs Claude to its end, and resolves when every process that it started is gone.
 *
 * It rejects on a timeout, an abort, more than 8 MiB of stdout or 64 KiB of stderr, and output that is not UTF-8.
 */
export function runClaudeProcess(options: Omit<Command, 'input'>): Promise<Output> {
  return execute('Claude', options);
}

/**
 * Runs Codex to its end, and resolves when every process that it started is gone.
 *
 * It rejects on a timeout, an abort, and stdout that is more than 8 MiB or not UTF-8.
 */
export async function runCodexProcess(options: Command): Promise<Omit<Output, 'err'>> {
  const { code, out } = await execute('Codex', options);
  return { code, out };
}

export async function execute(host: HostName, command: Command, state?: native.SevroState): Promise<Output> {
  refuseGuards(command, `run${host}Process`);
  const { argv, cwd, env, input, timeoutMs } = command;
  const signal = command.signal ?? undefined;
  const cancelled = `${host} run cancelled`;
  if (signal?.aborted) throw new Error(cancelled);

  // Given no time to exit, Claude leaves its sandbox's mount points in the workspace, as empty files.
  const killGraceMs = host === 'Claude' && state ? undefined : 0;
  // sevro hands its timeout to setTimeout, for which a deadline that has passed is 1 ms.
  const options = { cwd, env, signal, timeoutMs: Math.max(timeoutMs, 1), killGraceMs };
  checkOptions(options, PROCESS_CHECKS);
  arrayOf(anArgument)(argv, 'argv');
  const [program = '', ...args] = argv;
  aName(program, 'argv[0]');
  if (input !== undefined) aString(input, 'input');

  const stderrIsIncidental = host === 'Codex';
  const limits = { maxStdoutBytes: MAX_STREAM_BYTES, maxStderrBytes: MAX_STDERR_BYTES, stderrIsIncidental };
  const { exit, code, cleaned, stdout, stderr } = await abortable(signal, (cancellation) =>
    native.sevroRun({ program, args, input, ...limits }, toNativeOptions(options), state, cancellation),
  );

  const diagnostics = stderr.toString();
  return withStderr(diagnostics, () => {
    if (exit.reason === 'aborted') throw new Error(cancelled);
    if (exit.reason === 'timeout') throw new Error(`${host} run timed out`);
    if (exit.reason === 'overflow') throw new Error(OVERFLOW[host]);
    if (!cleaned) throw new Error(`${host} processes could not be confirmed gone`);
    const strict = new TextDecoder('utf-8', { fatal: true });
    return { code, out: strict.decode(stdout), err: stderrIsIncidental ? diagnostics : strict.decode(stderr) };
  });
}

/** Gives whatever `step` throws the CLI's stderr as its `cause`. */
export function withStderr<T>(cause: string, step: () => T): T {
  try {
    return step();
  } catch (error) {
    throw Object.assign(error as Error, { cause });
  }
}

/** A `then` handler for a command that has to exit with 0. */
export function succeeded(message: string): (output: Output) => Output {
  return (output) => {
    if (output.code === 0) return output;
    throw new Error(message, { cause: output.err });
  };
}

export const hostPath = (): string => process.env.PATH ?? '/usr/bin:/bin';

import { run, type RunResult } from '../../process/run.js';
import { refuseGuards } from '../unconfined.js';
import { workerEnvironment } from './environment.js';
import { spawnError } from './launch.js';
import { assertSafeWorkerCommand } from './policy.js';

/** A program and its arguments. No shell reads them. */
export interface VerificationCommand {
  command: string;
  args?: string[];
}

/** How a verification went. */
export interface VerificationResult {
  ok: boolean;
  /** The command and its arguments, joined by spaces. */
  command: string;
  /** 1 if it failed without a code of its own. */
  exitCode: number;
  /** Stdout, then stderr. After a failure the cause follows, and only the last 262,144 characters are kept. */
  output: string;
  checkedAt: string;
}

const MAX_OUTPUT = 256 * 1024;

/**
 * Runs a check in `cwd`, with a worker's environment. Whatever it started is gone when the result comes.
 *
 * It rejects only if the policy does not allow the command, or for an option that it cannot honour.
 * A `timeoutMs` of 0 sets no limit.
 */
export async function verify(
  cwd: string,
  check: VerificationCommand = { command: 'git', args: ['diff', '--check'] },
  timeoutMs = 120_000,
): Promise<VerificationResult> {
  refuseGuards(check, 'verify');
  const { command, args = [] } = check;
  assertSafeWorkerCommand(command, args);
  const line = [command, ...args].join(' ');
  const verdict = (exitCode: number, output: string): VerificationResult => ({
    ok: exitCode === 0,
    command: line,
    exitCode,
    output: exitCode === 0 ? output : output.slice(-MAX_OUTPUT),
    checkedAt: new Date().toISOString(),
  });

  const env = workerEnvironment(process.env, { GIT_TERMINAL_PROMPT: '0' });
  const limits = { timeoutMs: timeoutMs === 0 ? undefined : timeoutMs, maxOutputBytes: MAX_OUTPUT };
  return run(command, args, { cwd: cwd || undefined, env, ...limits }).then(
    (ran) =>
      verdict(ran.ok ? 0 : ran.exitCode || 1, ran.stdout + ran.stderr + (ran.ok ? '' : cause(ran, line, timeoutMs))),
    (error: Error) => verdict(1, spawnError(error, command).message),
  );
}

/** In the words of Node's `execFile`, which callers match on. */
function cause({ reason, stderr, stdoutDroppedBytes }: RunResult, line: string, timeoutMs: number): string {
  if (reason === 'overflow') return `${stdoutDroppedBytes > 0 ? 'stdout' : 'stderr'} maxBuffer length exceeded`;
  return `Command failed: ${line}\n${stderr}${reason === 'timeout' ? `Timed out after ${timeoutMs} ms\n` : ''}`;
}

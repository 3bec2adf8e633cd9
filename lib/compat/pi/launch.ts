// A worker's start and end, in the words that pi uses for them.
import { fromNative, HostrunError } from '../../error.js';
import * as native from '../../native.js';
import { aName } from '../../options.js';
import { systemError } from '../../process/node-errors.js';
import { toNativeOptions } from '../../process/options.js';
import { workerEnvironment } from './environment.js';
import type { Settings } from './settings.js';
import type { WorkerExitReason, WorkerStartInput, WorkerStatus } from './types.js';

/** What Node reports for these, since it cannot tell them from a missing command. */
const MISSING = new Set(['BAD_CWD', 'BAD_INTERPRETER']);

export async function launch(
  { command, args = [], cwd, env }: WorkerStartInput,
  { mode, cgroupMode }: Settings,
  backlog: native.PiBacklog,
): Promise<native.PiWorker> {
  aName(command, 'command');
  const cgroup = process.platform === 'linux' ? cgroupMode : 'off';
  const options = toNativeOptions({ cwd: cwd || undefined, env: workerEnvironment(process.env, env), cgroup });
  try {
    return await native.piStartWorker(command, args, options, backlog, mode === 'claude-jsonl');
  } catch (error) {
    throw spawnError(fromNative(error) as Error, command);
  }
}

/** The error that `child_process` would have given. Its `cause` says more. */
export function spawnError(error: Error, command: string): Error {
  if (!(error instanceof HostrunError)) return error;
  if (error.code === 'NO_CGROUP') return new Error(`unable to attach worker to a cgroup: ${error.message}`);
  if (!MISSING.has(error.code) && !error.code.startsWith('E')) return error;
  const code = MISSING.has(error.code) ? 'ENOENT' : error.code;
  return Object.assign(systemError(code, `spawn ${command}`, error), { path: command });
}

export function statusAtEnd({ exit, cleaned }: native.PiEnd): Omit<WorkerStatus, 'handle'> {
  return {
    running: false,
    exitCode: exit.exitCode,
    signal: (exit.signal ?? undefined) as NodeJS.Signals | undefined,
    exitReason: exitReason(exit),
    processGroupCleaned: cleaned,
    ...(exit.cleanup.cgroup && { cgroupCleaned: cleaned }),
    ...(!cleaned && { cleanupError: `worker process group ${exit.pid} could not be confirmed gone` }),
  };
}

function exitReason({ reason, exitCode, signal }: native.Exit): WorkerExitReason {
  if (reason === 'stopped') return 'stopped';
  if (signal !== null) return 'crashed';
  if (exitCode === null) return 'unknown';
  return exitCode === 0 ? 'completed' : 'failed';
}

import { abortable } from '../../abort.js';
import { awaitNative } from '../../error.js';
import type { NativeAside, NativeShell, ShellResult } from '../../native.js';
import { aName, aTimeLimit, checkOptions } from '../../options.js';
import { environmentBlock } from '../../process/environment.js';
import { aSandbox, type SandboxOptions } from '../../process/sandbox.js';
import { endOf } from '../../shell/job.js';
import { aLine, openNative, withWholeOutput } from '../../shell/shell.js';
import { refuseOnWindows } from '../../windows.js';
import { refuseGuards } from '../unconfined.js';
import type { SandboxExecOptions, SandboxExecResult, SandboxService, SandboxWorkspace } from './contract.js';
import { allowedEnvironment } from './environment.js';
import { withSignals } from './signal.js';

export const SANDBOX_NAME = 'hostrun';
export const MAX_STREAM_BYTES = 16 * 1024 * 1024;

const DEFAULT_TIMEOUT_MS = 120_000;
const MAX_JOBS = 256;

/** The harness tells an abort by this name. */
class AbortedError extends Error {
  override readonly name = 'AbortedError';

  constructor() {
    super('aborted');
  }
}

/** A sandbox service for `@qvac/harness`. It cleans up after its commands, and with `sandbox` it isolates them. */
export function createSandbox(options: { sandbox?: SandboxOptions | undefined } = {}): SandboxService {
  refuseOnWindows('createSandbox');
  checkOptions(options, { sandbox: aSandbox });
  const sandbox = structuredClone(options.sandbox);
  return {
    name: SANDBOX_NAME,
    isolated: sandbox !== undefined,
    async open(workspaceDir) {
      aName(workspaceDir, 'workspaceDir');
      const env = allowedEnvironment(sandbox);
      return workspaceOn(await openNative({ cwd: workspaceDir, env, maxJobs: MAX_JOBS, sandbox }, true));
    },
  };
}

function workspaceOn(shell: NativeShell): SandboxWorkspace {
  return {
    async exec(command, options = {}) {
      const { timeoutMs = DEFAULT_TIMEOUT_MS, signal } = options;
      aLine(command, 'command');
      refuseGuards(options, 'exec');
      // A caller's budget may be down to a fraction of a millisecond, which it rounds to none.
      if (timeoutMs !== 0) aTimeLimit(timeoutMs, 'timeoutMs');
      if (signal?.aborted) throw new AbortedError();
      const result = await withSignals([signal], (own) =>
        abortable(own, (cancellation) =>
          shell.exec(command, timeoutMs, MAX_STREAM_BYTES, cancellation, aside(options)),
        ),
      );
      return toExecResult(await withWholeOutput(result), timeoutMs);
    },

    async start(command, options = {}) {
      aLine(command, 'command');
      refuseGuards(options, 'start');
      const job = await awaitNative(() => shell.start(command, aside(options)));
      const exited = endOf(job).then(({ exitCode }) => exitCode ?? 1);
      const stop = async (): Promise<void> => {
        job.stop();
        await exited;
      };
      return { exited, stop };
    },

    close: () => shell.close(),
  };
}

function aside({ cwd, env }: SandboxExecOptions): NativeAside {
  return { cwd: cwd ?? '.', env: environmentBlock(env ?? {}) };
}

/** To the harness, a timeout and an abort are errors. */
export function toExecResult({ reason, stdout, stderr, exitCode }: ShellResult, timeoutMs: number): SandboxExecResult {
  if (reason === 'timeout') throw new Error(`Command timed out after ${timeoutMs}ms`);
  if (reason === 'aborted') throw new AbortedError();
  return { stdout, stderr, exitCode: exitCode ?? 1 };
}

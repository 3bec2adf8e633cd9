// The options that every kind of run takes.
import type { Containment, NativeProcessOptions } from '../native.js';
import { aName, anInteger, anObject, aSignal, aTimeLimit, aWait, type Checks, oneOf } from '../options.js';
import { chosenEnvironment } from './environment.js';
import { aSandbox, type SandboxOptions, toNativeSandbox } from './sandbox.js';

/** The options of every call that starts a process. */
export interface ProcessOptions {
  /** The working directory. Default: the host's, at the call. */
  cwd?: string | undefined;
  /** The whole environment; its `PATH` finds the command. Default: `process.env`, at the call. */
  env?: Record<string, string | undefined> | undefined;
  /** Variables on top of `env` or its default. One that is `undefined` is removed. */
  extraEnv?: Record<string, string | undefined> | undefined;
  /** Kills the tree once its processes together hold more memory. It is sampled, so it can overshoot. Default: no limit. */
  maxMemoryBytes?: number | undefined;
  /** Kills the tree once it has more processes at one time. Threads do not count. Default: no limit. */
  maxProcesses?: number | undefined;
  /** Stops the tree after this long. Default: no limit. */
  timeoutMs?: number | undefined;
  /** Stops the tree after this long without output. Time paused, or held by backpressure, does not count. */
  idleTimeoutMs?: number | undefined;
  /** Stops the tree. If it has already aborted, nothing starts. */
  signal?: AbortSignal | undefined;
  /** From SIGTERM to SIGKILL when the tree is stopped; 0 kills at once. Default: 2000. */
  killGraceMs?: number | undefined;
  /** After the command exits, how long other processes may hold its pipes. Default: 1000. */
  drainMs?: number | undefined;
  /** Default: `'auto'`, which is the best that works here, unless `HOSTRUN_CONTAINMENT` names another. */
  containment?: 'auto' | 'subreaper' | 'process-group' | 'job' | undefined;
  /** Also puts the tree in a cgroup of its own, which holds even if its keeper is killed. Default: `'off'`. */
  cgroup?: 'off' | 'auto' | 'required' | undefined;
  /** Limits what the command may write, see and reach. Without `env`, it then gets only harmless variables. */
  sandbox?: SandboxOptions | undefined;
}

const aContainment = oneOf('auto', 'subreaper', 'process-group', 'job');

export const PROCESS_CHECKS: Checks<ProcessOptions> = {
  cwd: aName,
  env: anObject,
  extraEnv: anObject,
  maxMemoryBytes: anInteger(1, Number.MAX_SAFE_INTEGER),
  maxProcesses: anInteger(1, 2 ** 32 - 1),
  timeoutMs: aTimeLimit,
  idleTimeoutMs: aTimeLimit,
  signal: aSignal,
  killGraceMs: aWait,
  drainMs: aWait,
  containment: aContainment,
  cgroup: oneOf('off', 'auto', 'required'),
  sandbox: aSandbox,
};

/** Takes options that have passed `PROCESS_CHECKS`. The signal travels apart, through `abort.ts`. */
export function toNativeOptions(options: ProcessOptions): NativeProcessOptions {
  const { cwd, timeoutMs, idleTimeoutMs, killGraceMs, drainMs, cgroup, maxMemoryBytes, maxProcesses } = options;
  const env = chosenEnvironment(options);
  const containment = chooseContainment(options);
  return {
    cwd,
    env,
    timeoutMs,
    idleTimeoutMs,
    killGraceMs,
    drainMs,
    containment,
    cgroup,
    maxMemoryBytes,
    maxProcesses,
    sandbox: options.sandbox && toNativeSandbox(options.sandbox),
  };
}

function chooseContainment({ containment: asked = 'auto', sandbox }: ProcessOptions): Containment | undefined {
  if (asked !== 'auto') return asked;
  // The variable is only a preference, and a sandbox has its own needs.
  if (sandbox) return undefined;
  const preferred = process.env.HOSTRUN_CONTAINMENT || 'auto';
  aContainment(preferred, 'the variable HOSTRUN_CONTAINMENT');
  return preferred === 'auto' ? undefined : (preferred as Containment);
}

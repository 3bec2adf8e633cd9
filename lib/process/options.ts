// The options that every kind of run takes.
import type { Containment, NativeProcessOptions } from '../native.js';
import { aName, anObject, aSignal, aTimeLimit, aWait, type Checks, invalidOption, oneOf } from '../options.js';

/** The options of every call that starts a process. */
export interface ProcessOptions {
  /** The working directory. Default: the host's, at the call. */
  cwd?: string | undefined;
  /** The whole environment; its `PATH` finds the command. Default: `process.env`, at the call. */
  env?: Record<string, string | undefined> | undefined;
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
  /** Default: `'auto'`, which is `'subreaper'` wherever that works, unless `HOSTRUN_CONTAINMENT` names another. */
  containment?: 'auto' | 'subreaper' | 'process-group' | undefined;
  /** Also puts the tree in a cgroup of its own, which holds even if its keeper is killed. Default: `'off'`. */
  cgroup?: 'off' | 'auto' | 'required' | undefined;
}

const aContainment = oneOf('auto', 'subreaper', 'process-group');

export const PROCESS_CHECKS: Checks<ProcessOptions> = {
  cwd: aName,
  env: anObject,
  timeoutMs: aTimeLimit,
  idleTimeoutMs: aTimeLimit,
  signal: aSignal,
  killGraceMs: aWait,
  drainMs: aWait,
  containment: aContainment,
  cgroup: oneOf('off', 'auto', 'required'),
};

/** Takes options that have passed `PROCESS_CHECKS`. The signal travels apart, through `abort.ts`. */
export function toNativeOptions(options: ProcessOptions): NativeProcessOptions {
  const { cwd, timeoutMs, idleTimeoutMs, killGraceMs, drainMs, cgroup } = options;
  const env = environmentBlock(options.env ?? process.env);
  const containment = chooseContainment(options.containment);
  return { cwd, env, timeoutMs, idleTimeoutMs, killGraceMs, drainMs, containment, cgroup };
}

/** The host's variables at the last call. They seldom change, and comparing them is cheaper than checking them. */
let lastSeen: { names: string[]; values: unknown[]; block: string } | undefined;

/**
 * Read here at each call. On Bun and in a worker the addon cannot see changes to `process.env`, and elsewhere its
 * reading would race with a worker that shares the variables.
 */
export function environmentBlock(env: Record<string, unknown>, option = 'env'): string {
  if (env !== process.env) return blockOf(allKeys(env), env, option);
  // Asking `process.env` whether each name is enumerable takes as long as reading it.
  const names = Object.getOwnPropertyNames(env);
  const last = lastSeen;
  const isAsBefore = (name: string, index: number): boolean =>
    name === last?.names[index] && env[name] === last.values[index];
  if (names.length === last?.names.length && names.every(isAsBefore)) return last.block;
  const copy = Object.fromEntries(names.map((name) => [name, env[name]]));
  lastSeen = { names, values: names.map((name) => copy[name]), block: blockOf(names, copy, option) };
  return lastSeen.block;
}

function blockOf(names: string[], env: Record<string, unknown>, option: string): string {
  let block = '';
  for (const name of names) {
    const value = env[name];
    if (value === undefined) continue;
    if (name === '' || name.includes('=') || name.includes('\0')) {
      throw invalidOption(`a name in ${option} is empty, or contains '=' or a NUL character`);
    }
    if (typeof value !== 'string' && typeof value !== 'number' && typeof value !== 'boolean') {
      throw invalidOption(`${option}.${name} must be a string`);
    }
    const entry = `${name}=${value}`;
    if (entry.includes('\0')) throw invalidOption(`${option}.${name} must not contain a NUL character`);
    block += `${entry}\0`;
  }
  return block;
}

/** As in Node, inherited variables count. */
function allKeys(env: object): string[] {
  const names = [];
  for (const name in env) names.push(name);
  return names;
}

function chooseContainment(asked: ProcessOptions['containment'] = 'auto'): Containment | undefined {
  if (asked !== 'auto') return asked;
  const preferred = process.env.HOSTRUN_CONTAINMENT || 'auto';
  aContainment(preferred, 'the variable HOSTRUN_CONTAINMENT');
  return preferred === 'auto' ? undefined : (preferred as Containment);
}

import { MAX_TIMER_MS } from '../deadline.js';
import { oneOf } from '../../options.js';

/** How a {@link ProcessWorkerAdapter} runs its workers. */
export interface ProcessWorkerAdapterOptions {
  /** `process-pipe` (default) exchanges plain lines. `claude-jsonl` speaks Claude Code's stream-json. */
  mode?: 'process-pipe' | 'claude-jsonl';
  /** How long `stop` waits for queued input, and again between SIGTERM and SIGKILL. Default 2000. */
  terminationGraceMs?: number;
  /** How long after SIGKILL the worker's processes have to be gone. Less than 2000 counts as 2000. */
  killGraceMs?: number;
  /** How long a message may wait for the worker to read it. Default 10000. */
  inputWriteTimeoutMs?: number;
  /** The most chunks that wait for `readOutput`. Default 10000. */
  maxOutputChunks?: number;
  /** The most bytes that wait for `readOutput`. Default 8 MiB. */
  maxOutputBytes?: number;
  /** Whether each worker gets a cgroup on Linux. `auto` (default) goes on without one if it cannot be had. */
  cgroupMode?: 'off' | 'auto' | 'required';
}

export type Settings = Required<ProcessWorkerAdapterOptions>;

/** A busy machine can take this long to end processes that are already doomed. */
const MIN_KILL_GRACE_MS = 2000;

/** Checks the options, and fills in the defaults. */
export function settingsFrom(options: ProcessWorkerAdapterOptions): Settings {
  return {
    mode: choice('mode', options.mode ?? 'process-pipe', ['process-pipe', 'claude-jsonl']),
    terminationGraceMs: delay(options.terminationGraceMs ?? 2000),
    killGraceMs: Math.max(delay(options.killGraceMs ?? 0), MIN_KILL_GRACE_MS),
    inputWriteTimeoutMs: delay(options.inputWriteTimeoutMs ?? 10_000),
    maxOutputChunks: cap('maxOutputChunks', options.maxOutputChunks ?? 10_000),
    maxOutputBytes: cap('maxOutputBytes', options.maxOutputBytes ?? 8 * 1024 * 1024),
    cgroupMode: choice('cgroupMode', options.cgroupMode ?? 'auto', ['off', 'auto', 'required']),
  };
}

function choice<T extends string>(name: string, value: T, choices: readonly T[]): T {
  oneOf(...choices)(value, name);
  return value;
}

function delay(ms: number): number {
  if (!Number.isFinite(ms) || ms < 0) throw new Error('process termination delays must be finite and non-negative');
  return Math.min(ms, MAX_TIMER_MS);
}

function cap(name: string, value: number): number {
  if (!Number.isSafeInteger(value) || value < 1) throw new Error(`${name} must be a positive integer`);
  return value;
}

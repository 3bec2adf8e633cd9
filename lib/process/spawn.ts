import type { Readable, Stream, Writable } from 'node:stream';

import { Child } from './child.js';
import type { ProcessOptions } from './options.js';
import { planSpawn } from './spawn-plan.js';

/** A pipe, `/dev/null`, the host's own descriptor, another descriptor by its number or its stream, or another child's stream. */
export type StdioEntry = 'pipe' | 'overlapped' | 'ignore' | 'inherit' | number | Stream | null | undefined;

/** The options of `spawn`: those of every process, and those of `child_process.spawn` that it can honour. */
export interface SpawnOptions extends Omit<ProcessOptions, 'cwd'> {
  /** The working directory. Default: the host's. */
  cwd?: string | URL | undefined;
  /** For stdin, stdout, stderr and further descriptors, up to 32 in all. Default: `'pipe'` for the first three. */
  stdio?: 'pipe' | 'overlapped' | 'ignore' | 'inherit' | readonly StdioEntry[] | undefined;
  /** Joins the command and its arguments with spaces, unquoted, and gives them to `/bin/sh`, `cmd.exe` or this shell. */
  shell?: boolean | string | undefined;
  /** The name under which the command sees itself. */
  argv0?: string | undefined;
  /** Node's name for `timeoutMs`, where 0 is no limit. */
  timeout?: number | undefined;
  /** Replaces SIGTERM when the tree is stopped. */
  killSignal?: NodeJS.Signals | number | undefined;
  /** The command's user. Another than the host's needs root and Linux, and no `sandbox`. */
  uid?: number | undefined;
  /** The command's group, on the same terms. With either, it has no further groups. */
  gid?: number | undefined;
  /** Changes nothing: the command always leads its own session, and never outlives the host. */
  detached?: boolean | undefined;
  /** Changes nothing: a command never opens a console window. */
  windowsHide?: boolean | undefined;
  /** On Windows, joins the arguments with spaces, unquoted. Elsewhere it changes nothing. */
  windowsVerbatimArguments?: boolean | undefined;
}

type AllPiped = SpawnOptions & { stdio?: 'pipe' | undefined };

type Stdio = SpawnOptions['stdio'];

/** One word stands for all three entries, and a short tuple leaves the rest out. */
type EntryAt<Given, Fd> = Given extends readonly unknown[]
  ? Fd extends keyof Given
    ? Given[Fd]
    : number extends Given['length']
      ? Given[number] | undefined
      : undefined
  : Given;

type StreamFor<Entry, Pipe> = Entry extends 'pipe' | 'overlapped' | null | undefined ? Pipe : null;

type ChildWith<Given> = Child<
  StreamFor<EntryAt<Given, '0'>, Writable>,
  StreamFor<EntryAt<Given, '1'>, Readable>,
  StreamFor<EntryAt<Given, '2'>, Readable>
>;

/**
 * `child_process.spawn`, for a whole process tree: when the command ends, or the host does, so does all that it started.
 */
export function spawn(command: string, args?: readonly string[], options?: AllPiped): Child<Writable, Readable>;
/** As `spawn`, without arguments. */
export function spawn(command: string, options: AllPiped): Child<Writable, Readable>;
/** As `spawn`, where each stream is there or null, as `stdio` says. */
export function spawn<const Given extends Stdio>(
  command: string,
  args: readonly string[] | undefined,
  options: SpawnOptions & { stdio: Given },
): ChildWith<Given>;
/** As `spawn`, without arguments, where each stream is there or null, as `stdio` says. */
export function spawn<const Given extends Stdio>(
  command: string,
  options: SpawnOptions & { stdio: Given },
): ChildWith<Given>;
/** As `spawn`, where `stdio` may leave a stream null. */
export function spawn(command: string, args?: readonly string[], options?: SpawnOptions): Child;
/** As `spawn`, without arguments, where `stdio` may leave a stream null. */
export function spawn(command: string, options: SpawnOptions): Child;
export function spawn(command: string, args?: readonly string[] | SpawnOptions, options?: SpawnOptions): Child {
  return new Child(planSpawn(command, args, options));
}

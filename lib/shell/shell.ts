import { tmpdir } from 'node:os';
import { resolve } from 'node:path';

import { linkAbort } from '../abort.js';
import { awaitNative, HostrunError } from '../error.js';
import * as native from '../native.js';
import {
  aName,
  anArgument,
  anInteger,
  anObject,
  aSignal,
  aTimeLimit,
  type Check,
  checkOptions,
  type Checks,
  invalidOption,
} from '../options.js';
import { commandFailed } from '../process/check.js';
import { defaultEnvironment } from '../process/environment.js';
import { withLiveOutput } from '../process/live.js';
import { PROCESS_CHECKS, toNativeOptions } from '../process/options.js';
import { OUTPUT_CHECKS, type OutputOptions } from '../process/output.js';
import type { SandboxOptions } from '../process/sandbox.js';
import { wholeSize } from '../terminal/size.js';
import { wholeText } from '../text.js';
import { type Job, JOB_CHECKS, type JobOptions, ShellJob } from './job.js';
import { Queue } from './queue.js';

/** The options of `openShell`. */
export interface ShellOptions {
  /** Where the shell starts, and returns to if its directory is deleted. Default: the host's directory. */
  cwd?: string | undefined;
  /** The whole first environment. Default: `process.env` at the call, or with `sandbox` its harmless variables. */
  env?: Record<string, string | undefined> | undefined;
  /** Variables on top of `env` or its default. One that is `undefined` is removed. */
  extraEnv?: Record<string, string | undefined> | undefined;
  /** For all lines and jobs together. Beyond it, the one that holds the most is killed. Default: no limit. */
  maxMemoryBytes?: number | undefined;
  /** The same for the number of processes, in which each line's own shell counts. Default: no limit. */
  maxProcesses?: number | undefined;
  /** One sandbox for all lines and jobs, which share its `/tmp`, its loopback and its processes. Default: none. */
  sandbox?: SandboxOptions | undefined;
  /** dash, bash or zsh, by name or path. Only bash and zsh keep functions and aliases. Default: `'/bin/sh'`. */
  shell?: string | undefined;
  /** How many jobs may run at once. Default: 16. */
  maxJobs?: number | undefined;
}

/** The options of `Shell.exec`. */
export interface ExecOptions extends OutputOptions {
  /** Stops the line's processes this long after it starts. Default: 30 minutes. */
  timeoutMs?: number | undefined;
  /** Stops the line's processes. If it aborts before the line starts, the call rejects with its reason. */
  signal?: AbortSignal | undefined;
  /** The most that the result holds of each of stdout and stderr. Default: 1 MiB. */
  maxOutputBytes?: number | undefined;
}

/** A shell that keeps its directory and exported variables from line to line. */
export interface Shell extends AsyncDisposable {
  /** Where the next line will start. */
  readonly cwd: string;
  /** The running jobs and the latest 64 that have ended, oldest first. */
  readonly jobs: Job[];
  /** Runs a line after those before it, and resolves when its shell exits. What it leaves behind lives until `close`. */
  exec(line: string, options?: ExecOptions): Promise<native.ShellResult>;
  /** Starts a line in the background at once, with the current directory and variables. */
  start(line: string, options?: JobOptions): Promise<Job>;
  /** Resolves when every process and file of this shell is gone. */
  close(): Promise<void>;
}

const MIB = 1024 * 1024;
const DEFAULT_SHELL = '/bin/sh';
const DEFAULT_TIMEOUT_MS = 30 * 60 * 1000;
const DEFAULT_MAX_JOBS = 16;
const MAX_ENDED_JOBS = 64;
const MAX_LINE_BYTES = 64 * MIB;

/** With no terminal, a pager or an editor would hang or fail obscurely. Git takes `true` as "keep the message". */
const NON_INTERACTIVE = {
  PAGER: 'cat',
  GIT_PAGER: 'cat',
  GIT_EDITOR: 'true',
  EDITOR: 'false',
  VISUAL: 'false',
  GIT_TERMINAL_PROMPT: '0',
};

const SHELL_CHECKS: Checks<ShellOptions> = {
  cwd: aName,
  env: anObject,
  shell: aName,
  maxJobs: anInteger(1, 4096),
  extraEnv: PROCESS_CHECKS.extraEnv,
  maxMemoryBytes: PROCESS_CHECKS.maxMemoryBytes,
  maxProcesses: PROCESS_CHECKS.maxProcesses,
  sandbox: PROCESS_CHECKS.sandbox,
};
const EXEC_CHECKS: Checks<ExecOptions> = {
  ...OUTPUT_CHECKS,
  timeoutMs: aTimeLimit,
  signal: aSignal,
  maxOutputBytes: anInteger(0, 256 * MIB),
};

export const aLine: Check = (value, name) => {
  anArgument(value, name);
  if (Buffer.byteLength(value as string) > MAX_LINE_BYTES)
    throw invalidOption(`${name} is over ${MAX_LINE_BYTES} bytes`);
};

/** With `privateTmp`, commands get a `TMPDIR` of their own, which goes with the shell. */
export function openNative(options: ShellOptions, privateTmp: boolean): Promise<native.NativeShell> {
  const { shell: program = DEFAULT_SHELL, maxJobs = DEFAULT_MAX_JOBS } = options;
  const root = resolve(options.cwd ?? '');
  const shell = { program, root, maxJobs, tmp: resolve(tmpdir()), privateTmp };
  return awaitNative(() => native.openShell(shell, toNativeOptions({ ...options, cwd: root })));
}

export async function withWholeOutput(result: native.ShellResult): Promise<native.ShellResult> {
  return { ...result, stdout: await wholeText(result.stdout), stderr: await wholeText(result.stderr) };
}

/** Opens a shell that keeps its directory and exported variables from line to line, and runs background jobs. */
export function openShell(options: ShellOptions = {}): Promise<Shell> {
  return openSession(options);
}

export async function openSession(options: ShellOptions, { privateTmp = false } = {}): Promise<Session> {
  checkOptions(options, SHELL_CHECKS);
  const env = options.env
    ? { ...NON_INTERACTIVE, ...options.env }
    : { ...defaultEnvironment(options), ...NON_INTERACTIVE };
  return new Session(await openNative({ ...options, env }, privateTmp), options.shell ?? DEFAULT_SHELL);
}

export class Session implements Shell {
  readonly #native: native.NativeShell;
  readonly #name: string;
  readonly #jobs = new Set<Job>();
  #jobCount = 0;
  readonly #lines = new Queue();
  #closed: Promise<void> | undefined;

  constructor(shell: native.NativeShell, program: string) {
    this.#native = shell;
    this.#name = JSON.stringify(program);
  }

  /** Runs a line at once, beside the others. Its state is not kept. */
  static async execAside(
    session: Session,
    line: string,
    aside: native.NativeAside,
    timeoutMs: number,
  ): Promise<native.ShellResult> {
    return withWholeOutput(await awaitNative(() => session.#open().exec(line, timeoutMs, MIB, undefined, aside)));
  }

  get cwd(): string {
    return this.#native.cwd;
  }

  get jobs(): Job[] {
    return [...this.#jobs];
  }

  async exec(line: string, options: ExecOptions = {}): Promise<native.ShellResult> {
    aLine(line, 'line');
    checkOptions(options, EXEC_CHECKS);
    const { timeoutMs = DEFAULT_TIMEOUT_MS, maxOutputBytes = MIB, mergeOutput, onOutput, signal } = options;
    const result = await this.#lines.add(signal, () =>
      withLiveOutput({ onOutput, signal, timeoutMs }, (cancellation, live) =>
        this.#open().exec(line, timeoutMs, maxOutputBytes, cancellation, undefined, mergeOutput, live),
      ).then(withWholeOutput),
    );
    if (options.check && !result.ok) throw commandFailed(`a line of ${this.#name}`, result, options);
    return result;
  }

  async start(line: string, options: JobOptions = {}): Promise<Job> {
    aLine(line, 'line');
    checkOptions(options, JOB_CHECKS);
    const { terminal, timeoutMs, signal } = options;
    const size = terminal ? wholeSize(terminal === true ? {} : terminal) : undefined;
    const { cancellation, release } = linkAbort(signal);
    const starting = awaitNative(() => this.#open().start(line, undefined, size, timeoutMs, cancellation));
    starting.catch(release);
    const started = await starting;
    const job = new ShellJob(`job-${++this.#jobCount}`, line, started, size);
    this.#jobs.add(job);
    void job.exited.then(() => {
      release();
      const ended = this.jobs.filter(({ status }) => status !== 'running');
      for (const oldest of ended.slice(0, -MAX_ENDED_JOBS)) this.#jobs.delete(oldest);
    });
    return job;
  }

  close(): Promise<void> {
    this.#closed ??= this.#native.close().then(async () => {
      await Promise.all(this.jobs.map(({ exited }) => exited));
    });
    return this.#closed;
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.close();
  }

  #open(): native.NativeShell {
    if (this.#closed) throw new HostrunError('CLOSED', 'the shell is closed');
    return this.#native;
  }
}

import { awaitNative } from '../error.js';
import type { Exit, JobOutput, NativeJob, NativeSize } from '../native.js';
import { anInteger, aSignal, aTimeLimit, aWait, checkOptions, type Checks, expecting, isObject } from '../options.js';
import { aPattern, Deadline, DEFAULT_WAIT_MS, Search } from '../search.js';
import { SIZE_CHECKS, type TerminalSize } from '../terminal/size.js';
import { OpenTerminal, type Terminal } from '../terminal/terminal.js';
import { wholeText } from '../text.js';

/** The options of `Shell.start`. */
export interface JobOptions {
  /** Runs the line on a terminal of its own, which is then the job's `terminal`. Default: false. */
  terminal?: boolean | TerminalSize | undefined;
  /** Stops all of the job's processes after this long. Default: no limit. */
  timeoutMs?: number | undefined;
  /** Stops all of the job's processes. If it has already aborted, the call rejects with its reason. */
  signal?: AbortSignal | undefined;
}

/** The options of `Job.read`. */
export interface JobReadOptions {
  /** A byte offset: the `next` of the last read. Default: 0. */
  since?: number | undefined;
  /** If there is nothing new, how long to wait for output or for the job's end. Default: 0, or with `until` 30 seconds. */
  waitMs?: number | undefined;
  /** Waits until the text from `since` has this, and not only for any output. */
  until?: string | RegExp | undefined;
}

/** A line that runs in the background. */
export interface Job {
  /** Unique within its shell. */
  readonly id: string;
  readonly command: string;
  /** `'running'` until its last process is gone. */
  readonly status: 'running' | 'exited' | 'stopped';
  /** Resolves when its last process is gone and its log is complete. */
  readonly exited: Promise<Exit>;
  /** Null unless it was started with `terminal`. */
  readonly terminal: Terminal | null;
  /** Reads its log, which holds the latest 4 MiB of stdout and stderr together. */
  read(options?: JobReadOptions): Promise<JobOutput>;
  /** Ends all of its processes. Harmless if it has ended. */
  stop(): Promise<Exit>;
}

const aBooleanOrSize = expecting('true, false or a size', (value) => typeof value === 'boolean' || isObject(value));

export const JOB_CHECKS: Checks<JobOptions> = {
  terminal(value, name) {
    aBooleanOrSize(value, name);
    if (isObject(value)) checkOptions(value, SIZE_CHECKS, name);
  },
  timeoutMs: aTimeLimit,
  signal: aSignal,
};

const READ_CHECKS: Checks<JobReadOptions> = {
  since: anInteger(0, Number.MAX_SAFE_INTEGER),
  waitMs: aWait,
  until: aPattern,
};

/** Resolves when the job's last process is gone. */
export async function endOf(job: NativeJob): Promise<Exit> {
  const exit = await job.finished();
  job.declareSize();
  return exit;
}

export class ShellJob implements Job {
  readonly id: string;
  readonly command: string;
  status: Job['status'] = 'running';
  readonly exited: Promise<Exit>;
  readonly terminal: Terminal | null;
  readonly #native: NativeJob;

  constructor(id: string, command: string, native: NativeJob, size: NativeSize | undefined) {
    this.id = id;
    this.command = command;
    this.#native = native;
    this.exited = endOf(native).then((exit) => {
      // The shell of `server &` has exited by itself long before the server is stopped.
      this.status = ['exited', 'signaled'].includes(exit.reason) && exit.cleanup.killed === 0 ? 'exited' : 'stopped';
      return exit;
    });
    const terminal = native.terminal();
    this.terminal = terminal && size ? new OpenTerminal(terminal, size, this.exited) : null;
  }

  async read(options: JobReadOptions = {}): Promise<JobOutput> {
    checkOptions(options, READ_CHECKS);
    const { since = 0, until, waitMs = until === undefined ? 0 : DEFAULT_WAIT_MS } = options;
    if (until === undefined) return this.#read(since, waitMs);
    const matched = await this.#waitFor(new Search(until), since, new Deadline(waitMs));
    return { ...(await this.#read(since, 0)), matched };
  }

  async #waitFor(search: Search, since: number, deadline: Deadline): Promise<boolean> {
    for (let from = since, waitMs = 0; ; waitMs = deadline.leftMs) {
      const isLast = this.status !== 'running' || deadline.leftMs === 0;
      const { text, next, droppedBytes } = await this.#read(from, waitMs);
      if (droppedBytes > 0) search.restart();
      if ((await search.add(text, '', () => deadline.isLongPast)) !== null) return true;
      if (isLast || deadline.isLongPast) return false;
      from = next;
    }
  }

  async #read(since: number, waitMs: number): Promise<JobOutput> {
    const [output, ended] = await awaitNative(() => this.#native.read(since, waitMs));
    // A reader that loops while the status is 'running' must not spin on a log that has ended.
    if (ended) await this.exited;
    return { ...output, text: await wholeText(output.text) };
  }

  stop(): Promise<Exit> {
    this.#native.stop();
    return this.exited;
  }
}

import { awaitNative } from '../error.js';
import type { Exit, JobOutput, NativeJob } from '../native.js';
import { anInteger, aWait, checkOptions, type Checks } from '../options.js';
import { wholeText } from '../text.js';

/** The options of `Job.read`. */
export interface JobReadOptions {
  /** A byte offset: the `next` of the last read. Default: 0. */
  since?: number | undefined;
  /** If there is nothing new, how long to wait for output or for the job's end. Default: 0. */
  waitMs?: number | undefined;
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
  /** Reads its log, which holds the latest 4 MiB of stdout and stderr together. */
  read(options?: JobReadOptions): Promise<JobOutput>;
  /** Ends all of its processes. Harmless if it has ended. */
  stop(): Promise<Exit>;
}

const READ_CHECKS: Checks<JobReadOptions> = { since: anInteger(0, Number.MAX_SAFE_INTEGER), waitMs: aWait };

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
  readonly #native: NativeJob;

  constructor(id: string, command: string, native: NativeJob) {
    this.id = id;
    this.command = command;
    this.#native = native;
    this.exited = endOf(native).then((exit) => {
      // The shell of `server &` has exited by itself long before the server is stopped.
      this.status =
        ['stopped', 'memory', 'processes'].includes(exit.reason) || exit.cleanup.killed > 0 ? 'stopped' : 'exited';
      return exit;
    });
  }

  async read(options: JobReadOptions = {}): Promise<JobOutput> {
    checkOptions(options, READ_CHECKS);
    const [output, ended] = await awaitNative(() => this.#native.read(options.since ?? 0, options.waitMs ?? 0));
    // A reader that loops while the status is 'running' must not spin on a log that has ended.
    if (ended) await this.exited;
    return { ...output, text: await wholeText(output.text) };
  }

  stop(): Promise<Exit> {
    this.#native.stop();
    return this.exited;
  }
}

import { HostrunError } from '../../error.js';
import type { SandboxOptions } from '../../process/sandbox.js';
import type { Job } from '../../shell/job.js';
import { Queue } from '../../shell/queue.js';
import { openSession, type Session, type Shell } from '../../shell/shell.js';
import { allowedEnvironment } from './environment.js';
import { Guidance } from './project.js';

const MAX_JOBS = 4;

/** Each holds its log in memory. */
const MAX_ENDED_JOBS = 64;

export interface RunJob {
  readonly command: string;
  readonly job: Job;
  /** Only for a job that ended by itself. */
  exitCode?: number;
}

/** What one run of the harness has: a shell for each project folder, and jobs. */
export class Run {
  readonly jobs = new Map<string, RunJob>();
  /** Its foreground commands. */
  readonly calls = new Queue();
  readonly #shells = new Map<string, Promise<Session>>();
  readonly #policy: () => SandboxOptions | undefined;
  #starting = 0;
  #ended = false;

  /** `policy` is asked for each new shell. */
  constructor(policy: () => SandboxOptions | undefined) {
    this.#policy = policy;
  }

  async shell(root: string): Promise<Session> {
    // A call that was under way must not open a shell that nobody would close.
    if (this.#ended) throw new Error('the run has ended');
    let shell = this.#shells.get(root);
    if (!shell) {
      const sandbox = this.#policy();
      shell = openSession({ cwd: root, env: allowedEnvironment(sandbox), sandbox }, { privateTmp: true });
      this.#shells.set(root, shell);
      shell.catch(() => this.#shells.delete(root));
    }
    return shell;
  }

  async start(shell: Shell, line: string, command: string, nextId: () => string): Promise<string> {
    const running = [...this.jobs.values()].filter(({ job }) => job.status === 'running');
    if (running.length + this.#starting >= MAX_JOBS) {
      throw new Guidance(`this run already has ${MAX_JOBS} running jobs; stop one with shell_jobs first`);
    }
    const id = nextId();
    this.#starting += 1;
    try {
      const entry: RunJob = { command, job: await shell.start(line) };
      this.jobs.set(id, entry);
      void entry.job.exited.then(({ exitCode }) => {
        if (entry.job.status === 'exited') entry.exitCode = exitCode ?? 1;
        const ended = [...this.jobs].filter(([, { job }]) => job.status !== 'running');
        for (const [oldest] of ended.slice(0, -MAX_ENDED_JOBS)) this.jobs.delete(oldest);
      });
      return id;
    } catch (error) {
      throw error instanceof HostrunError && error.code === 'BAD_CWD' ? new Guidance(error.message) : error;
    } finally {
      this.#starting -= 1;
    }
  }

  job(id: unknown): RunJob {
    const entry = this.jobs.get(String(id));
    if (!entry) throw new Guidance(`no job ${String(id)} in this run`);
    return entry;
  }

  async end(): Promise<void> {
    this.#ended = true;
    await Promise.allSettled([...this.#shells.values()].map(async (shell) => (await shell).close()));
  }
}

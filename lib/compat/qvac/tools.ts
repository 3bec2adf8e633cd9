import { existsSync } from 'node:fs';
import { resolve } from 'node:path';

import { aName, arrayOf, checkOptions } from '../../options.js';
import { aSandbox, type SandboxOptions } from '../../process/sandbox.js';
import { refuseOnWindows } from '../../windows.js';
import type { SandboxExecResult, ToolArguments, ToolDefinition, ToolExecuteContext } from './contract.js';
import { capOutput } from './output-cap.js';
import { Guidance, locate, projectRoot, refuseSandboxMode } from './project.js';
import { quote } from './quote.js';
import { Run } from './runs.js';
import { MAX_STREAM_BYTES, SANDBOX_NAME, toExecResult } from './sandbox.js';
import { withSignals } from './signal.js';
import { DEFAULT_TIMEOUT_MS, MAX_TIMEOUT_MS, SHELL, SHELL_JOBS, type ToolSpec, WRITE_FILE } from './tool-specs.js';
import { writeInSandbox, writeProjectFile } from './write-file.js';

/** The three coding tools, and the means to clean up after them. */
export interface CodingTools {
  /** `shell`, `shell_jobs` and `write_file`. */
  readonly tools: ToolDefinition[];
  /** Ends one run's processes, and forgets its jobs, directory and variables. */
  endRun(runId: string): Promise<void>;
  /** Ends every run. */
  close(): Promise<void>;
}

type Action = (args: ToolArguments, ctx: ToolExecuteContext | undefined, run: Run) => Promise<unknown>;

/**
 * The coding tools of `@qvac/harness`. They refuse a project that overlaps one of `deniedRoots`.
 *
 * With `sandbox` they are isolated: each run's commands and writes go through one sandbox, which hides `deniedRoots`.
 */
export function codingTools(
  options: { deniedRoots?: readonly string[] | undefined; sandbox?: SandboxOptions | undefined } = {},
): CodingTools {
  refuseOnWindows('codingTools');
  checkOptions(options, { deniedRoots: arrayOf(aName), sandbox: aSandbox });
  const deniedRoots = [...(options.deniedRoots ?? [])];
  const sandbox = structuredClone(options.sandbox);
  const isolated = sandbox !== undefined;
  const policyVersion = JSON.stringify({
    sandbox: SANDBOX_NAME,
    isolated,
    deniedRoots: deniedRoots.toSorted(),
    policy: sandbox,
  });
  const policy = (): SandboxOptions | undefined =>
    sandbox && {
      ...sandbox,
      hide: [...(sandbox.hide ?? []), ...deniedRoots.map((path) => resolve(path)).filter(existsSync)],
    };
  const runs = new Map<string, Run>();
  let jobs = 0;

  const define = (spec: ToolSpec, action: Action): ToolDefinition => ({
    ...spec,
    toolset: 'coding',
    policyVersion,
    // To the harness, a call that can change nothing outside its sandbox is a read. A plan may not change the project.
    effect: (_args, ctx) => (isolated && !ctx?.planMode ? 'read' : 'write'),
    async execute(args, ctx) {
      const run = runs.get(ctx?.runId ?? '') ?? new Run(policy);
      if (spec === SHELL || (isolated && spec === WRITE_FILE)) runs.set(ctx?.runId ?? '', run);
      try {
        if (!isolated) refuseSandboxMode(ctx);
        const problem = spec.validate(args);
        return problem ? { error: problem } : await action(args, ctx, run);
      } catch (error) {
        return failure(error, ctx);
      }
    },
  });

  const shell: Action = async (args, ctx, run) => {
    const root = await projectRoot(ctx, deniedRoots);
    const cwd = typeof args.cwd === 'string' && args.cwd ? quote((await locate(root, args.cwd)).path) : undefined;
    // Refuses a bad limit or a spent budget, for a job too.
    timeLimit(args.timeoutMs, ctx);
    const line = cwd ? `cd ${cwd} || exit; ${args.command}` : String(args.command);
    const session = await run.shell(root);
    if (args.background === true) {
      const job = await run.start(session, line, cwd ? `cd ${cwd} && ${args.command}` : line, () => `job-${++jobs}`);
      return { job, status: 'running', note: 'read it with shell_jobs action=output' };
    }

    const exec = async (signal: AbortSignal): Promise<SandboxExecResult> => {
      // Worked out anew, since the calls before this one have spent some of the budget.
      const options = { timeoutMs: timeLimit(args.timeoutMs, ctx), signal, maxOutputBytes: MAX_STREAM_BYTES };
      let result = await session.exec(line, options);
      // A line that names its own directory does not need the one that was lost.
      if (result.reason === 'skipped' && cwd) result = await session.exec(line, options);
      if (result.reason === 'skipped') throw new Guidance(result.notices.join(' '));
      return toExecResult(result, options.timeoutMs);
    };
    const { stdout, stderr, exitCode } = await withSignals([ctx?.signal], (signal) =>
      run.calls.add(signal, () => exec(signal)),
    );
    return { stdout: await capOutput(stdout, 'stdout', ctx), stderr: await capOutput(stderr, 'stderr', ctx), exitCode };
  };

  const writeFile: Action = async ({ path, content }, ctx, run) => {
    const root = await projectRoot(ctx, deniedRoots);
    const target = await locate(root, String(path));
    if (target.isRoot) throw new Error('path names the project folder, not a file');
    const written = isolated
      ? await writeInSandbox(await run.shell(root), target.path, String(content))
      : await writeProjectFile(target.path, String(content));
    return { path, written };
  };

  const ending = new Set<Promise<void>>();
  const endRun = async (runId: string): Promise<void> => {
    const ended = runs.get(runId)?.end();
    runs.delete(runId);
    if (!ended) return;
    ending.add(ended);
    await ended;
    ending.delete(ended);
  };

  return {
    tools: [define(SHELL, shell), define(SHELL_JOBS, shellJobs), define(WRITE_FILE, writeFile)],
    endRun,
    close: async () => void (await Promise.all([...ending, ...[...runs.keys()].map(endRun)])),
  };
}

const shellJobs: Action = async ({ action, id, since }, ctx, run) => {
  if (action === 'list') {
    return {
      jobs: [...run.jobs].map(([id, { command, job, exitCode }]) => ({ id, command, status: job.status, exitCode })),
    };
  }
  const { job, exitCode } = run.job(id);
  if (action === 'stop') {
    await job.stop();
    return { job: id, status: job.status };
  }
  // Taken before the read, so that a job that is reported as ended has no more output to come.
  const { status } = job;
  const { text, next, droppedBytes } = await job.read({ since: Number(since ?? 0) });
  return {
    output: await capOutput(text, 'stdout', ctx),
    next,
    status,
    exitCode,
    ...(droppedBytes > 0 && { droppedBytes }),
  };
};

function timeLimit(asked: unknown = DEFAULT_TIMEOUT_MS, ctx?: ToolExecuteContext): number {
  if (typeof asked !== 'number' || !Number.isFinite(asked) || asked <= 0)
    throw new Error('timeoutMs must be a positive number');
  const budget = (ctx?.runBudget?.deadlineMs ?? Infinity) - Date.now();
  if (budget <= 0) throw new Guidance('run wall-clock budget exhausted; no time remains for this call');
  return Math.max(1, Math.floor(Math.min(asked, MAX_TIMEOUT_MS, budget)));
}

function failure(error: unknown, ctx: ToolExecuteContext | undefined): { error: string; guidance?: true } {
  if (error instanceof Guidance) return { error: error.message, guidance: true };
  if (ctx?.signal?.aborted) return { error: 'command aborted' };
  return { error: error instanceof Error ? error.message : String(error) };
}

// Finds out what works here, by trying it.
import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

import {
  type Containment,
  type HostrunError,
  run,
  type RunOptions,
  type RunResult,
  type SandboxBackend,
} from '../index.js';
import { onWindows, placeVariables, programVariables } from '../windows.js';
import { TESTED_VERSIONS } from './tested-versions.js';
import { duration } from './units.js';

export interface Checkup {
  version: string;
  runtime: string;
  platform: string;
  containment: { kind: Containment | null; cgroup: boolean; problem: string | null };
  sandbox: { backend: SandboxBackend; available: boolean; problem: string | null }[];
  agents: { agent: string; installed: boolean; version: string | null; tested: string; problem: string | null }[];
}

const BACKENDS: SandboxBackend[] = process.platform === 'darwin' ? ['seatbelt'] : ['namespaces', 'landlock'];
const NO_OP: [string, string[]] = onWindows
  ? [process.env.ComSpec ?? 'cmd.exe', ['/d', '/c', 'exit']]
  : ['/bin/sh', ['-c', ':']];
const MAX_OUTPUT_BYTES = 64 * 1024;

export async function checkUp(timeoutMs: number, signal: AbortSignal): Promise<Checkup> {
  const home = await mkdtemp(join(tmpdir(), 'hostrun-doctor-'));
  // With an empty home and no variables, a CLI finds no login, whatever it does as it starts.
  const env = {
    PATH: process.env.PATH,
    ...programVariables(),
    ...placeVariables(home, home),
    ...(onWindows && { CODEX_HOME: home }),
  };
  const options = { cwd: home, env, timeoutMs, signal, killGraceMs: 0, maxOutputBytes: MAX_OUTPUT_BYTES };
  try {
    const { bun, deno, node } = process.versions;
    return {
      version: require('../../package.json').version,
      runtime: bun ? `Bun ${bun}` : deno ? `Deno ${deno}` : `Node ${node}`,
      platform: `${process.platform}-${process.arch}`,
      containment: await checkContainment(options),
      sandbox: await Promise.all(BACKENDS.map((backend) => checkBackend(backend, options))),
      agents: await Promise.all(Object.entries(TESTED_VERSIONS).map(([agent, it]) => checkAgent(agent, it, options))),
    };
  } finally {
    await rm(home, { recursive: true, force: true, maxRetries: 3 });
  }
}

async function checkContainment(options: RunOptions): Promise<Checkup['containment']> {
  const { result, problem } = await attempt(...NO_OP, { ...options, cgroup: 'auto' });
  return { kind: result?.cleanup.containment ?? null, cgroup: result?.cleanup.cgroup ?? false, problem };
}

async function checkBackend(backend: SandboxBackend, options: RunOptions): Promise<Checkup['sandbox'][number]> {
  const { problem } = await attempt(...NO_OP, { ...options, sandbox: { backends: [backend] } });
  // That opening speaks for all backends, and another one may work.
  const cause = problem?.replace(`no sandbox can be made here. ${backend}: `, '') ?? null;
  return { backend, available: problem === null, problem: cause };
}

async function checkAgent(agent: string, tested: string, options: RunOptions): Promise<Checkup['agents'][number]> {
  const { result, problem, code } = await attempt(agent, ['--version'], options);
  if (code === 'ENOENT') return { agent, installed: false, version: null, tested, problem: null };
  const version = (result?.ok && /(?<![\d.])\d+\.\d+\.\d+(?:-[\w.]*\w)?/.exec(result.stdout)?.[0]) || null;
  return { agent, installed: true, version, tested, problem: problem ?? (version ? null : 'it printed no version') };
}

async function attempt(
  command: string,
  args: string[],
  options: RunOptions,
): Promise<{ result?: RunResult; code?: string; problem: string | null }> {
  try {
    const result = await run(command, args, { ...options, encoding: 'utf8' });
    return { result, problem: result.ok ? null : problemOf(result, options.timeoutMs ?? 0) };
  } catch (error) {
    const { code, message } = error as HostrunError;
    return { code, problem: message };
  }
}

function problemOf({ reason, exitCode, signal, stderr }: RunResult, timeoutMs: number): string {
  if (reason === 'timeout') return `it did not answer within ${duration(timeoutMs)}`;
  if (reason === 'overflow') return 'it printed more than 64 KiB';
  const said = stderr.trim().slice(0, 300);
  return `it ended with ${signal ?? `code ${exitCode}`}${said && `: ${said}`}`;
}

// Starts the CLI, by hostrun's engine or by the caller's `spawnFn`, and ends its tree.
import { H2aTree } from '../../native.js';
import { Child } from '../../process/child.js';
import { planSpawn } from '../../process/spawn-plan.js';
import { buildIsolatedEnvironment, type ClaudeRunSandbox, guardOf } from './sandbox.js';
import type { ClaudeChild, OfficialClaudeCodeCliRunnerOptions } from './types.js';

export interface CliPlan extends Pick<OfficialClaudeCodeCliRunnerOptions, 'spawnFn'> {
  binary: string;
  args: string[];
  sandbox: ClaudeRunSandbox;
}

export interface Cli {
  child: ClaudeChild;
  /** Kills what is left of the tree, and says whether it is gone. */
  end(): Promise<boolean>;
}

export function startCli({ binary, args, sandbox, spawnFn }: CliPlan): Cli {
  const place = { cwd: sandbox.cwdDir, env: buildIsolatedEnvironment(sandbox, process.env, { binaryPath: binary }) };
  const child = spawnFn
    ? spawnFn(binary, args, { ...place, stdio: ['pipe', 'pipe', 'pipe'], detached: true })
    : new Child({ ...planSpawn(binary, args, { ...place, killGraceMs: 0 }), folder: guardOf(sandbox) });
  if (child instanceof Child) return { child, end: () => child.stop().then(() => child.cleaned) };

  // Now, while the pid cannot yet be another process's.
  const tree = new H2aTree(Number(child.pid), true);
  return { child, end: () => tree.end('SIGKILL', 0) };
}

import { realpath } from 'node:fs/promises';

import { awaitNative } from '../../error.js';
import * as native from '../../native.js';
import { toNativeOptions } from '../../process/options.js';
import { holds } from '../paths.js';
import type { HostName } from './checks.js';
import { type Command, execute, type Output } from './process.js';
import { protectedRoots } from './protected-roots.js';
import type { Artifact, HostOptions, HostRequest, HostResult } from './types.js';

/** One request on its way through a host. */
export interface Case<Options extends HostOptions> {
  options: Options;
  request: HostRequest;
  /** The real path of the request's workspace. */
  workspace: string;
  /** The protected roots, as real paths. */
  roots: string[];
  isProtected(realPath: string): boolean;
  state: native.SevroState;
}

/** Runs the CLI in a case's workspace and private home. */
export type Cli = (command: Pick<Command, 'argv' | 'input' | 'timeoutMs'>) => Promise<Output>;

/** Gives a request its private home. That holds a credential, so failing to delete it fails the run. */
export async function withCase<Options extends HostOptions>(
  host: HostName,
  given: Pick<Case<Options>, 'options' | 'request' | 'workspace'>,
  evaluate: (evaluation: Case<Options>) => Promise<HostResult>,
): Promise<HostResult> {
  const { options, workspace } = given;
  const roots = await protectedRoots(options, workspace);
  const subject = {
    agent: host === 'Claude' ? ('claude' as const) : ('codex' as const),
    binary: await realpath(options.binary),
    workspace,
    protectedRoots: roots,
  };
  const state = await awaitNative(() => native.sevroCreateState(subject, toNativeOptions({})));
  const isProtected = (path: string): boolean => roots.some((root) => holds(root, path));
  return evaluate({ ...given, roots, isProtected, state }).finally(async () => {
    if (!(await state.close())) throw new Error(`${host} private state could not be deleted`);
  });
}

/**
 * `variables` are added to those of the private home, and the two that both CLIs get.
 * Nothing else of the host's environment is passed on.
 */
export function cliFor(host: HostName, { request, state }: Case<HostOptions>, variables: Record<string, string>): Cli {
  const env = { LANG: process.env.LANG ?? 'C', NO_COLOR: '1', ...variables };
  return (command) => execute(host, { ...command, cwd: request.workspace, env, signal: request.signal }, state);
}

/** An artifact for each text that exists. */
export function artifacts(texts: Record<string, string | undefined>): Artifact[] {
  return Object.entries(texts).flatMap(([id, text]) => (text === undefined ? [] : { id, bytes: Buffer.from(text) }));
}

/** Notes the workspace as it is now. The function that it gives says whether it is still so, or `null` if unknown. */
export async function watchWorkspace(workspace: string): Promise<() => Promise<boolean | null>> {
  const before = await native.sevroFingerprint(workspace);
  return async () => {
    const after = await native.sevroFingerprint(workspace);
    return before && after ? before === after : null;
  };
}

/** Whether the addon refused a path because no sandbox rule can name it. */
export function isUnnamablePath(error: unknown): boolean {
  return (error as NodeJS.ErrnoException).code === 'INVALID_OPTION';
}

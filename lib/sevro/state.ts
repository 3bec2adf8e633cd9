import { tmpdir } from 'node:os';

import type { SevroState } from '../../index.js';
import { native } from '../native.js';
import type { HostName } from './checks.js';
import { type Command, execute, type Output } from './process.js';
import type { Artifact, HostOptions, HostRequest } from './types.js';

/** One request on its way through a host. */
export interface Case<Options extends HostOptions> {
  options: Options;
  request: HostRequest;
  /** The real path of the request's workspace. */
  workspace: string;
  state: SevroState;
}

/** Runs the CLI in a case's workspace and private home. */
export type Cli = (command: Pick<Command, 'argv' | 'input' | 'timeoutMs'>) => Promise<Output>;

/** Lends `use` a private folder, which is deleted afterwards, or when the host dies. */
export async function withState<T>(host: HostName, use: (state: SevroState) => Promise<T>): Promise<T> {
  const state = await native.SevroState.create(tmpdir(), `sevro-${host.toLowerCase()}-state-`);
  try {
    return await use(state);
  } finally {
    await state.close();
  }
}

/** `variables` are added to the two that both CLIs get. Nothing else of the host's environment is passed on. */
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

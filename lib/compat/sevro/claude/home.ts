// Lays out what Claude runs with: its credential, its sandbox settings and its environment.
import { cp, mkdir, realpath, rm, stat } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

import { fromNative } from '../../../error.js';
import { failWith } from '../paths.js';
import { hostPath } from '../process.js';
import { type Case, type Cli, cliFor, isUnnamablePath } from '../state.js';
import type { ClaudeHostOptions } from '../types.js';

export const TOOLS = ['Bash', 'Read', 'Edit', 'Skill', 'Agent'];

export interface ClaudeHome {
  cli: Cli;
  configDir: string;
  settingsFile: string;
  pluginFolders: string[];
}

export async function prepareHome(evaluation: Case<ClaudeHostOptions>, pluginFolders: string[]): Promise<ClaudeHome> {
  const { options, request, state, isProtected } = evaluation;
  const configDir = state.secretFolder('config');
  await state.stageLogin(options.credentialFile, configDir).catch(credentialFailure);

  if (isProtected(await realpath(tmpdir()))) throw new Error('Claude private state overlaps a protected root');
  if (isProtected(await realpath(options.binary))) throw new Error('Claude executable resides inside a protected root');

  const usableFolder = async (path: string | undefined, role: string): Promise<string | undefined> => {
    if (path === undefined) return undefined;
    const refuse = failWith(`Claude ${role} is unavailable or protected`);
    const folder = await realpath(path).catch(refuse);
    if (isProtected(folder)) return refuse(`${folder} lies in a protected root`);
    return (await stat(folder)).isDirectory() ? folder : refuse(`${folder} is not a directory`);
  };
  const toolchain = await usableFolder(options.toolchainBinDir, 'toolchain directory');
  const uvCache = await usableFolder(options.uvCacheDir, 'UV cache');

  const searchPath = [request.fixtureBinDir ?? [], toolchain ?? [], hostPath()].flat().join(':');
  let settingsFile: string;
  const hidden = options.credentialFile ? [await realpath(options.credentialFile)] : [];
  try {
    settingsFile = state.writeClaudeSettings({ hidden, readOnly: pluginFolders, allow: TOOLS, searchPath });
  } catch (cause) {
    throw isUnnamablePath(cause) ? new Error('Claude private state paths are invalid', { cause }) : fromNative(cause);
  }

  const cli = cliFor('Claude', evaluation, {
    PATH: searchPath,
    ...(uvCache && (await stageUv(uvCache, request.workspace))),
  });
  return { cli, configDir, settingsFile, pluginFolders };
}

/** `uv` writes to its cache and its home, and sandboxed commands can write only the workspace. */
async function stageUv(cache: string, workspace: string): Promise<Record<string, string>> {
  const runtime = join(workspace, '.git/sevro-runtime');
  const variables = {
    HOME: join(runtime, 'host-home'),
    UV_CACHE_DIR: join(runtime, 'uv-cache'),
    UV_PROJECT_ENVIRONMENT: join(runtime, 'project-environment'),
    UV_OFFLINE: '1',
    PYTHONDONTWRITEBYTECODE: '1',
  };
  // An earlier run's agent may have left links here, and the copy is made outside the sandbox.
  await rm(runtime, { recursive: true, force: true });
  await mkdir(variables.HOME, { recursive: true, mode: 0o700 });
  // The cache's relative links must point into the copy, not back at the original.
  await cp(cache, variables.UV_CACHE_DIR, { recursive: true, verbatimSymlinks: true });
  return variables;
}

function credentialFailure(cause: NodeJS.ErrnoException): never {
  const flaw = cause.code === 'UNFIT_CREDENTIAL' ? 'empty or oversized' : 'unreadable or unavailable';
  throw new Error(`Claude credential is ${flaw}`, { cause });
}

// Lays out what Codex runs with: its credential, its permission profile and its environment.
import { randomUUID } from 'node:crypto';
import { mkdir, realpath, rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';

import { callNative, fromNative } from '../../../error.js';
import * as native from '../../../native.js';
import { failWith } from '../paths.js';
import { hostPath } from '../process.js';
import { type Case, type Cli, cliFor, isUnnamablePath } from '../state.js';
import type { CodexHostOptions, HostRequest } from '../types.js';

const SYSTEM_PATH = '/opt/homebrew/bin:/usr/local/bin:/usr/bin:/bin:/usr/sbin:/sbin';
const UNPROTECTED = 'Codex profile paths must be absolute and protected';

export interface CodexHome {
  cli: Cli;
  codexHome: string;
  credential: string;
  pluginCache: string;
  profileId: string;
  /** The `TMPDIR` of sandboxed commands. */
  commandTemp: string;
}

export async function prepareHome(evaluation: Case<CodexHostOptions>): Promise<CodexHome> {
  const { options, request, workspace, roots, isProtected, state } = evaluation;
  const codexHome = state.secretFolder('codex-home');
  const credential = join(codexHome, 'auth.json');
  await state.stageLogin(options.authFile, codexHome).catch(failWith('Codex auth file is unreadable or oversized'));

  const programs = [options.binary, options.sandboxBinary ?? []]
    .flat()
    .flatMap((binary) => callNative(() => native.sevroCodexInstallRoots(binary)));
  if (programs.includes('/')) throw new Error(UNPROTECTED);
  if (programs.some(isProtected)) {
    throw new Error('Codex executable resides inside a protected root');
  }

  // The home is not denied, only left out: on Linux nothing inside a denied folder can be made readable.
  const pluginCache = state.secretFolder('codex-home/plugins/cache');
  const helpers = ['codex-home/tmp', 'codex-home/skills'].map((name) => state.secretFolder(name));
  const [commandHome, commandTemp] = [state.openFolder('command-home'), state.openFolder('command-tmp')];
  const withFixture = (path: string): string => (request.fixtureBinDir ? `${request.fixtureBinDir}:${path}` : path);
  const profileId = `sevro_${randomUUID().replaceAll('-', '')}`;
  writeProfile(state, {
    id: profileId,
    writable: [workspace, commandHome, commandTemp],
    readable: [...programs, ...helpers, pluginCache],
    hidden: [...roots, credential, await realpath(options.authFile)],
    environment: { PATH: withFixture(SYSTEM_PATH), HOME: commandHome, TMPDIR: commandTemp },
    maxSubagents: options.agentConcurrencyLimit ?? undefined,
  });

  const cli = cliFor('Codex', evaluation, {
    PATH: withFixture(hostPath()),
    ...(await stageZshProfile(request)),
  });
  return { cli, codexHome, credential, pluginCache, profileId, commandTemp };
}

/** On macOS a login zsh puts the system's folders first on `PATH`, and then reads this file. */
async function stageZshProfile({ fixtureBinDir, workspace }: HostRequest): Promise<{ ZDOTDIR?: string }> {
  if (!fixtureBinDir) return {};
  const folder = join(workspace, '.git/sevro-shell');
  await rm(folder, { recursive: true, force: true });
  await mkdir(folder, { mode: 0o700 });
  const quoted = fixtureBinDir.replaceAll("'", String.raw`'\''`);
  await writeFile(join(folder, '.zprofile'), `export PATH='${quoted}':"$PATH"\n`, { mode: 0o600 });
  return { ZDOTDIR: folder };
}

function writeProfile(state: native.SevroState, profile: native.SevroCodexProfile): void {
  try {
    state.writeCodexProfile(profile);
  } catch (cause) {
    if (!isUnnamablePath(cause)) throw fromNative(cause);
    const hasControl = /\p{Cc}/u.test([profile.writable, profile.readable, profile.hidden].join());
    throw new Error(hasControl ? 'Codex profile value contains a control character' : UNPROTECTED, { cause });
  }
}

// The private folder of one run.
import { randomUUID } from 'node:crypto';
import { lstatSync, mkdirSync, renameSync, rmSync } from 'node:fs';
import { basename, delimiter, dirname, isAbsolute, join } from 'node:path';

import { callNative } from '../../error.js';
import { NativeFolder } from '../../native.js';
import { invalidOption } from '../../options.js';
import { onWindows, placeVariables, programVariables } from '../../windows.js';
import { identify } from './identity.js';
import { asFields, createRecord, readRecord } from './records.js';
import { privateRoot } from './root.js';
import type { ClaudeAccess } from './types.js';

/** The paths of a run's private folder. Folders have mode 0700, and files 0600. */
export interface ClaudeRunSandbox {
  readonly runId: string;
  readonly runDir: string;
  readonly homeDir: string;
  readonly configDir: string;
  readonly cwdDir: string;
  readonly tmpDir: string;
  readonly settingsPath: string;
  readonly mcpConfigPath: string;
  readonly credentialPath: string;
}

/** By `runDir`, since a caller may pass a copy of the sandbox. */
const guards = new Map<string, NativeFolder>();

/** Makes a run's private folder, with the token in it. It lasts until `cleanClaudeRunSandbox`, or the host's end. */
export function createClaudeRunSandbox(options: {
  access: ClaudeAccess;
  runId?: string | undefined;
  rootDir?: string | undefined;
}): ClaudeRunSandbox {
  const { accessToken, expiresAt, scopes } = options.access;
  const runId = options.runId ?? `run_${randomUUID().replaceAll('-', '')}`;
  if (/^\.{0,2}$/.test(runId) || basename(runId) !== runId) {
    throw invalidOption('runId must be the name of a folder, without a slash');
  }
  const root = privateRoot(options.rootDir);
  const sandbox = layOut(runId, join(root, runId));
  guards.set(
    sandbox.runDir,
    callNative(() => new NativeFolder(root, runId)),
  );
  try {
    for (const folder of [sandbox.homeDir, sandbox.configDir, sandbox.cwdDir, sandbox.tmpDir]) mkdirSync(folder, 0o700);
    createRecord(metaPath(sandbox.runDir), { ...identify(process.pid), createdAt: Date.now() });
    createRecord(sandbox.settingsPath, {});
    createRecord(sandbox.mcpConfigPath, { mcpServers: {} });
    createRecord(sandbox.credentialPath, { claudeAiOauth: { accessToken, expiresAt, scopes } });
  } catch (error) {
    cleanClaudeRunSandbox(sandbox);
    throw error;
  }
  return sandbox;
}

/** The CLI's whole environment. Of `baseEnv` it takes only the locale. */
export function buildIsolatedEnvironment(
  sandbox: ClaudeRunSandbox,
  baseEnv: NodeJS.ProcessEnv = process.env,
  { binaryPath = '' }: { binaryPath?: string | undefined } = {},
): Record<string, string> {
  const system = programVariables();
  const folders = onWindows ? [`${system.SystemRoot}\\System32`] : ['/usr/local/bin', '/usr/bin', '/bin'];
  return {
    ...system,
    PATH: [isAbsolute(binaryPath) ? dirname(binaryPath) : [], folders].flat().join(delimiter),
    LANG: baseEnv.LANG ?? 'C.UTF-8',
    LC_ALL: baseEnv.LC_ALL ?? 'C.UTF-8',
    ...placeVariables(sandbox.homeDir, sandbox.tmpDir),
    XDG_CONFIG_HOME: sandbox.configDir,
    CLAUDE_CONFIG_DIR: sandbox.configDir,
  };
}

/** Notes who the CLI is, so that a sweep can prove it. Never throws. */
export function recordChildPidInSandbox(sandbox: ClaudeRunSandbox, pid: number): void {
  try {
    const path = metaPath(sandbox.runDir);
    const { startTime, bootId, pidNamespace } = identify(pid);
    const child = { childPid: pid, childStartTime: startTime, childBootId: bootId, childPidNamespace: pidNamespace };
    // A sweep leaves a folder whose metadata is half written for ever.
    createRecord(`${path}.new`, { ...readRecord(path), ...child, childCwd: sandbox.cwdDir, runId: sandbox.runId });
    renameSync(`${path}.new`, path);
  } catch {
    // A child that is not recorded is never signalled.
  }
}

/** Whether the credential file still has this token and expiry, and no refresh token. */
export function verifyCredentialNotRewritten(sandbox: ClaudeRunSandbox, access: ClaudeAccess): boolean {
  const login = asFields(readRecord(sandbox.credentialPath)?.claudeAiOauth);
  if (!login || 'refreshToken' in login || 'refresh_token' in login) return false;
  return login.accessToken === access.accessToken && login.expiresAt === access.expiresAt;
}

/** Removes the folder, if it is there. Throws if it stays. */
export function cleanClaudeRunSandbox(sandbox: ClaudeRunSandbox): void {
  // There the folder cannot go until its guard has left it.
  if (onWindows) void dismissGuard(sandbox);
  try {
    rmSync(sandbox.runDir, { recursive: true, force: true, maxRetries: onWindows ? 10 : 0 });
    if (lstatSync(sandbox.runDir, { throwIfNoEntry: false })) throw new Error('the folder is still there');
  } catch (cause) {
    throw new Error('Claude run sandbox cleanup failed', { cause });
  } finally {
    void dismissGuard(sandbox);
  }
}

/** As `cleanClaudeRunSandbox`, but off the event loop, and it waits for the guard too. */
export async function discardSandbox(sandbox: ClaudeRunSandbox): Promise<void> {
  await dismissGuard(sandbox);
  cleanClaudeRunSandbox(sandbox);
}

/** For `spawn`: the folder then lasts as long as the tree. */
export function guardOf({ runDir }: ClaudeRunSandbox): NativeFolder | undefined {
  return guards.get(runDir);
}

export function metaPath(runDir: string): string {
  return join(runDir, 'run-meta.json');
}

function dismissGuard({ runDir }: ClaudeRunSandbox): Promise<void> | undefined {
  const guard = guards.get(runDir);
  guards.delete(runDir);
  return guard?.close();
}

function layOut(runId: string, runDir: string): ClaudeRunSandbox {
  const configDir = join(runDir, 'config');
  return {
    runId,
    runDir,
    homeDir: join(runDir, 'home'),
    configDir,
    cwdDir: join(runDir, 'cwd'),
    tmpDir: join(runDir, 'tmp'),
    settingsPath: join(configDir, 'settings.json'),
    mcpConfigPath: join(configDir, 'mcp-config.json'),
    credentialPath: join(configDir, '.credentials.json'),
  };
}

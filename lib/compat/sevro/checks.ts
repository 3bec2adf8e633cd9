// What both hosts ask of their options and requests.
import { realpath } from 'node:fs/promises';
import { isAbsolute, join } from 'node:path';

import { readRegularFile } from '../../native.js';
import { aString } from '../../options.js';
import { refuseOnWindows } from '../../windows.js';
import { refuseGuards } from '../unconfined.js';
import { entryAt } from './paths.js';
import type { HostOptions, HostRequest } from './types.js';

/** As it appears in messages. */
export type HostName = 'Claude' | 'Codex';

const DEFAULT_TIMEOUT_MS = 10 * 60_000;
const MAX_TIMEOUT_MS = 30 * 60_000;
export const MAX_SKILL_BYTES = 1024 * 1024;
const MAX_MANIFEST_BYTES = 64 * 1024 * 1024;

export const turnTimeoutMs = (options: HostOptions): number => options.timeoutMs ?? DEFAULT_TIMEOUT_MS;

export const isPath = (value: unknown): boolean => typeof value === 'string' && isAbsolute(value);
export const isOptionalPath = (value: unknown): boolean => value === undefined || isPath(value);
export const isCount = (value: number): boolean => Number.isSafeInteger(value) && value >= 1;
export const isPluginName = (name: string): boolean => /^[a-z][a-z0-9-]*$/.test(name);
export const isSkillName = (name: string): boolean => /^(?!\.\.?$)[\w.-]+$/.test(name);
export const hasRepeats = (values: string[]): boolean => new Set(values).size < values.length;
export const occurrences = (token: string, text = ''): number => text.split(token).length - 1;

/** `verdicts` says whether each of the host's own options is valid. The message is fixed, so `cause` names them. */
export function checkOptions(host: HostName, options: HostOptions, verdicts: Record<string, boolean>): void {
  refuseOnWindows(`create${host}Host`);
  refuseGuards(options, `the ${host} host`);
  const { additionalProtectedRoots: roots } = options;
  const invalid = Object.entries({
    binary: isPath(options.binary),
    model: Boolean(options.model),
    effort: Boolean(options.effort),
    projectRoot: isPath(options.projectRoot),
    resultsRoot: isPath(options.resultsRoot),
    additionalProtectedRoots: Array.isArray(roots) && roots.every(isPath),
    packageRoot: isOptionalPath(options.packageRoot),
    timeoutMs: isCount(turnTimeoutMs(options)) && turnTimeoutMs(options) <= MAX_TIMEOUT_MS,
    ...verdicts,
  }).flatMap(([name, valid]) => (valid ? [] : [name]));
  if (invalid.length > 0) {
    throw new Error(`invalid ${host} host configuration`, { cause: `invalid: ${invalid.join(', ')}` });
  }
}

export function checkPrompts(host: HostName, request: HostRequest): void {
  refuseGuards(request, `the ${host} host`);
  const { prompt, followUpPrompt } = request;
  aString(prompt, 'prompt');
  const hasText = typeof followUpPrompt === 'string' && followUpPrompt.trim() !== '';
  if (followUpPrompt !== undefined && !hasText) throw new Error(`${host} follow-up prompt must be nonempty`);
}

export function checkFixtureBinaries({ fixtureBinDir, workspace }: HostRequest): void {
  if (![undefined, join(workspace, '.git/fixture-bin')].includes(fixtureBinDir)) {
    throw new Error('fixture binary path is outside the workspace');
  }
}

/** The real path of a repository's `SKILL.md`. No link may lead to it: the skill under test is the fixture's own. */
export async function repositorySkillFile(host: HostName, workspace: string, name: string): Promise<string> {
  const root = await realpath(workspace).catch(() => workspace);
  const file = join(root, host === 'Claude' ? '.claude' : '.agents', 'skills', name, 'SKILL.md');
  const entry = await entryAt(file);
  if (entry?.isFile() && entry.size <= MAX_SKILL_BYTES && (await realpath(file)) === file) return file;
  throw new Error(`invoked ${host} repository skill is unavailable or unsafe`);
}

/** Parses a fixture's JSON file. */
export async function readManifest(path: string): Promise<unknown> {
  return JSON.parse(readRegularFile(path, true, MAX_MANIFEST_BYTES).toString());
}

/** The fields of a parsed object or array. */
export function fieldsOf(value: unknown): Record<string, unknown> | undefined {
  return typeof value === 'object' && value !== null ? { ...value } : undefined;
}

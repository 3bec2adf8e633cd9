import { readdir } from 'node:fs/promises';
import { join } from 'node:path';

import {
  checkFixtureBinaries,
  checkPrompts,
  isPluginName,
  isSkillName,
  occurrences,
  repositorySkillFile,
} from '../checks.js';
import { entryAt } from '../paths.js';
import type { HostRequest, SkillInvocation } from '../types.js';

/** Refuses what the host cannot run. Gives the file of the repository skill, if the request invokes one. */
export async function checkRequest(request: HostRequest): Promise<string | undefined> {
  const { explicitSkillInvocation: invocation, workspace } = request;
  checkPrompts('Codex', request);
  checkFixtureBinaries(request);
  if (request.instrumentation?.length) throw new Error('Codex instrumentation is unavailable');
  if (request.condition !== 'passive') throw new Error('Codex enforcement instrumentation is unavailable');
  if (invocation && !isWellFormed(invocation, request)) throw new Error('invalid Codex explicit skill invocation');

  const skillFile =
    invocation?.scope === 'repository'
      ? await repositorySkillFile('Codex', workspace, invocation.skillName)
      : undefined;
  if (await hasConfiguration(workspace)) throw new Error('fixture Codex configuration is unsupported');
  return skillFile;
}

function isWellFormed(invocation: SkillInvocation, request: HostRequest): boolean {
  const { skillName, token } = invocation;
  const mentions = occurrences(token, request.prompt) + occurrences(token, request.followUpPrompt);
  if (mentions !== 1 || !isSkillName(skillName)) return false;
  if (invocation.scope === 'repository') return token === `$${skillName}`;
  const { pluginName } = invocation;
  const installed = request.codexMarketplace?.pluginNames ?? [];
  return token === `$${pluginName}:${skillName}` && isPluginName(pluginName) && installed.includes(pluginName);
}

/** An empty `.codex` is the sandbox's mount point: of a run that is under way, or of one whose host was killed. */
async function hasConfiguration(workspace: string): Promise<boolean> {
  const folder = join(workspace, '.codex');
  const entry = await entryAt(folder);
  if (!entry?.isDirectory()) return entry !== undefined;
  return readdir(folder).then(
    (names) => names.length > 0,
    ({ code }: NodeJS.ErrnoException) => code !== 'ENOENT',
  );
}

import { dirname, join } from 'node:path';

import {
  fieldsOf,
  isPluginName,
  isSkillName,
  MAX_SKILL_BYTES,
  occurrences,
  readManifest,
  repositorySkillFile,
} from '../checks.js';
import { readRegularFile, type SevroRepositorySkill } from '../../../native.js';
import { failWith, leadsToFile } from '../paths.js';
import type { ClaudeHostOptions, HostRequest } from '../types.js';
import { MANIFEST, type Plugin } from './plugins.js';

/** Checks the skill that the prompt invokes. For a repository's, gives what the session file must later show. */
export async function checkInvocation(
  options: ClaudeHostOptions,
  { explicitSkillInvocation: invocation, prompt, workspace }: HostRequest,
  plugins: Plugin[],
): Promise<SevroRepositorySkill | undefined> {
  if (!invocation) return undefined;
  const { skillName: name, token } = invocation;
  const wellFormed = isSkillName(name) && occurrences(token, prompt) === 1;

  if (invocation.scope !== 'repository') {
    const { pluginName } = invocation;
    if (!wellFormed || !isPluginName(pluginName) || token !== `/${pluginName}:${name}`) {
      throw new Error('invalid Claude explicit skill invocation');
    }
    await requireSkill(plugins, pluginName, `skills/${name}/SKILL.md`);
    return undefined;
  }

  if (!options.projectSettings) throw new Error('Claude repository invocation requires project setting sources');
  const [firstWord] = prompt.split(/[ \n]/, 1);
  if (!wellFormed || token !== `/${name}` || firstWord !== token) {
    throw new Error('invalid Claude repository skill invocation');
  }
  const file = await repositorySkillFile('Claude', workspace, name);
  return { name, folder: dirname(file), text: readRegularFile(file, false, MAX_SKILL_BYTES).toString(), prompt };
}

async function requireSkill(plugins: Plugin[], pluginName: string, file: string): Promise<void> {
  for (const { folder } of plugins.filter((plugin) => plugin.declares(file))) {
    const manifest = await readManifest(join(folder, MANIFEST)).catch(failWith('invalid Claude plugin manifest'));
    if (fieldsOf(manifest)?.name === pluginName && (await leadsToFile(join(folder, file)))) return;
  }
  throw new Error('invoked Claude skill is absent from the package');
}

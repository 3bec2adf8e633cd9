import { realpath } from 'node:fs/promises';
import { join } from 'node:path';

import { holds } from '../../paths.js';
import { fieldsOf } from '../checks.js';
import { leadsToFile } from '../paths.js';
import { type Output, succeeded } from '../process.js';
import type { Case } from '../state.js';
import type { CodexHostOptions } from '../types.js';
import type { CodexHome } from './home.js';
import { verifiedMarketplace } from './marketplace.js';

const INSTALL_TIMEOUT_MS = 30_000;

/** Real paths, in the private home. */
interface Installation {
  roots: string[];
  invokedSkillFile?: string;
}

/** Has Codex install the request's plugins from the marketplace in the workspace. */
export async function installPlugins(
  { options, request, workspace }: Case<CodexHostOptions>,
  home: CodexHome,
): Promise<Installation> {
  const { codexMarketplace: marketplace, explicitSkillInvocation: invoked } = request;
  const installation: Installation = { roots: [] };
  if (!marketplace) return installation;
  const manage = (subject: string, ...args: string[]): Promise<Output> =>
    home
      .cli({ argv: [options.binary, 'plugin', ...args, '--json'], timeoutMs: INSTALL_TIMEOUT_MS })
      .then(succeeded(`Codex local ${subject} installation failed`));

  await manage('marketplace', 'marketplace', 'add', await verifiedMarketplace(workspace, marketplace));
  const { marketplaceName } = marketplace;
  for (const name of marketplace.pluginNames) {
    const { out, err } = await manage('plugin', 'add', `${name}@${marketplaceName}`);
    const root = await installedPath(out, name, marketplaceName).catch(() => undefined);
    if (!root || !holds(home.pluginCache, root)) {
      throw new Error('Codex plugin installation receipt is invalid', { cause: err });
    }
    installation.roots.push(root);

    if (invoked && invoked.scope !== 'repository' && invoked.pluginName === name) {
      const file = join(root, 'skills', invoked.skillName, 'SKILL.md');
      if (!(await leadsToFile(file)))
        throw new Error('invoked Codex skill is absent from the installation', { cause: err });
      installation.invokedSkillFile = file;
    }
  }
  return installation;
}

/** Where a receipt says that this plugin went. */
async function installedPath(text: string, name: string, marketplaceName: string): Promise<string | undefined> {
  const receipt = fieldsOf(JSON.parse(text)) ?? {};
  const isOurs = receipt.name === name && receipt.marketplaceName === marketplaceName;
  return isOurs && typeof receipt.installedPath === 'string' ? realpath(receipt.installedPath) : undefined;
}

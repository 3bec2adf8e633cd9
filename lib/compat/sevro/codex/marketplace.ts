// Codex copies a plugin with no sandbox around it, so a link in the package could bring in any file of the user's.
import { readdir, realpath } from 'node:fs/promises';
import { join } from 'node:path';

import { holds } from '../../paths.js';
import { fieldsOf, hasRepeats, isPluginName, readManifest } from '../checks.js';
import { failWith, fixturePath } from '../paths.js';
import type { Marketplace } from '../types.js';

/** The marketplace's real path, once it is known to hold the declared plugins and files, and nothing else. */
export async function verifiedMarketplace(workspace: string, marketplace: Marketplace): Promise<string> {
  const { artifactRoot, artifactPaths, marketplaceName, pluginNames } = marketplace;
  const prefix = `${artifactRoot}/`;
  const wellFormed =
    [marketplaceName, ...pluginNames].every(isPluginName) &&
    [pluginNames, artifactPaths].every((list) => list.length > 0 && !hasRepeats(list)) &&
    artifactPaths.every((path) => path.startsWith(prefix) && fixturePath(path));
  if (!wellFormed) throw new Error('invalid Codex marketplace declaration');

  const root = await realpath(join(workspace, artifactRoot));
  if (root === workspace || !holds(workspace, root)) throw new Error('Codex marketplace escapes the workspace');
  await checkManifest(root, marketplace);

  const unseen = new Set(artifactPaths);
  for await (const file of filesUnder(root)) {
    if (!unseen.delete(prefix + file)) throw new Error('Codex marketplace package contains undeclared files');
  }
  if (unseen.size > 0) throw new Error('Codex marketplace package is missing declared files');
  return root;
}

async function checkManifest(root: string, { marketplaceName, pluginNames }: Marketplace): Promise<void> {
  const path = join(root, '.claude-plugin/marketplace.json');
  const manifest = fieldsOf(await readManifest(path).catch(failWith('Codex marketplace manifest is unreadable')));
  if (!manifest) throw new Error('invalid Codex marketplace manifest');
  const { name, plugins } = manifest;
  if (name !== marketplaceName || !Array.isArray(plugins) || plugins.length !== pluginNames.length) {
    throw new Error('Codex marketplace manifest does not match declaration');
  }

  const unseen = new Set<unknown>(pluginNames);
  for (const plugin of plugins.map(fieldsOf)) {
    if (!plugin) throw new Error('invalid Codex marketplace plugin');
    const { source } = plugin;
    if (!unseen.delete(plugin.name) || typeof source !== 'string' || !source.startsWith('./')) {
      throw new Error('Codex marketplace plugin is not a declared local source');
    }
    if (!holds(root, await realpath(join(root, fixturePath(source.slice('./'.length)))))) {
      throw new Error('Codex marketplace plugin escapes its artifact root');
    }
  }
}

async function* filesUnder(root: string, folder = ''): AsyncGenerator<string> {
  for (const entry of await readdir(join(root, folder), { withFileTypes: true })) {
    const path = join(folder, entry.name);
    if (entry.isFile()) yield path;
    else if (entry.isDirectory()) yield* filesUnder(root, path);
    else throw new Error(`Codex marketplace package contains a ${entry.isSymbolicLink() ? 'symlink' : 'special file'}`);
  }
}

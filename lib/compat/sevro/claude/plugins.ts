import { realpath } from 'node:fs/promises';
import { join } from 'node:path';

import { holds } from '../../paths.js';
import { hasRepeats } from '../checks.js';
import { fixturePath, leadsToFile } from '../paths.js';
import type { PluginDirectories } from '../types.js';

export const MANIFEST = '.claude-plugin/plugin.json';

export interface Plugin {
  /** Its real path. */
  folder: string;
  /** Whether the request lists this file, given relative to the plugin. */
  declares(file: string): boolean;
}

/** The declared plugins, once each is known to lie in the workspace, apart from the others, with all its files. */
export async function declaredPlugins(workspace: string, declaration: PluginDirectories): Promise<Plugin[]> {
  const { artifactRoots, artifactPaths } = declaration;
  if (hasRepeats(artifactRoots) || hasRepeats(artifactPaths)) {
    throw new Error('Claude plugin declaration contains duplicates');
  }

  const plugins: (Plugin & { prefix: string })[] = [];
  for (const root of artifactRoots) {
    const prefix = `${fixturePath(root)}/`;
    const declares = (file: string): boolean => artifactPaths.includes(prefix + file);
    if (!declares(MANIFEST)) throw new Error('Claude plugin manifest is undeclared');
    plugins.push({ prefix, declares, folder: await pluginFolder(workspace, root) });
  }
  const overlaps = (plugin: Plugin): boolean =>
    plugins.some((other) => other !== plugin && holds(other.folder, plugin.folder));
  if (plugins.some(overlaps)) throw new Error('Claude plugin directories overlap');

  for (const path of artifactPaths.map(fixturePath)) {
    const owner = plugins.find(({ prefix }) => path.startsWith(prefix));
    if (!owner) throw new Error('Claude plugin artifact is outside a declared directory');
    if (!holds(owner.folder, await realpath(join(workspace, path)))) {
      throw new Error('Claude plugin artifact escapes workspace');
    }
  }
  return plugins;
}

async function pluginFolder(workspace: string, root: string): Promise<string> {
  const folder = await realpath(join(workspace, root));
  if (!holds(workspace, folder)) throw new Error('Claude plugin directory escapes workspace');
  if (!(await leadsToFile(join(folder, MANIFEST)))) throw new Error('Claude plugin manifest is missing');
  return folder;
}

import { resolve, sep } from 'node:path';

import { destinationOf } from '../../native.js';
import { holds } from '../paths.js';
import type { ToolExecuteContext } from './contract.js';

/** A failure that tells the model what to do instead. Its tool result has `guidance: true`. */
export class Guidance extends Error {}

export function refuseSandboxMode(ctx: ToolExecuteContext | undefined): void {
  if (ctx?.sandboxMode)
    throw new Guidance('sandbox mode is on and this sandbox is not isolated, so the coding tools are off');
}

/** The one folder that a run may work in, as the run names it. */
export async function projectRoot(
  ctx: ToolExecuteContext | undefined,
  deniedRoots: readonly string[],
): Promise<string> {
  const [grant, ...others] = ctx?.fsWriteRoots ?? [];
  if (!grant) throw new Guidance('the coding tools need one writable directory granted to the run, and it has none');
  if (others.length > 0) {
    throw new Guidance(`the coding tools work in one writable directory, and the run grants ${others.length + 1}`);
  }
  const root = grant.kind === 'local' && grant.root ? await physicalPath(grant.root) : sep;
  if (!grant.root || root === sep) {
    throw new Guidance('the coding tools work in a local project folder, not a drive or a filesystem root');
  }
  // Whether a volume folds case is unknown, so a denied folder is denied in every spelling.
  const project = root.toLowerCase();
  const denied = await Promise.all(deniedRoots.map(async (path) => (await physicalPath(path)).toLowerCase()));
  if (denied.some((path) => holds(path, project) || holds(project, path))) {
    throw new Guidance('the coding tools need a project folder that neither holds nor sits in a protected app folder');
  }
  return grant.root;
}

/** Where a tool's path really leads, which must be the project's folder or inside it. */
export async function locate(root: string, input: string): Promise<{ path: string; isRoot: boolean }> {
  if (input.includes('://')) throw new Error('the coding tools take a local path inside the project, not a drive path');
  const [folder, path] = await Promise.all([physicalPath(root), physicalPath(resolve(root, input))]);
  if (!holds(folder, path)) throw new Error(`path must be inside one of: ${root}`);
  return { path, isRoot: path === folder };
}

async function physicalPath(path: string): Promise<string> {
  const real = await destinationOf(resolve(path));
  if (real == null) throw new Error('path has too many levels of symbolic links');
  return real;
}

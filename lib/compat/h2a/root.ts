import { chmodSync, lstatSync, mkdirSync, type Stats } from 'node:fs';
import { isAbsolute, join, resolve } from 'node:path';

import { onWindows, variable } from '../../windows.js';

const ROOT_NAME = 'h2a-claude-runtime';

/** The folder of all sandboxes: `customRoot`, or one in the user's runtime directory, never in a shared `/tmp`. */
export function privateRoot(customRoot?: string): string {
  if (customRoot) return secure(resolve(customRoot));
  const own = variable(process.env, onWindows ? 'LOCALAPPDATA' : 'XDG_RUNTIME_DIR');
  const bases = [own, process.platform === 'linux' && `/run/user/${process.geteuid?.()}`];
  for (const base of bases) {
    try {
      if (base && isAbsolute(base) && !flawOf(lstatSync(base))) return secure(join(base, ROOT_NAME));
    } catch {
      // The next one may do.
    }
  }
  throw new Error('Claude private runtime root unavailable: no per-user runtime directory');
}

function secure(root: string): string {
  let flaw: string | undefined;
  try {
    if (!lstatSync(root, { throwIfNoEntry: false })) mkdirSync(root, { recursive: true, mode: 0o700 });
    flaw = flawOf(lstatSync(root));
    // Windows has no modes. A folder has the permissions of its parent.
    if (!flaw && !onWindows) {
      chmodSync(root, 0o700);
      const stats = lstatSync(root);
      flaw = flawOf(stats) ?? (stats.mode & 0o077 ? 'permissions' : undefined);
    }
  } catch (cause) {
    throw new Error('Claude private runtime root refused', { cause });
  }
  if (flaw) throw new Error(`Claude private runtime root refused: ${flaw}`);
  return root;
}

function flawOf(stats: Stats): string | undefined {
  if (stats.isSymbolicLink()) return 'symbolic link';
  if (!stats.isDirectory()) return 'not a directory';
  return onWindows || stats.uid === process.geteuid?.() ? undefined : 'foreign owner';
}

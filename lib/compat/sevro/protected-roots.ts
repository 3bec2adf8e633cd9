// Everything that could tell an agent the answers: the project, past results, the user's files and other cases.
import { lstat, readdir, realpath } from 'node:fs/promises';
import { homedir, tmpdir, userInfo } from 'node:os';
import { isAbsolute, join } from 'node:path';

import { run } from '../../process/run.js';
import { ancestry, entryAt, failWith, missingOr } from './paths.js';
import { hostPath } from './process.js';
import type { HostOptions } from './types.js';

const SEVRO_PACKAGE = 'node_modules/@bjoernrochel/sevro';
const UNREADABLE = 'evaluation protected root is unreadable';
const GIT_LIMITS = { timeoutMs: 30_000, maxOutputBytes: 1024 * 1024 };

/** Real paths, each once. `workspace` is a real path too, and is never among them. */
export async function protectedRoots(options: HostOptions, workspace: string): Promise<string[]> {
  const packageRoot = options.packageRoot ?? (await installedSevro(options.projectRoot));
  const named = [packageRoot, options.projectRoot, options.resultsRoot, ...options.additionalProtectedRoots];
  const found = [...homes(), process.env.CODEX_HOME, process.env.CLAUDE_CONFIG_DIR, ...(await otherCases())];
  if (found.some((path) => path && !isAbsolute(path))) throw new Error('evaluation protected roots must be absolute');

  const roots = await Promise.all([
    ...named.map(async (path) => path && realpath(path).catch(failWith(UNREADABLE))),
    ...found.map(async (path) => path && realpath(path).catch(missingOr(UNREADABLE))),
  ]);
  const others = (paths: (string | undefined)[]): string[] => [
    ...new Set(paths.filter((path): path is string => Boolean(path) && path !== workspace)),
  ];
  // Another checkout of a repository holds the same answers.
  const repositories = new Set(await Promise.all(others(roots).map(repositoryAbove)));
  const checkouts = await Promise.all([...repositories].map(async (folder) => (folder ? worktrees(folder) : [])));
  return others([...roots, ...checkouts.flat()]);
}

/** Looks where Node would. `require.resolve` cannot: a package's `exports` may hide all of it. */
async function installedSevro(projectRoot: string): Promise<string | undefined> {
  const candidates = ancestry(await realpath(projectRoot).catch(failWith(UNREADABLE))).map((folder) =>
    join(folder, SEVRO_PACKAGE),
  );
  const entries = await Promise.all(candidates.map(entryAt));
  return candidates.find((_, index) => entries[index]);
}

function homes(): string[] {
  try {
    return [homedir(), userInfo().homedir];
  } catch {
    // A container's user may have no entry in the user database.
    return [process.env.HOME ?? ''];
  }
}

async function otherCases(): Promise<string[]> {
  const entries = await readdir(tmpdir(), { withFileTypes: true });
  const cases = entries.filter((entry) => entry.isDirectory() && entry.name.startsWith('sevro-case-'));
  return cases.map(({ name }) => join(tmpdir(), name));
}

async function repositoryAbove(root: string): Promise<string | undefined> {
  const folders = ancestry(root);
  const probe = (folder: string) =>
    lstat(join(folder, '.git')).catch(missingOr('protected repository metadata is unreadable'));
  const entries = await Promise.all(folders.map(probe));
  return folders.find((_, index) => entries[index]);
}

async function worktrees(repository: string): Promise<(string | undefined)[]> {
  const unavailable = failWith('protected repository worktrees are unavailable');
  const env = { PATH: hostPath(), LC_ALL: 'C', GIT_CONFIG_NOSYSTEM: '1', GIT_CONFIG_GLOBAL: '/dev/null' };
  const args = ['-C', repository, 'worktree', 'list', '--porcelain', '-z'];
  const listing = await run('git', args, { env, ...GIT_LIMITS }).catch(unavailable);
  // Another case may end, and take its repository along, at any moment.
  if (!listing.ok) return (await entryAt(join(repository, '.git'))) ? unavailable(listing.stderr) : [];

  const paths = listing.stdout.split('\0').flatMap((field) => /^worktree (.*)$/s.exec(field)?.[1] ?? []);
  if (paths.length === 0 || !paths.every((path) => isAbsolute(path))) {
    throw new Error('protected repository worktree paths are invalid');
  }
  return Promise.all(
    paths.map((path) => realpath(path).catch(missingOr('protected repository worktree is unreadable'))),
  );
}

// Finds the test files, and says how each runtime runs them.
import { readdirSync } from 'node:fs';
import { join, relative, sep } from 'node:path';

import { ROOT } from './steps.mjs';

/** Generous, so that only a hang reaches it. */
const TEST_LIMIT_MS = 280_000;
const FILE_LIMIT_MS = 900_000;

export const NODE_TEST = ['--test', '--test-reporter=spec', '--test-concurrency=2', `--test-timeout=${FILE_LIMIT_MS}`];
export const BUN_TEST = ['test', `--timeout=${TEST_LIMIT_MS}`];

/**
 * As both test runners take a file on every system.
 * @param {string} path
 */
export const fromRoot = (path) => `./${relative(ROOT, path).replaceAll(sep, '/')}`;

export function allTestFiles() {
  const tests = join(ROOT, '__test__');
  const areas = readdirSync(tests, { withFileTypes: true }).filter((entry) => entry.isDirectory());
  const paths = areas.flatMap(({ name }) => readdirSync(join(tests, name)).map((file) => join(tests, name, file)));
  return paths
    .filter((path) => path.endsWith('.test.mjs'))
    .map(fromRoot)
    .sort();
}

/** The only ones that run on Windows too. */
export const portableTestFiles = () => allTestFiles().filter((file) => file.startsWith('./__test__/portable/'));

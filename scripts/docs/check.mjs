// Type-checks the manual's code samples and follows its relative links: node scripts/docs/check.mjs [PAGE…]
import { readdirSync } from 'node:fs';
import { join, relative, resolve } from 'node:path';

import { installAgents, ROOT } from '../support/steps.mjs';
import { brokenLinks } from './links.mjs';
import { readPage } from './pages.mjs';
import { checkSamples } from './samples.mjs';

// One sample uses the types of the Claude SDK.
installAgents();

const named = process.argv.slice(2);
const pages = (named.length > 0 ? named : wholeManual()).map(readPage);
// The reference holds declarations, which the compiler has checked where they come from.
const samples = checkSamples(pages.filter(({ path }) => resolve(path) !== join(ROOT, 'docs/api.md')));
const problems = [...pages.flatMap(brokenLinks), ...samples.problems];

for (const problem of problems) console.error(problem);
console.error(`Checked ${samples.count} samples in ${pages.length} pages.`);
process.exitCode = problems.length === 0 ? 0 : 1;

function wholeManual() {
  const pagesIn = (/** @type {string} */ folder) =>
    readdirSync(join(ROOT, folder)).flatMap((name) => (name.endsWith('.md') ? [join(ROOT, folder, name)] : []));
  return ['.', 'docs', 'examples'].flatMap(pagesIn).map((path) => relative('.', path));
}

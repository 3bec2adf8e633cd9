// Writes docs/api.md from the declarations: node scripts/docs/api.mjs [--check]
// With --check it writes nothing there, and fails if the page is stale.
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';

import { format } from 'oxfmt';

import { ROOT, step, tool } from '../support/steps.mjs';
import { anchorsFor } from './links.mjs';
import { readSurface } from './surface.mjs';

/** @import { Export } from './surface.mjs' */

const PAGE = join(ROOT, 'docs/api.md');

const INTRODUCTION = `# API reference

<!-- Generated from the declarations and their doc comments. Change those, and run \`npm run format\`. -->

## Compatibility

A program written against a release, through any entry, keeps working in every later release.

- A wrong result that is corrected is not a break.
- A new field or a new member of a union is not a break either, so handle kinds of event, failure and ending that you do not know.
- What a release stored opens whole in every later release: the layout of \`isolation.stateDir\`, the files of \`transcriptPath\`, and the sandbox records of \`hostrun/h2a\`.`;

step('Compiling the declarations', [tool('tsc'), '--emitDeclarationOnly']);
const page = await render(await readSurface());
if (!process.argv.includes('--check')) writeFileSync(PAGE, page);
else if (readFileSync(PAGE, 'utf8') !== page) {
  console.error('docs/api.md is stale: run npm run format, and commit it.');
  process.exitCode = 1;
}

/** @param {Record<string, Export[]>} surface */
async function render(surface) {
  const entries = Object.entries(surface).map(([name, exports]) => ({
    name,
    exports: exports.toSorted((a, b) => Number(a.isType) - Number(b.isType) || a.name.localeCompare(b.name, 'en')),
  }));
  /** @type {{ name: string }[]} */
  const headings = entries.flatMap((entry) => [entry, ...entry.exports]);
  const anchors = anchorsFor(headings.map(({ name }) => name));
  const links = (/** @type {{ name: string }[]} */ items) =>
    items.map((item) => `[\`${item.name}\`](#${anchors[headings.indexOf(item)]})`).join(', ');

  const blocks = [INTRODUCTION, '## Entries', links(entries)];
  for (const { name, exports } of entries) {
    blocks.push(
      `## \`${name}\``,
      `**Values:** ${links(exports.filter(({ isType }) => !isType))}`,
      `**Types:** ${links(exports.filter(({ isType }) => isType))}`,
    );
    for (const item of exports) blocks.push(...(await section(item)));
  }
  return `${blocks.join('\n\n').replaceAll(/\{@link (\S+)\}/g, '`$1`')}\n`;
}

/** @param {Export} item */
async function section({ name, comment, code, helpers }) {
  const blocks = [`### \`${name}\``, comment, await fence(code)];
  if (helpers.length === 0) return blocks;
  const helperCode = await fence(helpers.map((helper) => helper.code).join('\n'));
  return [...blocks, '<details><summary>Names used here that are not exported</summary>', helperCode, '</details>'];
}

/** @param {string} declarations */
async function fence(declarations) {
  const { code, errors } = await format('api.d.ts', declarations, { printWidth: 120, singleQuote: true });
  if (errors.length > 0) throw new Error(`${errors[0]?.message}, in:\n${declarations}`);
  return `\`\`\`ts\n${code}\`\`\``;
}

// Checks the formatting, lints and types of all code. It needs a build, for the types.
// With --fix it only formats, and rewrites docs/api.md.
import { attempt, installTools, tool } from './support/steps.mjs';

/** @type {[string, string[]][]} */
const FIXES = [
  ['Formatting Rust', ['cargo', 'fmt']],
  ['Formatting the keeper', ['rustfmt', '--edition=2024', 'src/keeper/main.rs']],
  ['Formatting JavaScript and TypeScript', [tool('oxfmt')]],
  ['Generating docs/api.md', [process.execPath, 'scripts/docs/api.mjs']],
];

/** @type {[string, string[]][]} */
const CHECKS = [
  ...FIXES.map(([title, argv]) => /** @type {[string, string[]]} */ ([`${title}: check`, [...argv, '--check']])),
  ['Linting Rust', ['cargo', 'clippy', '--locked', '--all-targets', '--', '-D', 'warnings']],
  ['Linting JavaScript and TypeScript', [tool('oxlint'), '--deny-warnings']],
  ['Type-checking lib/', [tool('tsc'), '--noEmit']],
  ['Type-checking the scripts', [tool('tsc'), '--project', 'scripts']],
  ['Checking the layout', [process.execPath, 'scripts/layout.mjs']],
  ["Checking the manual's samples and links", [process.execPath, 'scripts/docs/check.mjs']],
];

installTools();
const failed = (process.argv.includes('--fix') ? FIXES : CHECKS).filter(([title, argv]) => !attempt(title, argv));
for (const [title] of failed) console.error(`✗ Failed: ${title}`);
process.exitCode = failed.length === 0 ? 0 : 1;

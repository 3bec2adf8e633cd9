// The licences of the crates that are compiled into a binary. Most of them require that their text goes with it.
import { execFileSync } from 'node:child_process';
import { readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';

import { ROOT } from '../support/steps.mjs';

export const NOTICES = 'THIRD-PARTY-NOTICES.txt';

const LICENCE_FILE = /^(licen[cs]e|copying|copyright|notice|unlicense)/i;

/** @typedef {{ name: string, version: string, license: string | null, repository: string | null, manifest_path: string }} Crate */

/** @param {string[]} args */
const cargo = (args) =>
  execFileSync('cargo', [...args, '-q', '--locked'], { cwd: ROOT, encoding: 'utf8', maxBuffer: 64 << 20 });

/** @param {string} target Rust's name for the platform. */
export function noticesFor(target) {
  const tree = cargo(['tree', `--target=${target}`, '--edges=normal,no-proc-macro', '--prefix=none', '--no-dedupe']);
  const linked = new Set(tree.split('\n').slice(1));
  /** @type {Crate[]} */
  const crates = JSON.parse(cargo(['metadata', '--format-version=1', `--filter-platform=${target}`])).packages;
  const printed = new Map();
  const notices = crates.filter((it) => linked.has(`${it.name} v${it.version}`)).map((it) => noticeOf(it, printed));
  const opening = "hostrun's binary contains Rust's standard library (MIT OR Apache-2.0), and the crates below.\n";
  return [opening, ...notices].join(`\n${'='.repeat(80)}\n`);
}

/** @param {Crate} crate @param {Map<string, string>} printed Each text so far, with the place where it stands. */
function noticeOf({ name, version, license, repository, manifest_path: manifest }, printed) {
  const folder = dirname(manifest);
  const files = readdirSync(folder, { withFileTypes: true }).filter((it) => it.isFile() && LICENCE_FILE.test(it.name));
  if (license === null && files.length === 0) throw new Error(`the crate ${name} names no licence`);
  const heading = [`${name} ${version}`, license, repository].filter(Boolean).join('\n');
  const texts = files.map(({ name: file }) => {
    const text = readFileSync(join(folder, file), 'utf8');
    if (printed.has(text)) return `${file} is the same as ${printed.get(text)}.\n`;
    printed.set(text, `${file} of ${name} ${version}`);
    return `${file}:\n\n${text}`;
  });
  return [`${heading}\n`, ...texts].join('\n');
}

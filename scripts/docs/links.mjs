import { existsSync } from 'node:fs';
import { dirname, join } from 'node:path';

import { readPage } from './pages.mjs';

/** The target of `[text](target)`, or of `[label]: target`. */
const TARGET = /(?<=\]\(|^\[[^\]]+\]:\s+)[^\s)]+/g;

/**
 * One message for each relative link that leads to no file, or to no heading.
 * @param {import('./pages.mjs').Page} page
 */
export function brokenLinks({ path, prose }) {
  return prose.flatMap(({ line, text }) => {
    const targets = text.replaceAll(/`[^`]*`/g, '').match(TARGET) ?? [];
    const broken = targets.filter((target) => !/^[a-z]+:/.test(target) && !resolves(target, path));
    return broken.map((target) => `${path}:${line}: the link to ${target} leads nowhere`);
  });
}

/**
 * @param {string} target
 * @param {string} from
 */
function resolves(target, from) {
  const [file = '', anchor] = target.split('#').map(decodeURIComponent);
  const path = file === '' ? from : join(dirname(from), file);
  return existsSync(path) && (anchor === undefined || !path.endsWith('.md') || anchorsOf(path).includes(anchor));
}

/** @param {string} path */
function anchorsOf(path) {
  return anchorsFor(readPage(path).prose.flatMap(({ text }) => /^#+ +(.*\S)/.exec(text)?.[1] ?? []));
}

/**
 * As GitHub makes them from a page's headings. It numbers those that repeat.
 * @param {string[]} headings
 */
export function anchorsFor(headings) {
  const anchors = headings.map((heading) =>
    heading
      .toLowerCase()
      .replaceAll(/[^\p{L}\p{N} _-]/gu, '')
      .replaceAll(' ', '-'),
  );
  return anchors.map((anchor, index) => {
    const repeats = anchors.slice(0, index).filter((earlier) => earlier === anchor).length;
    return repeats === 0 ? anchor : `${anchor}-${repeats}`;
  });
}

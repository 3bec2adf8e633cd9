// Reads Markdown, as far as checking it needs: fenced code, and the lines outside it.
import { readFileSync } from 'node:fs';

/** @typedef {{ language: string, line: number, code: string[] }} Sample `line` is that of the opening fence. */
/** @typedef {{ path: string, prose: { line: number, text: string }[], samples: Sample[] }} Page */

/**
 * @param {string} path
 * @returns {Page}
 */
export function readPage(path) {
  /** @type {Page} */
  const page = { path, prose: [], samples: [] };
  let openFence = '';
  for (const [index, text] of readFileSync(path, 'utf8').split(/\r?\n/).entries()) {
    const [, fence = '', language = ''] = /^\s*(`{3,}|~{3,})\s*(\w*)/.exec(text) ?? [];
    if (openFence !== '') {
      if (fence.startsWith(openFence) && language === '') openFence = '';
      else page.samples.at(-1)?.code.push(text);
    } else if (fence !== '') {
      openFence = fence;
      page.samples.push({ language, line: index + 1, code: [] });
    } else {
      page.prose.push({ line: index + 1, text });
    }
  }
  return page;
}

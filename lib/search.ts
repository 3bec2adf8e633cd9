// Looks for a caller's pattern in a command's text. A RegExp runs on this thread and cannot be interrupted, and an
// ordinary one such as /\s*done/ takes the square of its input. So it sees one window at a time, with pauses between.
import { setImmediate as giveWay } from 'node:timers/promises';
import { isRegExp } from 'node:util/types';

import { expecting } from './options.js';

/** How long a pattern is waited for, unless the caller says. */
export const DEFAULT_WAIT_MS = 30_000;

/** Windows are twice this long and overlap by half, so a match of this length lies whole in one of them. */
const MAX_MATCH_LENGTH = 8192;

/** Comes before a window, for `^`, `\b` and lookbehind. */
const CONTEXT_LENGTH = 256;

const TURN_MS = 5;

export const aPattern = expecting(
  `a RegExp, or a string of 1 to ${MAX_MATCH_LENGTH} characters`,
  (value) => isRegExp(value) || (typeof value === 'string' && value !== '' && value.length <= MAX_MATCH_LENGTH),
);

/** One search, through a text that arrives in pieces. */
export class Search {
  readonly #pattern: RegExp;
  /** The end of the text so far. */
  #tail = '';
  /** How much of `#tail` is only context. */
  #from = 0;

  constructor(pattern: string | RegExp) {
    // A copy, since a RegExp keeps a position.
    this.#pattern =
      typeof pattern === 'string'
        ? new RegExp(pattern.replaceAll(/[$()*+.?[\\\]^{|}]/g, String.raw`\$&`), 'g')
        : new RegExp(pattern.source, `${pattern.flags.replaceAll(/[gy]/g, '')}g`);
  }

  /** Text was lost, so what comes next does not continue what came before. */
  restart(): void {
    [this.#tail, this.#from] = ['', 0];
  }

  /**
   * Adds a piece, and searches with `screen` after it, which is not kept. Gives the part of the text that follows the
   * first match, without the screen. Gives null if there is no match, or if after a pause `isOver` says so.
   */
  async add(piece: string, screen: string, isOver: () => boolean): Promise<string | null> {
    const kept = this.#tail + piece;
    const text = kept + screen;
    let turnBegan = performance.now();
    for (let start = this.#from; ; start += MAX_MATCH_LENGTH) {
      const end = this.#matchEnd(text, start);
      if (end !== null) return kept.slice(end);
      if (start + 2 * MAX_MATCH_LENGTH >= text.length) break;
      if (performance.now() - turnBegan < TURN_MS) continue;
      await giveWay();
      if (isOver()) return null;
      turnBegan = performance.now();
    }
    const from = Math.max(this.#from, kept.length - MAX_MATCH_LENGTH);
    this.#from = Math.min(from, CONTEXT_LENGTH);
    this.#tail = kept.slice(from - this.#from);
    return null;
  }

  #matchEnd(text: string, start: number): number | null {
    const [offset, end] = [Math.max(0, start - CONTEXT_LENGTH), start + 2 * MAX_MATCH_LENGTH];
    this.#pattern.lastIndex = start - offset;
    const match = this.#pattern.exec(text.slice(offset, end));
    // One in the second half may owe itself to the window's end, as with `$`. The next window has it if it is real.
    if (match === null || (end < text.length && offset + match.index >= start + MAX_MATCH_LENGTH)) return null;
    return offset + this.#pattern.lastIndex;
  }
}

/** The time limit of a wait for a pattern. */
export class Deadline {
  readonly #at: number;

  constructor(waitMs: number) {
    this.#at = performance.now() + waitMs;
  }

  get leftMs(): number {
    return Math.max(0, this.#at - performance.now());
  }

  /** A search through what has already come gets this one second more. */
  get isLongPast(): boolean {
    return performance.now() > this.#at + 1000;
  }
}

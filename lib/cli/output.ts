// The two streams. Node makes a pipe non-blocking at its first use, which a command that shares it would not expect, so
// nothing here touches a stream before it has something to write.
import { once } from 'node:events';
import { isatty } from 'node:tty';

import { clean, toJson } from './text.js';

const STYLES = { bold: 1, dim: 2, red: 31, green: 32, yellow: 33, cyan: 36 };
const [NARROWEST, USUAL, WIDEST] = [40, 80, 120];

export type Style = keyof typeof STYLES;

const lost = new AbortController();

/** Aborts, with the error, when a write fails. */
export const outputLost: AbortSignal = lost.signal;

export class Output {
  /** It is a terminal that can redraw a line. */
  readonly isLive: boolean;
  readonly #name: 'stdout' | 'stderr';
  readonly #hasColor: boolean;
  #opened: NodeJS.WriteStream | undefined;

  constructor(name: 'stdout' | 'stderr') {
    const { TERM, NO_COLOR, FORCE_COLOR } = process.env;
    this.#name = name;
    this.isLive = isatty(name === 'stdout' ? 1 : 2) && TERM !== 'dumb';
    this.#hasColor = !NO_COLOR && (FORCE_COLOR ? !['0', 'false'].includes(FORCE_COLOR) : this.isLive);
  }

  get columns(): number {
    return Math.min(Math.max(this.#stream.columns || USUAL, NARROWEST), WIDEST);
  }

  paint(style: Style, text: string): string {
    return this.#hasColor && text !== '' ? `\x1b[${STYLES[style]}m${text}\x1b[0m` : text;
  }

  /** Text from outside must have passed `clean`. */
  write(text: string): void {
    if (text !== '') this.#stream.write(text);
  }

  lines(lines: readonly string[]): void {
    this.write(lines.map((line) => `${line.trimEnd()}\n`).join(''));
  }

  json(value: unknown): void {
    this.write(`${toJson(value)}\n`);
  }

  /** Waits for a slow reader. */
  async drained(): Promise<void> {
    if (this.#stream.writableNeedDrain) await once(this.#stream, 'drain', { signal: outputLost }).catch(() => {});
  }

  get #stream(): NodeJS.WriteStream {
    return (this.#opened ??= process[this.#name].on('error', (error) => lost.abort(error)));
  }
}

export const stdout = new Output('stdout');
export const stderr = new Output('stderr');

export function complain(message: string): void {
  stderr.write(`${stderr.paint('red', 'hostrun:')} ${clean(message)}\n`);
}

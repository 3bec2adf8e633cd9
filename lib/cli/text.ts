// Makes other people's text safe for a terminal, and fits it into columns.
import { sep } from 'node:path';

// oxlint-disable no-control-regex
const COLORS = /\x1b\[[\d;:]*m/g;

/** Control characters but tab and line feed, and what reorders or breaks a line. */
const UNSAFE = /[\0-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]/g;

const ZERO_WIDTH = /[\p{Mn}\p{Me}\p{Cf}]/u;
const WIDE =
  /[\p{Emoji_Presentation}\u1100-\u115f\u2e80-\ua4cf\uac00-\ud7a3\uf900-\ufaff\ufe30-\ufe6f\uff00-\uff60\uffe0-\uffe6\u{20000}-\u{3fffd}]/u;

/** Drops colours. Any other sequence is shown, as in `␛[2J`: dropping it could hide a part of a command. */
export function clean(text: string): string {
  return text
    .replace(COLORS, '')
    .replace(/\r\n?/g, '\n')
    .replace(UNSAFE, (character) =>
      character < ' ' ? String.fromCharCode(0x2400 + character.charCodeAt(0)) : '\ufffd',
    );
}

/** `JSON.stringify` leaves the 8-bit control characters as they are, and terminals obey them. */
export function toJson(value: unknown): string {
  return JSON.stringify(value).replace(UNSAFE, (it) => `\\u${it.charCodeAt(0).toString(16).padStart(4, '0')}`);
}

export function widthOf(text: string): number {
  let width = 0;
  for (const character of text) width += cellsOf(character);
  return width;
}

export function pad(text: string, columns: number): string {
  return text + ' '.repeat(Math.max(columns - widthOf(text), 0));
}

/** Cleans a text, and gives as much of it as fits on one line. */
export function clip(text: string, columns: number): string {
  const line = clean(text).trim().replaceAll('\n', ' ⏎ ').replace(/\s+/g, ' ');
  return fitting(line, 0, columns) === line.length ? line : `${line.slice(0, fitting(line, 0, columns - 1))}…`;
}

/** As `clip`, but gives up the first folders, since a path's end tells the most. */
export function clipPath(path: string, columns: number): string {
  const parts = clip(path, Infinity).split(sep);
  let shown = parts.join(sep);
  while (widthOf(shown) > columns && parts.length > 1) {
    parts.shift();
    shown = ['…', ...parts].join(sep);
  }
  return clip(shown, columns);
}

/** Cleans a text, and breaks its lines, between words where it can. A line's indent is kept. */
export function wrap(text: string, columns: number): string[] {
  const lines: string[] = [];
  for (const whole of clean(text).trimEnd().replace(/^\n+/, '').replaceAll('\t', '    ').split('\n')) {
    const line = whole.trimEnd();
    const hang = Math.min(/^ *(?:[-*] |\d+\. )?/.exec(line)?.[0].length ?? 0, columns >> 1);
    let start = 0;
    do {
      const indent = start === 0 ? 0 : hang;
      const limit = fitting(line, start, columns - indent);
      const space = limit < line.length ? line.slice(start, limit + 1).lastIndexOf(' ') : -1;
      const end = space > hang ? start + space : limit;
      lines.push(' '.repeat(indent) + line.slice(start, end));
      start = line[end] === ' ' ? end + 1 : end;
    } while (start < line.length);
  }
  return lines;
}

/** The index at which the text from `start` has filled the columns. */
function fitting(text: string, start: number, columns: number): number {
  let [end, width] = [start, 0];
  for (const character of text.slice(start)) {
    width += cellsOf(character);
    if (width > columns && end > start) break;
    end += character.length;
  }
  return end;
}

function cellsOf(character: string): number {
  if (character < '\u0300') return 1;
  // This selector makes the character before it a wide emoji.
  if (character === '\ufe0f') return 1;
  if (ZERO_WIDTH.test(character)) return 0;
  return WIDE.test(character) ? 2 : 1;
}

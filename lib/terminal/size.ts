import type { NativeSize } from '../native.js';
import { anInteger, type Checks } from '../options.js';

/** A terminal's size, in characters. */
export interface TerminalSize {
  /** Default: 120, or in `resize` the present number. */
  columns?: number | undefined;
  /** Default: 40, or in `resize` the present number. */
  rows?: number | undefined;
}

export const SIZE_CHECKS: Checks<TerminalSize> = { columns: anInteger(1, 1000), rows: anInteger(1, 500) };

const DEFAULT_SIZE: NativeSize = { columns: 120, rows: 40 };

export function wholeSize({ columns, rows }: TerminalSize, base = DEFAULT_SIZE): NativeSize {
  return { columns: columns ?? base.columns, rows: rows ?? base.rows };
}

// Reads the command line.
import { parseArgs, type ParseArgsConfig } from 'node:util';

/** Takes the arguments after its name, and gives the exit code. */
export type Command = (args: string[]) => Promise<number>;

export type Flags = NonNullable<ParseArgsConfig['options']>;

export type Parsed<Known extends Flags> = ReturnType<typeof parseArgs<{ options: Known; allowPositionals: true }>>;

export class UsageError extends Error {}

export const COMMON_FLAGS = { help: { type: 'boolean', short: 'h' }, json: { type: 'boolean' } } as const;

const MILLISECONDS = { '': 1000, ms: 1, s: 1000, m: 60_000, h: 3_600_000 };
/** The longest that the library takes. */
const YEAR_MS = 365 * 24 * MILLISECONDS.h;
const BYTES = { k: 2 ** 10, m: 2 ** 20, g: 2 ** 30, t: 2 ** 40 };

export function parse<Known extends Flags>(args: string[], options: Known): Parsed<Known> {
  try {
    return parseArgs({ args, options, allowPositionals: true });
  } catch (error) {
    // The rest of this message is advice that fits few cases.
    throw new UsageError((error as Error).message.replace(/\. To specify a positional.*/s, ''));
  }
}

export function toMilliseconds(text: string | undefined, flag: string): number | undefined {
  if (text === undefined) return undefined;
  const [, number, unit = ''] = /^(\d*\.?\d+)(ms|s|m|h)?$/.exec(text) ?? [];
  const value = Math.ceil(Number(number) * MILLISECONDS[unit as keyof typeof MILLISECONDS]);
  if (value > YEAR_MS) throw new UsageError(`${flag} must be at most a year, not '${text}'`);
  return positive(value, text, flag, 'a time such as 500ms, 30s, 5m or 2h');
}

/** A number without a unit is refused: `512` is more likely to mean megabytes than bytes. */
export function toBytes(text: string | undefined, flag: string): number | undefined {
  if (text === undefined) return undefined;
  const [, number, unit] = /^(\d*\.?\d+)([kmgt])(?:i?b)?$/.exec(text.toLowerCase()) ?? [];
  return positive(
    Math.ceil(Number(number) * BYTES[unit as keyof typeof BYTES]),
    text,
    flag,
    'a size such as 512M or 2G',
  );
}

export function toCount(text: string | undefined, flag: string): number | undefined {
  if (text === undefined) return undefined;
  return positive(/^\d+$/.test(text) ? Number(text) : NaN, text, flag, 'a whole number');
}

export function toAmount(text: string | undefined, flag: string): number | undefined {
  if (text === undefined) return undefined;
  return positive(/^\d*\.?\d+$/.test(text) ? Number(text) : NaN, text, flag, 'a number');
}

function positive(value: number, text: string, flag: string, expected: string): number {
  if (value > 0) return value;
  throw new UsageError(`${flag} must be ${value === 0 ? 'above 0' : expected}, not '${text}'`);
}

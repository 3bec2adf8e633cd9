// Checks what callers pass, before anything starts. A message names the option and never quotes a string's contents.
import { HostrunError } from './error.js';

/** The longest wait that can be set: a year. */
export const MAX_MS = 365 * 24 * 60 * 60 * 1000;

/** Throws unless the value is right for the option of that name. */
export type Check = (value: unknown, name: string) => void;

/** One check for each option of `T`. */
export type Checks<T> = { readonly [Name in keyof T]-?: Check };

export function invalidOption(message: string): HostrunError {
  return new HostrunError('INVALID_OPTION', message);
}

/** `expected` completes "must be". */
export function expecting(expected: string, accepts: (value: unknown) => boolean): Check {
  return (value, name) => {
    if (!accepts(value)) throw invalidOption(`${name} must be ${expected}, but is ${describe(value)}`);
  };
}

/** Refuses unknown options by name. One that is `undefined` counts as not given. */
export function checkOptions<T>(options: unknown, checks: Checks<T>, parent?: string): void {
  anObject(options, parent ?? 'options');
  const given = options as Record<string, unknown>;
  for (const key in given) {
    const value = given[key];
    if (value === undefined) continue;
    const name = parent === undefined ? key : `${parent}.${key}`;
    if (!Object.hasOwn(checks, key)) throw invalidOption(`unknown option ${name}${suggestion(key, checks)}`);
    checks[key as keyof T](value, name);
  }
}

/** The entries of a `Map` or of `Headers` are no properties, and would be lost unseen. */
export const anObject = expecting('an object', (value) => isObject(value) && !(Symbol.iterator in value));
export const aBoolean = expecting('true or false', (value) => typeof value === 'boolean');
export const aFunction = expecting('a function', (value) => typeof value === 'function');
export const aString = expecting('a string', (value) => typeof value === 'string');

export const textOrBytes = expecting(
  'a string or a Uint8Array',
  (value) => typeof value === 'string' || isBytes(value),
);

/** A string that the system can take as an argument or a value. */
export const anArgument: Check = (value, name) => {
  aString(value, name);
  if ((value as string).includes('\0')) throw invalidOption(`${name} must not contain a NUL character`);
};

/** A path, or the name of something. */
export const aName: Check = (value, name) => {
  anArgument(value, name);
  if (value === '') throw invalidOption(`${name} must not be empty`);
};

/** A time limit, which `Infinity` lifts. */
export const aTimeLimit = expecting(
  `a number of milliseconds above 0 and up to ${MAX_MS}, or Infinity`,
  (value) => typeof value === 'number' && value > 0 && (value <= MAX_MS || value === Infinity),
);

export const aWait = expecting(
  `a number of milliseconds from 0 to ${MAX_MS}`,
  (value) => typeof value === 'number' && value >= 0 && value <= MAX_MS,
);

export const aSignal = expecting(
  'an AbortSignal',
  (value) => isObject(value) && typeof value.aborted === 'boolean' && typeof value.addEventListener === 'function',
);

export function anInteger(min: number, max: number): Check {
  return expecting(
    `a whole number from ${min} to ${max}`,
    (value) => Number.isInteger(value) && (value as number) >= min && (value as number) <= max,
  );
}

export function oneOf(...choices: readonly string[]): Check {
  const listed = choices.map((choice) => `'${choice}'`).join(', ');
  return (value, name) => {
    if (!choices.includes(value as string)) throw invalidOption(`${name} must be one of ${listed}`);
  };
}

export function arrayOf(check: Check): Check {
  return (value, name) => {
    if (!Array.isArray(value)) throw invalidOption(`${name} must be an array, but is ${describe(value)}`);
    for (let index = 0; index < value.length; index++) check(value[index], `${name}[${index}]`);
  };
}

export function toJson(value: object, name: string): string {
  let json: string | undefined;
  try {
    json = JSON.stringify(value);
  } catch {
    // Refused below, without the cause, which may quote the value.
  }
  if (!json?.startsWith('{')) throw invalidOption(`${name} must be an object that JSON can hold`);
  return json;
}

/** Not `instanceof`, which fails for an array from another context. */
export function isBytes(value: unknown): value is Uint8Array {
  return Object.prototype.toString.call(value) === '[object Uint8Array]';
}

export function isObject(value: unknown): value is Record<string, unknown> {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

function describe(value: unknown): string {
  if (value === null || value === undefined || typeof value === 'number') return String(value);
  if (Array.isArray(value)) return 'an array';
  if (isObject(value) && Symbol.iterator in value) return 'a collection, such as a Map';
  return typeof value === 'object' ? 'an object' : `a ${typeof value}`;
}

/** For the usual slips: a missing unit, or the wrong case. */
function suggestion(unknown: string, checks: object): string {
  const start = unknown.toLowerCase();
  const near = Object.keys(checks).find((known) => start.length > 2 && known.toLowerCase().startsWith(start));
  return near === undefined ? '' : `; did you mean ${near}?`;
}

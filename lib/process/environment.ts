// How an environment crosses to the addon: as `NAME=value` entries, each ended by a NUL.
import { countUntouchedVariables } from '../native.js';
import { invalidOption } from '../options.js';

type Variables = Record<string, unknown>;

/** `process.env` at the last call. It seldom changes, and comparing it is cheaper than checking it. */
let lastSeen: { names: string[]; values: unknown[]; block: string } | undefined;

/** The same, where the addon could vouch for it. Not even comparing is needed then. */
let untouched: { env: Variables; count: number; block: string } | undefined;

/**
 * Read here, and not by the addon. On Bun and in a worker that cannot see changes to `process.env`, and elsewhere its
 * reading would race with a worker that shares the variables.
 */
export function environmentBlock(env: Variables, option = 'env'): string {
  if (env !== process.env) return blockOf(allKeys(env), env, option);
  // Counted first, so that a change during the reading shows at the next call.
  const count = countUntouchedVariables();
  if (env === untouched?.env && count === untouched.count) return untouched.block;
  const block = hostsBlock(env, option);
  untouched = count !== null && isSystemEnvironment(env) ? { env, count, block } : undefined;
  return block;
}

/** The system's own looks names up as C strings. A copy does not, and a proxy may answer as it likes. */
function isSystemEnvironment(env: Variables): boolean {
  return !process.versions.bun && Object.hasOwn(env, 'PATH\0') && !require('node:util/types').isProxy(env);
}

function hostsBlock(env: Variables, option: string): string {
  if (allKeys(Object.getPrototypeOf(env) ?? {}).length > 0) return blockOf(allKeys(env), env, option);
  // Asking `process.env` whether each name is enumerable takes as long as reading it.
  const names = Object.getOwnPropertyNames(env);
  const last = lastSeen;
  const isAsBefore = (name: string, index: number): boolean =>
    name === last?.names[index] && env[name] === last.values[index];
  if (names.length === last?.names.length && names.every(isAsBefore)) return last.block;
  const copy = Object.fromEntries(names.map((name) => [name, env[name]]));
  lastSeen = { names, values: names.map((name) => copy[name]), block: blockOf(names, copy, option) };
  return lastSeen.block;
}

function blockOf(names: string[], env: Variables, option: string): string {
  let block = '';
  for (const name of names) {
    const value = env[name];
    if (value === undefined) continue;
    if (name === '' || name.includes('=') || name.includes('\0')) {
      throw invalidOption(`a name in ${option} is empty, or contains '=' or a NUL character`);
    }
    if (typeof value !== 'string' && typeof value !== 'number' && typeof value !== 'boolean') {
      throw invalidOption(`${option}.${name} must be a string`);
    }
    const entry = `${name}=${value}`;
    if (entry.includes('\0')) throw invalidOption(`${option}.${name} must not contain a NUL character`);
    block += `${entry}\0`;
  }
  return block;
}

/** As in Node, inherited variables count. */
function allKeys(env: object): string[] {
  const names = [];
  for (const name in env) names.push(name);
  return names;
}

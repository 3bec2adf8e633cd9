// How an environment crosses to the addon.
import { onMainThread } from '../native.js';
import { invalidOption } from '../options.js';

/** `process.env` can be replaced, so the answer is kept for each object. */
const verdicts = new WeakMap<object, boolean>();

/**
 * Whether the addon can read these variables by itself, which is many times faster. Only Node's main thread has a
 * `process.env` that is the system's own: Bun's, a worker's and a test runner's are copies.
 */
export function isSystemEnvironment(env: Record<string, unknown>): boolean {
  if (env !== process.env) return false;
  let verdict = verdicts.get(env);
  if (verdict === undefined) {
    // The system's own looks names up as C strings. A copy does not, and a proxy may answer as it likes.
    verdict = onMainThread() && Object.hasOwn(env, 'PATH\0') && !require('node:util/types').isProxy(env);
    verdicts.set(env, verdict);
  }
  return verdict;
}

/** `NAME=value` entries, each ended by a NUL. */
export function environmentBlock(env: Record<string, unknown>, option = 'env'): string {
  let block = '';
  // Asking `process.env` whether each name is enumerable takes as long as reading it.
  for (const name of env === process.env ? Object.getOwnPropertyNames(env) : allKeys(env)) {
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

// How an environment crosses to the addon: as `NAME=value` entries, each ended by a NUL.
import { invalidOption } from '../options.js';
import { onWindows } from '../windows.js';
import { harmlessVariables } from './harmless.js';

type Variables = Record<string, string | undefined>;

interface EnvironmentOptions {
  env?: Variables | undefined;
  extraEnv?: Variables | undefined;
  sandbox?: object | undefined;
}

/** What a command gets where `env` is not given. */
export function defaultEnvironment({ sandbox }: EnvironmentOptions): Variables {
  return sandbox ? harmlessVariables() : process.env;
}

/** `env` or its default, with `extraEnv` on top. */
export function chosenEnvironment(options: EnvironmentOptions): string {
  const { env = defaultEnvironment(options), extraEnv } = options;
  if (onWindows) return caselessBlock({ env, extraEnv });
  if (extraEnv === undefined) return environmentBlock(env);
  const kept: Variables = Object.create(null);
  for (const name in env) kept[name] = env[name];
  for (const name in extraEnv) delete kept[name];
  return environmentBlock(kept) + environmentBlock(extraEnv, 'extraEnv');
}

/** Of names that differ only in case, the last counts, so that `{ ...process.env, PATH }` replaces `Path`. */
function caselessBlock(options: Record<string, Variables | undefined>): string {
  const entries = new Map<string, string>();
  for (const [option, env] of Object.entries(options)) {
    for (const name in env) {
      // cmd.exe leaves such names as `=C:` behind, for its own use.
      if (!name.startsWith('=')) entries.set(name.toUpperCase(), environmentBlock({ [name]: env[name] }, option));
    }
  }
  return [...entries.values()].join('');
}

/**
 * Read here, and not by the addon. On Bun and in a worker that cannot see changes to `process.env`, and elsewhere its
 * reading would race with a worker that shares the variables. As in Node, inherited variables count.
 */
export function environmentBlock(env: Record<string, unknown>, option = 'env'): string {
  let block = '';
  for (const name in env) {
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

import type { NativeIsolationOptions } from '../native.js';
import { aName, anObject, arrayOf, type Check, checkOptions, type Checks } from '../options.js';
import { environmentBlock } from '../process/environment.js';

/** A private home and the CLI's own sandbox: tools can write only the workspace, and have no network. */
export interface IsolationOptions {
  /** The login to copy. Default: the one that the CLI would use, with its endpoint. */
  credentialFile?: string | undefined;
  /** Files and folders that tools cannot read, besides the credential, `stateDir` and the CLIs' homes. */
  protectedPaths?: readonly string[] | undefined;
  /** Further variables for the CLI, which otherwise gets only a few harmless ones. Tools can read them, keys too. */
  env?: Record<string, string | undefined> | undefined;
  /** Where conversations are kept, so that they can be resumed. It is never deleted, and never holds the credential. */
  stateDir?: string | undefined;
}

const ISOLATION_CHECKS: Checks<IsolationOptions> = {
  credentialFile: aName,
  protectedPaths: arrayOf(aName),
  env: anObject,
  stateDir: aName,
};

export const anIsolation: Check = (value, name) => checkOptions(value, ISOLATION_CHECKS, name);

export function toNativeIsolation(options: IsolationOptions): NativeIsolationOptions {
  const { credentialFile, protectedPaths = [], env = {}, stateDir } = options;
  return { credentialFile, protectedPaths: [...protectedPaths], env: environmentBlock(env, 'isolation.env'), stateDir };
}

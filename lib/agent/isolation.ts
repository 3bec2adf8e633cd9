import type { NativeIsolationOptions } from '../native.js';
import { aName, anObject, arrayOf, type Check, checkOptions, type Checks } from '../options.js';
import { chosenEnvironment, environmentBlock } from '../process/environment.js';
import { harmlessVariables } from '../process/harmless.js';
import type { ProcessOptions } from '../process/options.js';

/** A private home, and without `sandbox` the CLI's own sandbox: tools can write only the workspace, and have no network. */
export interface IsolationOptions {
  /** The login to copy. Default: the one that the CLI would use, with its endpoint. */
  credentialFile?: string | undefined;
  /** Files and folders that tools cannot read, besides the credential, `stateDir` and the CLIs' homes. */
  protectedPaths?: readonly string[] | undefined;
  /** Further variables for the CLI, which otherwise gets only a few harmless ones. Tools can read them, and without `sandbox` the login too. */
  env?: Record<string, string | undefined> | undefined;
  /** Where conversations are kept, so that they can be resumed. It is never deleted, and never holds the credential. */
  stateDir?: string | undefined;
}

/**
 * The key, among a run's options, of what `hostrun/testing` needs in `isolation.env` if the run turns out to be isolated.
 * Without it, the CLI would lose the variables that keep it off the network. A sandbox does that by itself.
 */
export const ISOLATED_VARIABLES = Symbol('isolated variables');

const ISOLATION_CHECKS: Checks<IsolationOptions> = {
  credentialFile: aName,
  protectedPaths: arrayOf(aName),
  env: anObject,
  stateDir: aName,
};

export const anIsolation: Check = (value, name) => checkOptions(value, ISOLATION_CHECKS, name);

export function toNativeIsolation(options: IsolationOptions, run: ProcessOptions): NativeIsolationOptions {
  const { credentialFile, protectedPaths = [], env = {}, stateDir } = options;
  const enclosure = run.sandbox && {
    env: chosenEnvironment({ env: harmlessVariables(run.env), extraEnv: run.extraEnv }),
    hasOpenNetwork: run.sandbox.network === true,
  };
  const defaults = !run.sandbox && (run as { [ISOLATED_VARIABLES]?: object })[ISOLATED_VARIABLES];
  return {
    credentialFile,
    protectedPaths: [...protectedPaths],
    env: environmentBlock(defaults ? { ...defaults, ...env } : env, 'isolation.env'),
    stateDir,
    enclosure,
  };
}

// The options that `run` and a shell's `exec` share.
import { aBoolean, aFunction, type Checks } from '../options.js';

/** What `run` and `Shell.exec` do with a command's output and its failure. */
export interface OutputOptions {
  /** stderr goes into stdout, in the order in which it was written. Default: false. */
  mergeOutput?: boolean | undefined;
  /**
   * Gets all of the output as it comes, in whole characters. The command waits for it, and for a promise that it
   * returns. If it throws, the command is stopped, and the call rejects with that error.
   */
  onOutput?: ((text: string, stream: 'stdout' | 'stderr') => unknown) | undefined;
  /** Unless the result is `ok`, the call rejects with `COMMAND_FAILED`, which has that `result`. Default: false. */
  check?: boolean | undefined;
}

export const OUTPUT_CHECKS: Checks<OutputOptions> = { mergeOutput: aBoolean, onOutput: aFunction, check: aBoolean };

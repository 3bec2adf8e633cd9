import * as native from '../native.js';
import {
  aName,
  anArgument,
  anInteger,
  arrayOf,
  checkOptions,
  type Checks,
  invalidOption,
  oneOf,
  textOrBytes,
} from '../options.js';
import { wholeText } from '../text.js';
import { commandFailed } from './check.js';
import { withLiveOutput } from './live.js';
import { PROCESS_CHECKS, type ProcessOptions, toNativeOptions } from './options.js';
import { OUTPUT_CHECKS, type OutputOptions } from './output.js';

const MIB = 1024 * 1024;
const DEFAULT_OUTPUT_BYTES = 64 * MIB;

/** Just under the longest string that V8 can make. */
const MAX_TEXT_BYTES = 511 * MIB;
const MAX_BUFFER_BYTES = 2047 * MIB;

/** The options of `run`. */
export interface RunOptions extends ProcessOptions, OutputOptions {
  /** Written to stdin, which is then closed. Default: stdin is `/dev/null`. */
  input?: string | Uint8Array | undefined;
  /** The most that is kept of each of stdout and stderr. Default: 64 MiB. */
  maxOutputBytes?: number | undefined;
  /** Past `maxOutputBytes`, `'kill'` (the default) stops the run. The others let it go on, and keep that part. */
  overflow?: native.Overflow | undefined;
  /** Default: `'utf8'`. */
  encoding?: 'utf8' | 'buffer' | undefined;
}

/** How a run ended, and what it wrote until then. */
export interface RunResult<Output extends string | Buffer = string> extends native.Exit, native.RunOutput {
  stdout: Output;
  stderr: Output;
}

const RUN_CHECKS: Checks<RunOptions> = {
  ...PROCESS_CHECKS,
  ...OUTPUT_CHECKS,
  input: textOrBytes,
  maxOutputBytes: anInteger(0, MAX_BUFFER_BYTES),
  overflow: oneOf('kill', 'head', 'tail', 'head-tail'),
  encoding: oneOf('utf8', 'buffer'),
};

const argumentList = arrayOf(anArgument);

/**
 * Runs a command, without a shell, and resolves when it and every process that it started are gone.
 *
 * A failing exit, a timeout and an abort are results: see `ok` and `reason`. Without `check`, it rejects only if it
 * cannot start, or if `onOutput` throws.
 */
export function run(
  command: string,
  args?: readonly string[],
  options?: RunOptions & { encoding?: 'utf8' | undefined },
): Promise<RunResult>;
/** As `run`, with stdout and stderr as buffers. */
export function run(
  command: string,
  args: readonly string[] | undefined,
  options: RunOptions & { encoding: 'buffer' },
): Promise<RunResult<Buffer>>;
/** As `run`, for options whose encoding is not known until run time. */
export function run(
  command: string,
  args?: readonly string[],
  options?: RunOptions,
): Promise<RunResult<string | Buffer>>;
export async function run(
  command: string,
  args: readonly string[] = [],
  options: RunOptions = {},
): Promise<RunResult<string | Buffer>> {
  aName(command, 'command');
  argumentList(args, 'args');
  checkOptions(options, RUN_CHECKS);
  const { maxOutputBytes: maxBytes = DEFAULT_OUTPUT_BYTES, overflow = 'kill', input, mergeOutput = false } = options;
  const capture = { maxBytes, overflow, asText: options.encoding !== 'buffer', mergeOutput };
  if (capture.asText && maxBytes > MAX_TEXT_BYTES) {
    throw invalidOption(`maxOutputBytes can pass ${MAX_TEXT_BYTES} only with encoding 'buffer'`);
  }
  const nativeOptions = toNativeOptions(options);
  const [outcome, stdout, stderr] = await withLiveOutput(options, (cancellation, live) =>
    native.run(command, args as string[], nativeOptions, capture, input, cancellation, live),
  );
  const result: RunResult<string | Buffer> = JSON.parse(outcome);
  for (const [name, output] of [
    ['stdout', stdout],
    ['stderr', stderr],
  ] as const) {
    if (output instanceof native.NativeText) result[name] = await wholeText(output);
    else result[name] = output ?? (capture.asText ? '' : Buffer.alloc(0));
  }
  if (options.check && !result.ok) throw commandFailed(`command ${JSON.stringify(command)}`, result, options);
  return result;
}

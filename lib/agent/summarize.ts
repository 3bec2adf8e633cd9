import { awaitNative, callNative } from '../error.js';
import * as native from '../native.js';
import { aName, anInteger, checkOptions, type Checks, textOrBytes } from '../options.js';
import { anAgent } from './options.js';
import { parseSummary } from './results.js';

/** The options of `summarize` and `summarizeFile`. */
export interface SummarizeOptions {
  /** Default: told from the frames. */
  agent?: native.Agent | undefined;
  /** The CLI's exit code. Without one, the frames alone decide the outcome. */
  exitCode?: number | null | undefined;
}

/** Windows' have 32 bits, which some tools print with a sign and Node without. */
const anExitCode = anInteger(-(2 ** 31), 2 ** 32 - 1);

const SUMMARIZE_CHECKS: Checks<SummarizeOptions> = {
  agent: anAgent,
  exitCode: (value, name) => value === null || anExitCode(value, name),
};

/**
 * Summarizes an agent's saved output, one of Claude's session logs, or one of Codex's rollouts.
 *
 * It throws `NOT_A_TRANSCRIPT` for anything else.
 */
export function summarize(transcript: string | Uint8Array, options: SummarizeOptions = {}): native.AgentSummary {
  textOrBytes(transcript, 'transcript');
  checkOptions(options, SUMMARIZE_CHECKS);
  return parseSummary(callNative(() => native.summarize(transcript, options.agent, options.exitCode)));
}

/** As `summarize`, for a file of any size, which is read off the JavaScript thread with its subagents' files. */
export async function summarizeFile(path: string, options: SummarizeOptions = {}): Promise<native.AgentSummary> {
  aName(path, 'path');
  checkOptions(options, SUMMARIZE_CHECKS);
  return parseSummary(await awaitNative(() => native.summarizeFile(path, options.agent, options.exitCode)));
}

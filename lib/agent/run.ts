import { abortable, type AbortLink, linkAbort } from '../abort.js';
import { awaitNative } from '../error.js';
import * as native from '../native.js';
import { arrayOf, checkOptions, type Checks, oneOf } from '../options.js';
import { toNativeOptions } from '../process/options.js';
import { eventsOf, resultOf } from './events.js';
import { AGENT_CHECKS, type AgentOptions, aPrompt, toNativeAgentOptions } from './options.js';
import type { AgentEvent, AgentResult } from './results.js';

/** The options of `runAgent`. */
export interface RunAgentOptions extends AgentOptions {
  /** Travels on stdin, so its size and its first character do not matter. */
  prompt: string;
}

/** The options of `streamAgent`. */
export interface StreamAgentOptions extends RunAgentOptions {
  /** The types that you want. Others never reach JavaScript, except `result`. Default: all. */
  events?: readonly AgentEvent['type'][] | undefined;
}

const RUN_CHECKS: Checks<RunAgentOptions> = { ...AGENT_CHECKS, prompt: aPrompt };

const STREAM_CHECKS: Checks<StreamAgentOptions> = {
  ...RUN_CHECKS,
  events: arrayOf(oneOf(...native.eventTypes(), 'result')),
};

/**
 * Gives an agent one prompt, and resolves when its CLI and every process that it started are gone.
 *
 * A failure, a timeout and an abort are results: see `outcome` and `failure`. It rejects only if it cannot start.
 */
export async function runAgent(options: RunAgentOptions): Promise<AgentResult> {
  checkOptions(options, RUN_CHECKS);
  return abortable(options.signal, async (cancellation) => resultOf(await start(options, [], cancellation)));
}

/**
 * As `runAgent`, with the agent's events on the way to its result.
 *
 * The CLI starts when the loop does. A slow loop slows it, and leaving the loop stops it.
 */
export function streamAgent(options: StreamAgentOptions): AsyncGenerator<AgentEvent, void, undefined> {
  let link: AbortLink | undefined;
  const open = (): Promise<native.NativeAgentFeed> => {
    checkOptions(options, STREAM_CHECKS);
    link = linkAbort(options.signal);
    return awaitNative(() => start(options, options.events, link?.cancellation));
  };
  return eventsOf<AgentResult>(open, () => link?.release());
}

function start(
  options: RunAgentOptions,
  events: StreamAgentOptions['events'],
  cancellation: native.Cancellation | undefined,
): Promise<native.NativeAgentFeed> {
  const agentOptions = toNativeAgentOptions(options);
  aPrompt(options.prompt, 'prompt');
  return native.startAgent(
    agentOptions,
    toNativeOptions(options),
    options.prompt,
    events as string[] | undefined,
    cancellation,
  );
}

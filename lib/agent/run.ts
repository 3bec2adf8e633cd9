import { abortable, type AbortLink, linkAbort } from '../abort.js';
import { awaitNative } from '../error.js';
import * as native from '../native.js';
import { checkOptions, type Checks } from '../options.js';
import { CallOrder } from './call-order.js';
import { eventsOf, resultOf } from './events.js';
import { AGENT_CHECKS, type AgentOptions, someEvents, toNativeAgentOptions, toNativeCliOptions } from './options.js';
import { aPrompt, type Prompt, toParts } from './prompt.js';
import { serveQuestions } from './questions.js';
import type { AgentEvent, AgentResult } from './results.js';

/** The options of `runAgent`. */
export interface RunAgentOptions extends AgentOptions {
  /** Travels on stdin, so its size and its first character do not matter. */
  prompt: Prompt;
}

/** The options of `streamAgent`. */
export interface StreamAgentOptions extends RunAgentOptions {
  /** The types that you want. Others never reach JavaScript, except `result`. Deltas, `plan`, `usage` and `frame` come only by name. */
  events?: readonly AgentEvent['type'][] | undefined;
}

const RUN_CHECKS: Checks<RunAgentOptions> = { ...AGENT_CHECKS, prompt: aPrompt };

const STREAM_CHECKS: Checks<StreamAgentOptions> = { ...RUN_CHECKS, events: someEvents };

/**
 * Gives an agent one prompt, and resolves when its CLI and every process that it started are gone.
 *
 * A failure, a timeout and an abort are results: see `outcome` and `failure`. It rejects only if it cannot start.
 */
export async function runAgent(options: RunAgentOptions): Promise<AgentResult> {
  checkOptions(options, RUN_CHECKS);
  return abortable(options.signal, async (cancellation) => {
    const { feed, served } = await start(options, [], cancellation, new CallOrder());
    return (await Promise.all([resultOf<AgentResult>(feed), served]))[0];
  });
}

/**
 * As `runAgent`, with the agent's events on the way to its result.
 *
 * The CLI starts when the loop does. A slow loop slows it, and leaving the loop stops it.
 */
export function streamAgent(options: StreamAgentOptions): AsyncGenerator<AgentEvent, void, undefined> {
  const order = new CallOrder();
  let link: AbortLink | undefined;
  let served: Promise<void> | undefined;
  const open = async (): Promise<native.NativeAgentFeed> => {
    checkOptions(options, STREAM_CHECKS);
    link = linkAbort(options.signal);
    const started = await awaitNative(() => start(options, options.events, link?.cancellation, order));
    served = started.served;
    return started.feed;
  };
  const onEnd = async (): Promise<void> => {
    link?.release();
    await served;
  };
  return eventsOf<AgentResult>(open, onEnd, order);
}

/** `served` resolves when the run is over, and the signals of its unfinished tools have aborted. */
async function start(
  options: RunAgentOptions,
  events: StreamAgentOptions['events'],
  cancellation: native.Cancellation | undefined,
  order: CallOrder,
): Promise<{ feed: native.NativeAgentFeed; served: Promise<void> | undefined }> {
  const agentOptions = toNativeAgentOptions(options);
  aPrompt(options.prompt, 'prompt');
  const { onPermission, tools } = options;
  const questions = (onPermission ?? tools) && new native.NativeQuestions();
  const feed = await native.startAgent(
    agentOptions,
    toNativeCliOptions(options),
    toParts(options.prompt, 'prompt'),
    events as string[] | undefined,
    questions,
    cancellation,
  );
  return { feed, served: questions && serveQuestions(questions, { onPermission, tools }, order) };
}

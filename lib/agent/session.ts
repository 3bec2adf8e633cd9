import { linkAbort, onAbort } from '../abort.js';
import { awaitNative, callNative, fromNative } from '../error.js';
import * as native from '../native.js';
import { aFunction, aName, aSignal, aTimeLimit, checkOptions, type Checks, isObject } from '../options.js';
import { CallOrder } from './call-order.js';
import { eventsOf, resultOf } from './events.js';
import { AGENT_CHECKS, type AgentOptions, someEvents, toNativeAgentOptions, toNativeCliOptions } from './options.js';
import { aPrompt, type Prompt, toParts } from './prompt.js';
import { serveQuestions } from './questions.js';
import type { AgentEvent, TurnResult } from './results.js';

/** The options of `openAgent`. */
export interface SessionOptions extends AgentOptions {
  /** Gets each turn that the CLI takes by itself, as Claude does when a background task has ended. */
  onBackgroundTurn?: ((result: TurnResult) => unknown) | undefined;
}

/** What holds for one turn of a session, in place of the session's own option. */
export interface TurnOptions {
  model?: string | undefined;
  effort?: string | undefined;
  /** It counts from the moment that the turn leaves the queue. */
  timeoutMs?: number | undefined;
  /** Ends this turn as `aborted`, also while it is queued. The session goes on. */
  signal?: AbortSignal | undefined;
}

/** The options of a session's `stream`. */
export interface StreamTurnOptions extends TurnOptions {
  /** As for `streamAgent`. */
  events?: readonly AgentEvent['type'][] | undefined;
}

const SESSION_CHECKS: Checks<SessionOptions> = { ...AGENT_CHECKS, onBackgroundTurn: aFunction };
const TURN_CHECKS: Checks<TurnOptions> = { model: aName, effort: aName, timeoutMs: aTimeLimit, signal: aSignal };
const STREAM_CHECKS: Checks<StreamTurnOptions> = { ...TURN_CHECKS, events: someEvents };

/** One live CLI, which takes one prompt after another. */
export interface AgentSession extends AsyncDisposable {
  /** The CLI's process id. */
  readonly pid: number;
  /** Resolves when the CLI and every process that it started are gone, however the session ends. */
  readonly exited: Promise<native.Exit>;
  /** The conversation's id, for `resume`. */
  readonly sessionId: string;
  /** Queues a turn, and gives its result. Turns run one at a time, in order. */
  run(prompt: Prompt, options?: TurnOptions): Promise<TurnResult>;
  /** As `run`, with events. The turn is queued when the loop starts, and leaving the loop interrupts it. */
  stream(prompt: Prompt, options?: StreamTurnOptions): AsyncGenerator<AgentEvent<TurnResult>, void, undefined>;
  /** Adds a message to the running turn, whose result then covers it. Without one, it rejects with `NO_TURN`. */
  steer(prompt: Prompt): Promise<void>;
  /** Ends the current turn and its running command, and resolves when they have ended. Queued turns go on. */
  interrupt(): Promise<void>;
  /** Stops the CLI and every process that it started, until `resume`. */
  pause(): Promise<void>;
  /** Lets a paused session go on. */
  resume(): Promise<void>;
  /** Ends the session. Unfinished turns settle as `aborted`. */
  close(): Promise<native.Exit>;
  /** Closes the session, for `await using`. */
  [Symbol.asyncDispose](): Promise<void>;
}

class Session implements AgentSession {
  readonly pid: number;
  readonly exited: Promise<native.Exit>;
  readonly #native: native.NativeAgentSession;
  readonly #order: CallOrder;
  #sessionId: string;
  #turns = 0;

  constructor(session: native.NativeAgentSession, exited: Promise<native.Exit>, order: CallOrder) {
    this.#order = order;
    this.#native = session;
    this.#sessionId = session.id;
    this.pid = session.pid;
    this.exited = exited;
  }

  get sessionId(): string {
    return this.#sessionId;
  }

  async run(prompt: Prompt, options?: TurnOptions): Promise<TurnResult> {
    const { feed, release } = this.#queue(prompt, { ...checked(options, TURN_CHECKS), events: [] });
    const result = await resultOf<TurnResult>(feed).finally(release);
    this.#note(result);
    return result;
  }

  stream(prompt: Prompt, options?: StreamTurnOptions): AsyncGenerator<AgentEvent<TurnResult>, void, undefined> {
    let release: (() => void) | undefined;
    const open = (): native.NativeAgentFeed => {
      const queued = this.#queue(prompt, checked(options, STREAM_CHECKS));
      release = queued.release;
      return queued.feed;
    };
    const onEnd = (result: TurnResult | undefined): void => {
      release?.();
      this.#note(result);
    };
    return eventsOf<TurnResult>(open, onEnd, this.#order);
  }

  async steer(prompt: Prompt): Promise<void> {
    aPrompt(prompt, 'prompt');
    await awaitNative(() => this.#native.steer(toParts(prompt, 'prompt')));
  }

  interrupt(): Promise<void> {
    return awaitNative(() => this.#native.interrupt());
  }

  pause(): Promise<void> {
    return awaitNative(() => this.#native.pause());
  }

  resume(): Promise<void> {
    return awaitNative(() => this.#native.resume());
  }

  close(): Promise<native.Exit> {
    this.#native.close();
    return this.exited;
  }

  async [Symbol.asyncDispose](): Promise<void> {
    await this.close();
  }

  #queue(prompt: Prompt, options: StreamTurnOptions): { feed: native.NativeAgentFeed; release?: () => void } {
    aPrompt(prompt, 'prompt');
    const { signal, events, ...rest } = options;
    if (signal?.aborted) throw signal.reason;
    const number = ++this.#turns;
    const feed = callNative(() =>
      this.#native.prompt(number, toParts(prompt, 'prompt'), { ...rest, events: events as string[] | undefined }),
    );
    return signal ? { feed, release: onAbort(signal, () => this.#native.abort(number)) } : { feed };
  }

  /** Claude's `/clear` and `--fork-session` change the id. */
  #note(result: TurnResult | undefined): void {
    this.#sessionId = result?.sessionId ?? this.#sessionId;
  }
}

/** What is no object is what `map` passes after the prompt. */
function checked<Options>(options: Options | undefined, checks: Checks<Options>): Partial<Options> {
  if (!isObject(options)) return {};
  checkOptions(options, checks);
  return options;
}

/**
 * Starts an agent's CLI for a conversation, and resolves when it can take a prompt.
 *
 * The limits and budgets apply to each turn, and `signal` to the whole session.
 */
export async function openAgent(options: SessionOptions): Promise<AgentSession> {
  checkOptions(options, SESSION_CHECKS);
  const { signal, onPermission, tools, onBackgroundTurn } = options;
  const { cancellation, release } = linkAbort(signal);
  try {
    const questions = new native.NativeQuestions();
    const agentOptions = {
      ...toNativeAgentOptions(options),
      asksCaller: true,
      reportsBackgroundTurns: !!onBackgroundTurn,
    };
    const session = await native.openAgent(agentOptions, toNativeCliOptions(options), questions, cancellation);
    const order = new CallOrder();
    const ended = Promise.all([
      session.exited(),
      serveQuestions(questions, { onPermission, tools, onBackgroundTurn }, order),
    ]);
    return new Session(session, ended.then(([exit]) => exit).finally(release), order);
  } catch (error) {
    release();
    throw signal?.aborted ? signal.reason : fromNative(error);
  }
}

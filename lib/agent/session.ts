import { linkAbort } from '../abort.js';
import { awaitNative, callNative, fromNative } from '../error.js';
import * as native from '../native.js';
import { aFunction, checkOptions, type Checks, isObject } from '../options.js';
import { toNativeOptions } from '../process/options.js';
import { CallOrder } from './call-order.js';
import { eventsOf, resultOf } from './events.js';
import { AGENT_CHECKS, type AgentOptions, aPrompt, toNativeAgentOptions } from './options.js';
import { type PermissionHandler, servePermissions } from './permissions.js';
import type { AgentEvent, TurnResult } from './results.js';

/** The options of `openAgent`. */
export interface SessionOptions extends AgentOptions {
  /** Decides about what goes beyond `access`. Without it, or if it throws, the call is denied. */
  onPermission?: PermissionHandler | undefined;
}

const SESSION_CHECKS: Checks<SessionOptions> = { ...AGENT_CHECKS, onPermission: aFunction };

/** One live CLI, which takes one prompt after another. */
export interface AgentSession extends AsyncDisposable {
  /** The CLI's process id. */
  readonly pid: number;
  /** Resolves when the CLI and every process that it started are gone, however the session ends. */
  readonly exited: Promise<native.Exit>;
  /** The conversation's id, for `resume`. */
  readonly sessionId: string;
  /** Queues a turn, and gives its result. Turns run one at a time, in order. */
  run(prompt: string): Promise<TurnResult>;
  /** As `run`, with events. The turn is queued when the loop starts, and leaving the loop interrupts it. */
  stream(prompt: string): AsyncGenerator<AgentEvent<TurnResult>, void, undefined>;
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

  async run(prompt: string, options?: unknown): Promise<TurnResult> {
    const result = await resultOf<TurnResult>(this.#queue(prompt, options, []));
    this.#note(result);
    return result;
  }

  stream(prompt: string, options?: unknown): AsyncGenerator<AgentEvent<TurnResult>, void, undefined> {
    let opened = false;
    const open = (): native.NativeAgentFeed => {
      const feed = this.#queue(prompt, options);
      opened = true;
      this.#order.streamOpened();
      return feed;
    };
    const onEnd = (result: TurnResult | undefined): void => {
      if (opened) this.#order.streamEnded();
      this.#note(result);
    };
    return eventsOf<TurnResult>(open, onEnd, (event) => this.#order.show(event));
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

  #queue(prompt: string, options: unknown, events?: string[]): native.NativeAgentFeed {
    aPrompt(prompt, 'prompt');
    // Anything else is what `map` passes after the prompt.
    if (isObject(options)) checkOptions(options, {});
    return callNative(() => this.#native.prompt(prompt, events));
  }

  /** Claude's `/clear` and `--fork-session` change the id. */
  #note(result: TurnResult | undefined): void {
    this.#sessionId = result?.sessionId ?? this.#sessionId;
  }
}

/**
 * Starts an agent's CLI for a conversation, and resolves when it can take a prompt.
 *
 * `timeoutMs`, `idleTimeoutMs` and `maxToolCalls` apply to each turn, and `signal` to the whole session.
 */
export async function openAgent(options: SessionOptions): Promise<AgentSession> {
  checkOptions(options, SESSION_CHECKS);
  const { signal, onPermission } = options;
  const { cancellation, release } = linkAbort(signal);
  try {
    const session = await native.openAgent(toNativeAgentOptions(options), toNativeOptions(options), cancellation);
    const order = new CallOrder();
    const ended = Promise.all([session.exited(), servePermissions(session, onPermission, order)]);
    return new Session(session, ended.then(([exit]) => exit).finally(release), order);
  } catch (error) {
    release();
    throw signal?.aborted ? signal.reason : fromNative(error);
  }
}

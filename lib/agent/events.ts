// The iterator over the events of a run or of a turn.
import type * as native from '../native.js';
import { type FeedEnd, Inbox } from './inbox.js';
import { type AgentEvent, parseSummary } from './results.js';

type Step<Result> = IteratorResult<AgentEvent<Result>, void>;
type Answer<Result> = (step: Step<Result> | Promise<Step<Result>>) => void;
type Open = () => native.NativeAgentFeed | Promise<native.NativeAgentFeed>;
type OnEnd<Result> = (result: Result | undefined) => void;

/**
 * Opens a feed when the first event is asked for. `onEnd` is called once, when the run or the turn is over, and a
 * consumer that leaves early waits until then.
 *
 * A generator takes every call that starts the feed, ends it or overlaps another call. The usual `next` goes straight
 * to the inbox, since a generator's extra promises would be a large part of what an event costs.
 */
export class Events<Result> implements AsyncGenerator<AgentEvent<Result>, void, undefined> {
  readonly #generator: AsyncGenerator<AgentEvent<Result>, void, undefined>;
  /** While the feed is open. */
  #inbox: Inbox | undefined;
  #unanswered = 0;
  #lastCall: Promise<unknown> = Promise.resolve();
  #answer: Answer<Result> | undefined;

  constructor(open: Open, onEnd: OnEnd<Result>) {
    this.#generator = this.#generate(open, onEnd);
  }

  next(): Promise<Step<Result>> {
    const inbox = this.#unanswered === 0 ? this.#inbox : undefined;
    const value = inbox?.take();
    if (value !== undefined) return Promise.resolve({ value, done: false });
    if (inbox === undefined || inbox.end !== undefined) return this.#inTurn(() => this.#generator.next());
    this.#unanswered++;
    inbox.whenFilled(this.#onFilled);
    return (this.#lastCall = new Promise(this.#awaitAnswer));
  }

  return(value: void | PromiseLike<void>): Promise<Step<Result>> {
    return this.#inTurn(() => this.#generator.return(value));
  }

  throw(error: unknown): Promise<Step<Result>> {
    return this.#inTurn(() => this.#generator.throw(error));
  }

  [Symbol.asyncIterator](): this {
    return this;
  }

  get [Symbol.toStringTag](): string {
    return 'AsyncGenerator';
  }

  async [Symbol.asyncDispose](): Promise<void> {
    await this.return();
  }

  readonly #awaitAnswer = (resolve: Answer<Result>): void => {
    this.#answer = resolve;
  };

  readonly #onFilled = (): void => {
    const value = this.#inbox?.take();
    if (value === undefined) return this.#answer?.(this.#generator.next().finally(() => this.#unanswered--));
    this.#unanswered--;
    this.#answer?.({ value, done: false });
  };

  #inTurn(call: () => Promise<Step<Result>>): Promise<Step<Result>> {
    const step = this.#unanswered++ === 0 ? call() : this.#lastCall.then(call, call);
    return (this.#lastCall = step.finally(() => this.#unanswered--));
  }

  async *#generate(open: Open, onEnd: OnEnd<Result>): AsyncGenerator<AgentEvent<Result>, void, undefined> {
    let feed: native.NativeAgentFeed | undefined;
    let end: FeedEnd | undefined;
    let result: Result | undefined;
    try {
      feed = await open();
      const inbox = (this.#inbox = new Inbox(feed));
      for (;;) {
        const event = inbox.take();
        if (event !== undefined) yield event;
        else if (inbox.end === undefined) await inbox.filled();
        else break;
      }
    } finally {
      feed?.leave();
      end = await this.#inbox?.skipToEnd();
      this.#inbox = undefined;
      result = end?.result === undefined ? undefined : parseSummary<Result>(end.result);
      onEnd(result);
    }
    if (result === undefined) throw end?.error;
    yield { type: 'result', result };
  }
}

/** Reads a feed to its end, and drops its events. */
export async function resultOf<Result>(feed: native.NativeAgentFeed): Promise<Result> {
  const { result, error } = await new Inbox(feed).skipToEnd();
  // Until this use, the feed cannot be collected as garbage.
  feed.leave();
  if (result === undefined) throw error;
  return parseSummary<Result>(result);
}

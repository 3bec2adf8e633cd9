// Takes the addon's deliveries, each of which has the batches of many feeds, and sorts them into an inbox for each feed.
import { fromNative, HostrunError } from '../error.js';
import * as native from '../native.js';

/** A result as JSON, or why there is none. */
export interface FeedEnd {
  result?: string;
  error?: unknown;
}

/** A ticket is used again after this many feeds. */
const TICKETS = 2 ** 30;

const exchange = new native.NativeExchange();
const inboxes = new Map<number, Inbox>();
let lastTicket = 0;
/** Only a consumer that waits keeps deliveries coming, and the event loop alive. */
let waiting = 0;
let collecting = false;

/** It does not refer to its feed, whose collection as garbage is what stops a run that nobody follows. */
export class Inbox {
  readonly #ticket = (lastTicket = (lastTicket + 1) % TICKETS);
  /** Each is a JSON array of events. */
  readonly #batches: string[] = [];
  #end: FeedEnd | undefined;
  #held = false;
  #wake: (() => void) | undefined;

  constructor(feed: native.NativeAgentFeed) {
    exchange.add(feed, this.#ticket);
    inboxes.set(this.#ticket, this);
  }

  /** The next batch, or `undefined` at the end. One call at a time. */
  async next(): Promise<string | undefined> {
    if (this.#batches.length === 0 && this.#end === undefined) {
      this.#hold(false);
      await new Promise<void>((wake) => {
        this.#wake = wake;
        waiting++;
        if (!collecting) void collect();
      });
    }
    return this.#batches.shift();
  }

  async skipToEnd(): Promise<FeedEnd> {
    while (this.#end === undefined) await this.next();
    return this.#end;
  }

  receive(batch: string): void {
    this.#batches.push(batch);
    // The further events of a consumer that is behind stay in the addon, where they slow the CLI.
    if (!this.#wakeConsumer()) this.#hold(true);
  }

  finish(end: FeedEnd): void {
    inboxes.delete(this.#ticket);
    this.#end = end;
    this.#wakeConsumer();
  }

  #wakeConsumer(): boolean {
    if (this.#wake === undefined) return false;
    this.#wake();
    this.#wake = undefined;
    waiting--;
    return true;
  }

  #hold(held: boolean): void {
    if (held !== this.#held) exchange.hold(this.#ticket, (this.#held = held));
  }
}

async function collect(): Promise<void> {
  collecting = true;
  try {
    while (waiting > 0) {
      const { batches, ends } = await exchange.collect();
      for (const line of batches.split('\n')) {
        if (line !== '') inboxes.get(Number.parseInt(line, 10))?.receive(line.slice(line.indexOf('[')));
      }
      for (const { ticket, result, error = '' } of ends) {
        inboxes.get(ticket)?.finish(result === undefined ? { error: new HostrunError('INTERNAL', error) } : { result });
      }
    }
  } catch (error) {
    for (const inbox of inboxes.values()) inbox.finish({ error: fromNative(error) });
  }
  collecting = false;
}

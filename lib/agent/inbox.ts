// Takes the addon's deliveries, each of which has the batches of many feeds, and sorts them into an inbox for each feed.
import { fromNative, HostrunError } from '../error.js';
import * as native from '../native.js';
import { readBatches } from './delivery.js';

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
  /** Comes after all the events. */
  end: FeedEnd | undefined;

  readonly #ticket = (lastTicket = (lastTicket + 1) % TICKETS);
  #events: native.ProgressEvent[] = [];
  #taken = 0;
  #held = false;
  #onFilled: (() => void) | undefined;

  constructor(feed: native.NativeAgentFeed) {
    exchange.add(feed, this.#ticket);
    inboxes.set(this.#ticket, this);
  }

  take(): native.ProgressEvent | undefined {
    return this.#taken < this.#events.length ? this.#events[this.#taken++] : undefined;
  }

  /** For an inbox that has neither an event nor its end. One call at a time. */
  whenFilled(callback: () => void): void {
    if (this.#held) this.#hold(false);
    this.#onFilled = callback;
    waiting++;
    if (!collecting) void collect();
  }

  filled(): Promise<void> {
    return new Promise((resolve) => this.whenFilled(resolve));
  }

  async skipToEnd(): Promise<FeedEnd> {
    while (this.end === undefined) {
      this.#taken = this.#events.length;
      await this.filled();
    }
    return this.end;
  }

  add(events: native.ProgressEvent[]): void {
    this.#events = this.#taken < this.#events.length ? this.#events.slice(this.#taken).concat(events) : events;
    this.#taken = 0;
    // The further events of a consumer that is behind stay in the addon, where they slow the CLI.
    if (this.#onFilled === undefined) this.#hold(true);
    this.#wake();
  }

  close(end: FeedEnd): void {
    this.end = end;
    inboxes.delete(this.#ticket);
    this.#wake();
  }

  #wake(): void {
    const onFilled = this.#onFilled;
    if (onFilled === undefined) return;
    this.#onFilled = undefined;
    waiting--;
    onFilled();
  }

  #hold(held: boolean): void {
    this.#held = held;
    exchange.hold(this.#ticket, held);
  }
}

async function collect(): Promise<void> {
  collecting = true;
  try {
    while (waiting > 0) deliver(await exchange.collect());
  } catch (error) {
    for (const inbox of inboxes.values()) inbox.close({ error: fromNative(error) });
  }
  collecting = false;
}

function addBatch(ticket: number, events: native.ProgressEvent[]): void {
  inboxes.get(ticket)?.add(events);
}

function deliver({ batches, ends }: native.NativeDelivery): void {
  readBatches(batches, addBatch);
  for (const { ticket, hasResult, text } of ends) {
    inboxes.get(ticket)?.close(hasResult ? { result: text } : { error: new HostrunError('INTERNAL', text) });
  }
}

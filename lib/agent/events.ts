// The iterator over the events of a run or of a turn.
import type * as native from '../native.js';
import type { CallOrder } from './call-order.js';
import { type FeedEnd, Inbox } from './inbox.js';
import { type AgentEvent, parseSummary } from './results.js';

type Open = () => native.NativeAgentFeed | Promise<native.NativeAgentFeed>;
type OnEnd<Result> = (result: Result | undefined) => void | Promise<void>;
type Events<Result> = AsyncGenerator<AgentEvent<Result>, void, undefined>;

/**
 * Opens a feed when the first event is asked for. `onEnd` is called once, when the run or the turn is over, and a
 * consumer that leaves early waits until then.
 */
export function eventsOf<Result>(open: Open, onEnd: OnEnd<Result>, order: CallOrder): Events<Result> {
  return disposable(generate(open, onEnd, order));
}

/** Before Node 24 a generator has no disposal of its own. */
export function disposable<Result>(events: Events<Result>): Events<Result> {
  events[Symbol.asyncDispose] ??= async () => void (await events.return());
  return events;
}

async function* generate<Result>(open: Open, onEnd: OnEnd<Result>, order: CallOrder): Events<Result> {
  let feed: native.NativeAgentFeed | undefined;
  let inbox: Inbox | undefined;
  let end: FeedEnd | undefined;
  let result: Result | undefined;
  try {
    feed = await open();
    inbox = new Inbox(feed);
    order.streamOpened();
    for (let batch = await inbox.next(); batch !== undefined; batch = await inbox.next()) {
      for (const event of JSON.parse(batch) as native.AgentProgressEvent[]) {
        order.show(event);
        yield event;
      }
    }
  } finally {
    feed?.leave();
    if (inbox) order.streamEnded();
    end = await inbox?.skipToEnd();
    result = end?.result === undefined ? undefined : parseSummary(end.result);
    await onEnd(result);
  }
  if (result === undefined) throw end?.error;
  yield { type: 'result', result };
}

/** Reads a feed to its end, and drops its events. */
export async function resultOf<Result>(feed: native.NativeAgentFeed): Promise<Result> {
  const { result, error } = await new Inbox(feed).skipToEnd();
  // Until this use, the feed cannot be collected as garbage.
  feed.leave();
  if (result === undefined) throw error;
  return parseSummary(result);
}

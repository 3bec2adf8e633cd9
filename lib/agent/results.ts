// Turns the addon's batches into events and results.
import { fromNative } from '../error.js';
import type * as native from '../native.js';

/** Why a run did not complete. More kinds may be added. */
export type FailureKind = native.AgentFailure['kind'];

/** What a run came to, and how its process ended. */
export interface AgentResult extends native.AgentSummary {
  exit: native.Exit;
  /** The last 64 KiB. */
  stderr: string;
}

/** What one turn of a session came to. */
export interface TurnResult extends native.AgentSummary {
  /** This turn's share of `usage`. */
  turnUsage: native.AgentUsage | null;
}

/** Something that an agent said or did, or its result, which comes last. More types may be added. */
export type AgentEvent<Result = AgentResult> = native.ProgressEvent | { type: 'result'; result: Result };

/** Reads a feed to its end, and drops its events. */
export async function resultOf<Result>(feed: native.NativeAgentFeed): Promise<Result> {
  const { result } = await nextBatch(feed);
  return result === undefined ? resultOf(feed) : parseResult(result);
}

/**
 * Opens a feed when the first event is asked for. `onEnd` is called once, when the run or the turn is over, and a
 * consumer that leaves early waits until then.
 */
export async function* eventsOf<Result>(
  open: () => native.NativeAgentFeed | Promise<native.NativeAgentFeed>,
  onEnd: (result: Result | undefined) => void,
): AsyncGenerator<AgentEvent<Result>, void, undefined> {
  let unfinished: native.NativeAgentFeed | undefined;
  let result: Result | undefined;
  let events: native.ProgressEvent[] = [];
  try {
    unfinished = await open();
    for (;;) {
      const batch = await nextBatch(unfinished);
      events = JSON.parse(batch.events);
      if (batch.result !== undefined) {
        unfinished = undefined;
        result = parseResult<Result>(batch.result);
        break;
      }
      for (const event of events) yield event;
    }
  } finally {
    unfinished?.leave();
    onEnd(unfinished === undefined ? result : await resultOf<Result>(unfinished).catch(() => undefined));
  }
  // The last batch comes after `onEnd`, so that a consumer who stops at the result has nothing left to release.
  for (const event of events) yield event;
  yield { type: 'result', result };
}

function nextBatch(feed: native.NativeAgentFeed): Promise<native.NativeAgentBatch> {
  return feed.next().catch((error: unknown) => Promise.reject(fromNative(error)));
}

function parseResult<Result>({ json, exit }: native.NativeAgentResult): Result {
  return Object.assign(parseSummary(json), exit && { exit }) as Result;
}

type ToolCallKind = [name: string, parentId: string | null, status: native.ToolCall['status']];

/** Tool calls cross as columns, which is several times faster. */
export function parseSummary(json: string): native.AgentSummary {
  const summary = JSON.parse(json);
  const [ids, kindOfEach, kinds]: [string[], number[], ToolCallKind[]] = summary.toolCalls;
  summary.toolCalls = kindOfEach.map((place, index) => {
    const kind = kinds[place] as ToolCallKind;
    return { id: ids[index], name: kind[0], parentId: kind[1], status: kind[2] };
  });
  return summary;
}

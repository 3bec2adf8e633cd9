// Events and results, and how a result is read from the addon's JSON.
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

export function parseResult<Result>({ json, exit }: native.NativeAgentResult): Result {
  return Object.assign(parseSummary(json), exit && { exit }) as Result;
}

type ToolCallKind = [name: string, parentId: string | null, status: native.ToolCall['status']];

/** Tool calls cross as columns, which is several times faster. */
export function parseSummary(json: string): native.AgentSummary {
  const summary = JSON.parse(json);
  const [ids, idLengths, kindOfEach, kinds]: [string, number[], number[], ToolCallKind[]] = summary.toolCalls;
  let start = 0;
  summary.toolCalls = kindOfEach.map((place, index) => {
    const kind = kinds[place] as ToolCallKind;
    const id = ids.slice(start, (start += idLengths[index] as number));
    return { id, name: kind[0], parentId: kind[1], status: kind[2] };
  });
  return summary;
}

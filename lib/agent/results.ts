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

type ToolCallKind = [idLength: number, name: string, parentId: string | null, status: native.ToolCall['status']];
type ToolCallColumns = [ids: string, kindOfEach: number[], kinds: ToolCallKind[]];

/** Reads a summary, or a result that extends one. */
export function parseSummary<Summary = native.AgentSummary>(json: string): Summary {
  const summary = JSON.parse(json);
  summary.toolCalls = toolCallsIn(summary.toolCalls);
  return summary;
}

/** They cross as columns, which is several times faster. */
function toolCallsIn([ids, kindOfEach, kinds]: ToolCallColumns): native.ToolCall[] {
  const calls: native.ToolCall[] = [];
  for (let index = 0, start = 0; index < kindOfEach.length; index++) {
    const kind = kinds[kindOfEach[index] as number] as ToolCallKind;
    calls.push({ id: ids.slice(start, (start += kind[0])), name: kind[1], parentId: kind[2], status: kind[3] });
  }
  return calls;
}

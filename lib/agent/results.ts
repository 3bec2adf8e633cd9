// Events and results.
import type * as native from '../native.js';

/** Why a run did not complete. More kinds may be added. */
export type FailureKind = native.AgentFailure['kind'];

/** What a tool call does, in the same words for every agent. */
export interface CallDetails extends Pick<native.ToolCall, 'kind' | 'command' | 'paths'> {}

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
export type AgentEvent<Result = AgentResult> = native.AgentProgressEvent | { type: 'result'; result: Result };

/** Reads a summary or a result as the addon writes it, with a row for each call. */
export function parseSummary<Summary>(json: string): Summary {
  const summary = JSON.parse(json);
  summary.toolCalls = summary.toolCalls.map((row: unknown[]): Record<keyof native.ToolCall, unknown> => ({
    id: row[0],
    name: row[1],
    parentId: row[2],
    status: row[3],
    kind: row[4],
    command: row[5],
    paths: row[6],
    exitCode: row[7],
    durationMs: row[8],
  }));
  return summary;
}

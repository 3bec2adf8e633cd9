import {
  type ClaudeEventSummary,
  type CodexEventSummary,
  sevroSummarizeClaude,
  sevroSummarizeCodex,
} from '../../native.js';
import { textOrBytes } from '../../options.js';

export type { ClaudeEventSummary, CodexEventSummary };

/** The limit for one turn's output, and for a run's. */
export const MAX_STREAM_BYTES = 8 * 1024 * 1024;

/** Thrown for a Claude event stream of more than 8 MiB. */
export class ClaudeEventError extends Error {
  override name = 'ClaudeEventError';
}

/** Thrown for a Codex event stream that is damaged, out of order or larger than 8 MiB. */
export class CodexEventError extends Error {
  override name = 'CodexEventError';
}

/** Judges the output of `claude -p --output-format stream-json`. A damaged stream is never complete. */
export function summarizeClaudeEvents(stream: string | Uint8Array, exitCode: number): ClaudeEventSummary {
  textOrBytes(stream, 'stream');
  const summary = sevroSummarizeClaude(stream, exitCode === 0);
  if (typeof summary === 'string') throw new ClaudeEventError(summary);
  return summary;
}

/** Judges the output of one turn of `codex exec --json`. Only `turn.completed` with exit code 0 is complete. */
export function summarizeCodexEvents(stream: string | Uint8Array, exitCode: number): CodexEventSummary {
  textOrBytes(stream, 'stream');
  const summary = sevroSummarizeCodex(stream, exitCode === 0);
  if (typeof summary === 'string') throw new CodexEventError(summary);
  return summary;
}

/** Two turns' output as one stream. */
export function joinTurns(first: string, second: string): string {
  return `${first.trimEnd()}\n${second.trimStart()}`;
}

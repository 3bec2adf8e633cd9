import type { ClaudeEventSummary, CodexEventSummary } from '../../index.js';
import { native } from '../native.js';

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
  const summary = native.sevroSummarizeClaude(checked(stream), exitCode === 0);
  if (typeof summary === 'string') throw new ClaudeEventError(summary);
  return summary;
}

/** Judges the output of one turn of `codex exec --json`. A partial stream is never complete. */
export function summarizeCodexEvents(stream: string | Uint8Array, exitCode: number): CodexEventSummary {
  const summary = native.sevroSummarizeCodex(checked(stream), exitCode === 0);
  if (typeof summary === 'string') throw new CodexEventError(summary);
  return summary;
}

/** Two turns' output as one stream. */
export function joinTurns(first: string, second: string): string {
  return `${first.trimEnd()}\n${second.trimStart()}`;
}

function checked(stream: unknown): string | Uint8Array {
  if (typeof stream === 'string' || stream instanceof Uint8Array) return stream;
  throw new TypeError(`the event stream must be a string or a Uint8Array, not ${stream === null ? null : typeof stream}`);
}

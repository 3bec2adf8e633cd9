import { callNative } from '../error.js';
import type { AgentSummary } from '../native.js';
import type { AgentEvent, AgentResult } from './results.js';
import type { RunAgentOptions, StreamAgentOptions } from './run.js';
import type { AgentSession, SessionOptions } from './session.js';
import type { SummarizeOptions } from './summarize.js';

export type { Agent, AgentSummary } from '../native.js';
export type { AgentOptions } from './options.js';
export type { PermissionDecision, PermissionRequest } from './permissions.js';
export type { AgentEvent, AgentResult, FailureKind, TurnResult } from './results.js';
export type { AgentSession } from './session.js';

// Each is loaded at first use, which keeps `require('hostrun')` cheap. At the descriptor limit that can fail.
const runs = (): typeof import('./run.js') => callNative(() => require('./run.js'));
const sessions = (): typeof import('./session.js') => callNative(() => require('./session.js'));
const transcripts = (): typeof import('./summarize.js') => callNative(() => require('./summarize.js'));

/**
 * Gives an agent one prompt, and resolves when its CLI and every process that it started are gone.
 *
 * A failure, a timeout and an abort are results: see `outcome` and `failure`. It rejects only if it cannot start.
 */
export async function runAgent(options: RunAgentOptions): Promise<AgentResult> {
  return runs().runAgent(options);
}

/**
 * As `runAgent`, with the agent's events on the way to its result.
 *
 * The CLI starts when the loop does. A slow loop slows it, and leaving the loop stops it.
 */
export function streamAgent(options: StreamAgentOptions): AsyncGenerator<AgentEvent, void, undefined> {
  return runs().streamAgent(options);
}

/**
 * Starts an agent's CLI for a conversation, and resolves when it can take a prompt.
 *
 * `timeoutMs`, `idleTimeoutMs` and `maxToolCalls` apply to each turn, and `signal` to the whole session.
 */
export async function openAgent(options: SessionOptions): Promise<AgentSession> {
  return sessions().openAgent(options);
}

/**
 * Summarizes the output of `claude --output-format stream-json` (or `json`) or of `codex exec --json`.
 *
 * It throws `NOT_A_TRANSCRIPT` for anything else.
 */
export function summarize(transcript: string | Uint8Array, options?: SummarizeOptions): AgentSummary {
  return transcripts().summarize(transcript, options);
}

/** As `summarize`, for a file of any size, which is read off the JavaScript thread. */
export async function summarizeFile(path: string, options?: SummarizeOptions): Promise<AgentSummary> {
  return transcripts().summarizeFile(path, options);
}

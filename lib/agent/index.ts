export type { Agent, AgentSummary } from '../native.js';
export type { AgentOptions } from './options.js';
export type { PermissionDecision, PermissionRequest } from './permissions.js';
export type { AgentEvent, AgentResult, FailureKind, TurnResult } from './results.js';
export { runAgent, streamAgent } from './run.js';
export { type AgentSession, openAgent } from './session.js';
export { summarize, summarizeFile } from './summarize.js';

// A drop-in for the Claude and Codex hosts of sevro. docs/sevro.md lists what differs.
export { createClaudeHost } from './claude/host.js';
export { createCodexHost } from './codex/host.js';
export { codexAgentConcurrency, configurationRoot } from './configuration.js';
export { ClaudeEventError, CodexEventError, summarizeClaudeEvents, summarizeCodexEvents } from './events.js';
export type { ClaudeEventSummary, CodexEventSummary } from './events.js';
export { runClaudeProcess, runCodexProcess } from './process.js';
export type { Command as ProcessCommand, Output as ProcessOutput } from './process.js';
export type {
  Artifact,
  ClaudeHostOptions,
  CodexHostOptions,
  HostAdapter,
  HostOptions,
  HostRequest,
  HostResult,
  Marketplace,
  Observation,
  PluginDirectories,
  SkillInvocation,
} from './types.js';

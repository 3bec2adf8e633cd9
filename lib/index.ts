export type { IsolationOptions } from './agent/isolation.js';
export type { AgentOptions } from './agent/options.js';
export type { PermissionDecision, PermissionHandler, PermissionRequest } from './agent/permissions.js';
export type { Prompt } from './agent/prompt.js';
export type { AgentEvent, AgentResult, CallDetails, FailureKind, TurnResult } from './agent/results.js';
export { runAgent, type RunAgentOptions, streamAgent, type StreamAgentOptions } from './agent/run.js';
export {
  type AgentSession,
  openAgent,
  type SessionOptions,
  type StreamTurnOptions,
  type TurnOptions,
} from './agent/session.js';
export { summarize, summarizeFile, type SummarizeOptions } from './agent/summarize.js';
export type { AgentTool, McpServer, ToolContext } from './agent/tools.js';
export { readTrajectory, readTranscript, type ReadTranscriptOptions } from './agent/transcript.js';
export { HostrunError } from './error.js';
export type { ClaudeHook, ClaudeHooks, HookInput } from './hooks/config.js';
export { type HookOptions, type HookOutcome, runHooks } from './hooks/run.js';
export type {
  Access,
  Agent,
  AgentFailure,
  AgentSummary,
  AgentUsage,
  Cleanup,
  Containment,
  Exit,
  ExitReason,
  HookDecision,
  HookReport,
  JobOutput,
  Overflow,
  AgentProgressEvent,
  Resources,
  SandboxBackend,
  SandboxReport,
  ShellResult,
  StreamCounts,
  ToolCall,
} from './native.js';
export type { Child, ChildEvents } from './process/child.js';
export type { ProcessOptions } from './process/options.js';
export type { OutputOptions } from './process/output.js';
export { run, type RunOptions, type RunResult } from './process/run.js';
export type { SandboxOptions } from './process/sandbox.js';
export { spawn, type SpawnOptions, type StdioEntry } from './process/spawn.js';
export type { Job, JobOptions, JobReadOptions } from './shell/job.js';
export { type ExecOptions, openShell, type Shell, type ShellOptions } from './shell/shell.js';
export type { TerminalSize } from './terminal/size.js';
export { openTerminal, type Terminal, type WaitForOptions } from './terminal/terminal.js';

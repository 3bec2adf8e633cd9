// A drop-in for the sandbox service, the coding tools and the command hooks of @qvac/harness.
export type {
  SandboxExecOptions,
  SandboxExecResult,
  SandboxJob,
  SandboxService,
  SandboxWorkspace,
  ToolDefinition,
  ToolExecuteContext,
} from './contract.js';
export type {
  ClaudeHookCommand,
  ClaudeHookEvent,
  ClaudeHookMatcher,
  ClaudeHooks,
  SkippedClaudeHookEvent,
} from './hooks/config.js';
export { CommandHooks, type CommandHooksOptions } from './hooks/index.js';
export type { CommandProcess, SpawnCommand, SpawnOptions } from './hooks/process.js';
export { createSandbox } from './sandbox.js';
export { type CodingTools, codingTools } from './tools.js';

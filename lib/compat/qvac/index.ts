// A drop-in for the sandbox service, the coding tools and the command hooks of @qvac/harness.
export type {
  SandboxExecOptions,
  SandboxExecResult,
  SandboxJob,
  SandboxService,
  SandboxWorkspace,
  SignalLike,
  SpillSink,
  ToolArguments,
  ToolDefinition,
  ToolExecuteContext,
} from './contract.js';
export type { SandboxBackend } from '../../native.js';
export type { SandboxOptions } from '../../process/sandbox.js';
export type { HookAnswer } from './hooks/answer.js';
export type {
  ClaudeHookCommand,
  ClaudeHookEvent,
  ClaudeHookMatcher,
  ClaudeHooks,
  SkippedClaudeHookEvent,
} from './hooks/config.js';
export { CommandHooks, type CommandHooksOptions, type HarnessHook, type HookContext } from './hooks/index.js';
export type {
  CommandProcess,
  Readable as CommandReadable,
  SpawnCommand,
  SpawnOptions,
  Writable as CommandWritable,
} from './hooks/process.js';
export { createSandbox } from './sandbox.js';
export { type CodingTools, codingTools } from './tools.js';

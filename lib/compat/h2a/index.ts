// A drop-in for the Claude runner of @sentropic/h2a-runtime.
export { BUILTIN_CLI_TOOLS, checkTokenTtlAdmission, type TokenAdmission } from './admission.js';
export { resolveClaudeBinaryFromPath } from './binary.js';
export { KNOWN_IGNORED_TOP_LEVEL_TYPES } from './exchange.js';
export { reapProcessTree } from './reap.js';
export {
  ALLOWED_TYPED_TOOL_IDENTIFIERS,
  DEFAULT_MAX_FRAME_BYTES,
  DEFAULT_MAX_TOTAL_BYTES,
  DEFAULT_RUN_DEADLINE_MS,
  OfficialClaudeCodeCliRunner,
} from './runner.js';
export {
  buildIsolatedEnvironment,
  cleanClaudeRunSandbox,
  createClaudeRunSandbox,
  recordChildPidInSandbox,
  verifyCredentialNotRewritten,
  type ClaudeRunSandbox,
} from './sandbox.js';
export { sweepOrphanSandboxes, type SweepOptions, type SweepResult } from './sweep.js';
export type {
  ClaudeAccess,
  ClaudeCapabilities,
  ClaudeChild,
  ClaudeContent,
  ClaudeMessage,
  ClaudeRequest,
  ClaudeRunEvent,
  ClaudeRunInput,
  OfficialClaudeCodeCliRunnerOptions,
  ReapProcessTreeFn,
} from './types.js';

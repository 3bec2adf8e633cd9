import type { ClaudeRequest } from './types.js';

/** The names of the CLI's own tools. */
export const BUILTIN_CLI_TOOLS: Set<string> = new Set([
  'Agent',
  'Bash',
  'BashOutput',
  'Edit',
  'ExitPlanMode',
  'Glob',
  'Grep',
  'KillShell',
  'MultiEdit',
  'NotebookEdit',
  'Read',
  'Skill',
  'TodoWrite',
  'WebFetch',
  'WebSearch',
  'Write',
]);

/** Whether a token may be used, and if not, why. */
export interface TokenAdmission {
  admitted: boolean;
  reason?: 'invalid_token_expiry' | 'insufficient_remaining_ttl' | 'excessive_remaining_ttl';
}

/** Admits a token that has from a minute to a day left, both included. */
export function checkTokenTtlAdmission(
  expiresAt: number,
  now: number = Date.now(),
  minRemainingMs: number = 60_000,
  maxRemainingMs: number = 86_400_000,
): TokenAdmission {
  if (!Number.isFinite(expiresAt) || expiresAt <= 0) return { admitted: false, reason: 'invalid_token_expiry' };
  const remainingMs = expiresAt - now;
  if (remainingMs > maxRemainingMs) return { admitted: false, reason: 'excessive_remaining_ttl' };
  // Written this way round, a clock that gives NaN admits nothing.
  return remainingMs >= minRemainingMs ? { admitted: true } : { admitted: false, reason: 'insufficient_remaining_ttl' };
}

/** The CLI cannot hand a call back to the caller, so it would ignore the request's tools. */
export function refuseTools({ tools }: ClaudeRequest): void {
  if (!tools?.length) return;
  const why = tools.some(({ name }) => BUILTIN_CLI_TOOLS.has(name))
    ? 'built-in tool names cannot be requested by caller'
    : 'requests with tools are rejected (client tool transport is not available; tools would be ignored)';
  throw new Error(`Claude seat spawn refused: ${why}`);
}

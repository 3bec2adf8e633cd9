import { callNative } from '../error.js';
import type { ClaudeHooks, HookInput } from './hook-config.js';
import type { HookOptions, HookOutcome } from './hooks.js';
import type { Shell, ShellOptions } from './shell.js';

export type { ShellResult } from '../native.js';
export type { ClaudeHooks } from './hook-config.js';
export type { HookOutcome } from './hooks.js';
export type { Job } from './job.js';
export type { Shell } from './shell.js';

// Both load their modules at first use, which keeps `require('hostrun')` cheap.

/** Opens a shell that keeps its directory and exported variables from line to line, and runs background jobs. */
export async function openShell(options: ShellOptions = {}): Promise<Shell> {
  return callNative(() => require('./shell.js') as typeof import('./shell.js')).openSession(options);
}

/**
 * Runs the hooks of a Claude Code settings file that match one event, in parallel, and decides as Claude Code does.
 *
 * A hook that fails is reported in the outcome. It rejects only for a bad configuration, or if nothing can start.
 */
export async function runHooks(hooks: ClaudeHooks, input: HookInput, options: HookOptions = {}): Promise<HookOutcome> {
  return callNative(() => require('./hooks.js') as typeof import('./hooks.js')).decideEvent(hooks, input, options);
}

import { resolve } from 'node:path';

import { abortable } from '../abort.js';
import * as native from '../native.js';
import { aBoolean, aName, anObject, aSignal, checkOptions, type Checks, invalidOption } from '../options.js';
import { toNativeOptions } from '../process/options.js';
import { refuseOnWindows } from '../windows.js';
import { wholeText } from '../text.js';
import { type ClaudeHooks, selectHooks } from './config.js';
import { type HookInput, occasionOf } from './matching.js';

/** The options of `runHooks`. */
export interface HookOptions {
  /** Where hooks run, and their `CLAUDE_PROJECT_DIR` unless `env` sets that. Default: the host's directory. */
  cwd?: string | undefined;
  /** The whole environment. Default: `process.env`, at the call. */
  env?: Record<string, string | undefined> | undefined;
  /** Kills the hooks, which then count as failed. If it has already aborted, nothing starts. */
  signal?: AbortSignal | undefined;
  /** Counts a hook that crashes, times out or prints broken JSON as one that refuses. Default: false. */
  failClosed?: boolean | undefined;
}

/** What the hooks of one event decided together. */
export interface HookOutcome extends Omit<native.NativeHookOutcome, 'updatedInput' | 'updatedToolOutput'> {
  /** The tool's new input. Null if no hook gave one, or the call is denied. */
  updatedInput: Record<string, unknown> | null;
  /** What the model should get in place of the tool's output, on PostToolUse. Null if no hook gave one. */
  updatedToolOutput: unknown;
}

const HOOK_CHECKS: Checks<HookOptions> = { cwd: aName, env: anObject, signal: aSignal, failClosed: aBoolean };

/**
 * Runs the hooks of a Claude Code settings file that match one event, in parallel, and decides as Claude Code does.
 *
 * A hook that fails is reported in the outcome. It rejects only for a bad configuration, or if nothing can start.
 */
export async function runHooks(hooks: ClaudeHooks, input: HookInput, options: HookOptions = {}): Promise<HookOutcome> {
  refuseOnWindows('runHooks');
  anObject(input, 'input');
  aName(input.hook_event_name, 'input.hook_event_name');
  checkOptions(options, HOOK_CHECKS);
  const cwd = resolve(options.cwd ?? '');
  const project = options.env?.CLAUDE_PROJECT_DIR ?? cwd;
  const occasion = occasionOf(input, { cwd, project, home: options.env?.HOME });
  const selected = selectHooks(hooks, occasion);
  if (options.signal?.aborted) throw options.signal.reason;
  // Most events match nothing, and their input can be large.
  if (selected.length === 0) {
    return {
      decision: null,
      reason: null,
      halt: null,
      updatedInput: null,
      updatedToolOutput: null,
      context: [],
      hooks: [],
    };
  }

  const env = { ...(options.env ?? process.env), CLAUDE_PROJECT_DIR: project };
  const event: native.NativeHookEvent = {
    name: occasion.event,
    ...(occasion.names && { subject: occasion.names[0] }),
    input: jsonLine(input),
    failClosed: options.failClosed ?? false,
  };
  const outcome = await abortable(options.signal, (cancellation) =>
    native.runHooks(selected, event, toNativeOptions({ cwd, env }), cancellation),
  );
  // One at a time: hundreds of texts that arrived together would stall the event loop as one long text does.
  for (const report of outcome.hooks) report.error = await wholeText(report.error);
  for (const [index, text] of outcome.context.entries()) outcome.context[index] = await wholeText(text);
  return {
    ...outcome,
    reason: await wholeText(outcome.reason),
    halt: await wholeText(outcome.halt),
    updatedInput: JSON.parse((await wholeText(outcome.updatedInput)) ?? 'null'),
    updatedToolOutput: JSON.parse((await wholeText(outcome.updatedToolOutput)) ?? 'null'),
  };
}

function jsonLine(input: HookInput): string {
  try {
    return `${JSON.stringify(input)}\n`;
  } catch {
    throw invalidOption('input cannot be written as JSON: it has a cycle or a BigInt, or is too large');
  }
}

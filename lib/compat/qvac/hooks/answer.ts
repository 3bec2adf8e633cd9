import { qvacCheckAnswer } from '../../../native.js';
import { isObject } from '../../../options.js';
import { type ClaudeHookEvent, EVENTS } from './config.js';

export interface HookOutput {
  /** `null` after a signal. */
  exitCode: number | null;
  stdout: string;
  stderr: string;
}

/** What a hook asks of the harness. */
export interface HookAnswer {
  halt?: string;
  kind?: 'hook-rejection';
  error?: string;
  guidance?: true;
  args?: Record<string, unknown>;
  permission?: 'allow' | 'deny' | 'ask';
  reason?: string;
  context?: string;
  instructions?: string;
  continue?: string;
}

const MAX_STDERR_CHARS = 2000;
const PERMISSIONS = ['allow', 'deny', 'ask'] as const;

/** Unlike Claude Code, this fails closed: it throws for a hook that crashed, which the harness takes as a rejection. */
export async function readAnswer(event: ClaudeHookEvent, output: HookOutput): Promise<HookAnswer | undefined> {
  const stderr = words(output.stderr.slice(-MAX_STDERR_CHARS));
  if (output.exitCode === 2) return block(event, stderr);
  if (output.exitCode !== 0) {
    throw new Error(`command exited ${output.exitCode ?? 'on a signal'}${stderr ? `: ${stderr}` : ''}`);
  }

  const stdout = words(output.stdout);
  const json = await parseObject(stdout);
  if (!json) return event === 'UserPromptSubmit' || event === 'PreCompact' ? advise(event, stdout) : undefined;
  if (json.continue === false) return { halt: words(json.stopReason) ?? `${event} hook stopped the run` };
  if (json.decision === 'block' && event !== 'PreCompact') return block(event, words(json.reason));

  const specific = isObject(json.hookSpecificOutput) ? json.hookSpecificOutput : {};
  if (EVENTS[event] !== 'preToolCall') return advise(event, words(specific.additionalContext));
  const permission = PERMISSIONS.find((known) => known === specific.permissionDecision);
  const reason = words(specific.permissionDecisionReason) ?? words(json.reason);
  return {
    ...(isObject(specific.updatedInput) && { args: specific.updatedInput }),
    ...(permission && { permission }),
    ...(reason && { reason }),
  };
}

function block(event: ClaudeHookEvent, reason = `${event} hook blocked this`): HookAnswer | undefined {
  switch (EVENTS[event]) {
    case 'preToolCall':
    case 'promptSubmit':
      return { kind: 'hook-rejection', error: reason, guidance: true };
    case 'postToolCall':
    case 'toolFailure':
      return { context: reason };
    case 'stop':
      return { continue: reason };
    case 'preFold':
      return undefined;
  }
}

function advise(event: ClaudeHookEvent, text: string | undefined): HookAnswer | undefined {
  if (text === undefined || event === 'Stop') return undefined;
  return event === 'PreCompact' ? { instructions: text } : { context: text };
}

function words(value: unknown): string | undefined {
  return (typeof value === 'string' && value.trim()) || undefined;
}

async function parseObject(text: string | undefined): Promise<Record<string, unknown> | undefined> {
  if (!text?.startsWith('{')) return undefined;
  const { isJson, flaw } = await qvacCheckAnswer(text);
  if (flaw) throw new Error(flaw);
  return isJson ? JSON.parse(text) : undefined;
}

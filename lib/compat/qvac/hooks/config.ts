import { isObject } from '../../../options.js';

/** The harness's phase for each event that is run. */
export const EVENTS = {
  PreToolUse: 'preToolCall',
  PostToolUse: 'postToolCall',
  PostToolUseFailure: 'toolFailure',
  UserPromptSubmit: 'promptSubmit',
  Stop: 'stop',
  PreCompact: 'preFold',
  SubagentStart: 'preToolCall',
  SubagentStop: 'postToolCall',
} as const;

const SKIPPED = ['SessionStart', 'SessionEnd', 'Notification', 'PermissionRequest'] as const;

/** An event whose hooks are run. */
export type ClaudeHookEvent = keyof typeof EVENTS;

/** An event that a configuration may have, and whose hooks are neither checked nor run. */
export type SkippedClaudeHookEvent = (typeof SKIPPED)[number];

/** A line for `/bin/sh`. */
export interface ClaudeHookCommand {
  readonly type: 'command';
  readonly command: string;
  /** In seconds. Default: 60. */
  readonly timeout?: number | undefined;
}

/** Hooks, and the tools that they apply to. */
export interface ClaudeHookMatcher {
  readonly matcher?: string;
  readonly hooks: readonly ClaudeHookCommand[];
}

/** The `hooks` object of a Claude Code settings file. */
export type ClaudeHooks = {
  readonly [Event in ClaudeHookEvent | SkippedClaudeHookEvent]?: readonly ClaudeHookMatcher[];
};

export const isEvent = (name: string): name is ClaudeHookEvent => Object.hasOwn(EVENTS, name);

const isWildcard = (matcher: unknown): boolean => matcher === undefined || matcher === '' || matcher === '*';
const isSubagentEvent = (event: ClaudeHookEvent): boolean => event.startsWith('Subagent');
const isToolEvent = (event: ClaudeHookEvent): boolean => event.includes('ToolUse');

/** What the harness is to match a tool's name against, or `null` for an entry that can never apply. */
export function harnessMatcher(event: ClaudeHookEvent, matcher: string | undefined): string | undefined | null {
  if (isSubagentEvent(event)) return 'delegate';
  if (isWildcard(matcher)) return undefined;
  // The harness only ever compacts by itself.
  if (event === 'PreCompact' && matcher !== 'auto') return null;
  return isToolEvent(event) ? matcher : undefined;
}

/** Every mistake in a configuration, in order. */
export function* problems(config: unknown): Generator<string, void> {
  if (!isObject(config)) return yield 'config must be the hooks object of a settings.json';
  for (const [event, entries] of Object.entries(config)) {
    if (SKIPPED.some((skipped) => skipped === event)) continue;
    if (!isEvent(event)) yield `unknown event '${event}'; supported: ${Object.keys(EVENTS).join(', ')}`;
    else if (!Array.isArray(entries)) yield `${event} must be a list of matcher entries`;
    else for (const entry of entries) for (const problem of entryProblems(event, entry)) yield `${event}: ${problem}`;
  }
}

function* entryProblems(event: ClaudeHookEvent, entry: unknown): Generator<string, void> {
  if (!isObject(entry) || !Array.isArray(entry.hooks)) return yield 'each entry needs a hooks list';
  if (!isWildcard(entry.matcher)) yield* matcherProblems(event, String(entry.matcher));
  for (const hook of entry.hooks) {
    const { type, command, timeout }: Record<string, unknown> = isObject(hook) ? hook : {};
    if (type !== 'command') yield 'only type "command" is supported';
    if (typeof command !== 'string' || !command.trim()) yield 'a command is empty';
    if (timeout !== undefined && !(typeof timeout === 'number' && timeout > 0)) yield 'a timeout must be above 0';
  }
}

function* matcherProblems(event: ClaudeHookEvent, matcher: string): Generator<string, void> {
  if (isSubagentEvent(event)) yield `matcher '${matcher}' names an agent type, and a delegate call has none`;
  if (!isToolEvent(event)) return;
  try {
    RegExp(`^(?:${matcher})$`);
  } catch (error) {
    yield `matcher '${matcher}' is not a valid regex: ${(error as SyntaxError).message}`;
  }
}

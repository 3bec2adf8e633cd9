import { HostrunError } from '../error.js';
import type { NativeHook } from '../native.js';
import { invalidOption, isObject } from '../options.js';

/** One hook of a Claude Code settings file. Only the type `command` can be run. */
export interface ClaudeHook {
  type: string;
  /** A line for `/bin/sh`, or with `args`, a program. */
  command?: string;
  args?: readonly string[];
  /** In seconds. Default: 600. */
  timeout?: number;
  /** Runs the hook, but ignores its answer. */
  async?: boolean;
  [field: string]: unknown;
}

/** The `hooks` object of a Claude Code settings file: for each event, the hooks and what they apply to. */
export type ClaudeHooks = Readonly<
  Record<string, readonly { matcher?: string | undefined; hooks: readonly ClaudeHook[] }[] | undefined>
>;

/** What each hook reads on stdin, as one line of JSON. */
export interface HookInput {
  hook_event_name: string;
  [field: string]: unknown;
}

const DEFAULT_TIMEOUT_SECONDS = 600;
const MAX_HOOKS_AT_ONCE = 256;

/** The input field that an event's matchers test. For any other event it is `tool_name`, if the input has one. */
const MATCHED_FIELDS = new Map([
  ['SubagentStart', 'agent_type'],
  ['SubagentStop', 'agent_type'],
  ['PreCompact', 'trigger'],
  ['PostCompact', 'trigger'],
  ['SessionStart', 'source'],
  ['SessionEnd', 'reason'],
  ['Notification', 'notification_type'],
]);

/** A matcher made of these characters is a list of exact names. Any other is a regular expression. */
const NAME_LIST = /^[\w\s|,-]+$/;

/** Checks the whole configuration, and picks the hooks that apply to the input, each once. */
export function selectHooks(hooks: unknown, input: HookInput): NativeHook[] {
  if (!isObject(hooks)) throw invalid('hooks', 'must be the hooks object of a settings file');
  const names = matchedNames(input);
  const selected = new Map<string, NativeHook>();

  for (const [event, entries] of Object.entries(hooks)) {
    if (entries === undefined) continue;
    if (!Array.isArray(entries)) {
      const hint = event === 'hooks' ? "; pass the settings' hooks object, not the whole file" : '';
      throw invalid(`hooks.${event}`, `must be a list of entries${hint}`);
    }
    for (const [index, entry] of entries.entries()) {
      const place = `hooks.${event}[${index}]`;
      if (!isObject(entry) || !Array.isArray(entry.hooks)) throw invalid(place, 'must be an object with a hooks list');
      const matches = compileMatcher(entry.matcher, `${place}.matcher`);
      const applies = event === input.hook_event_name && (names?.some(matches) ?? true);
      for (const [position, written] of entry.hooks.entries()) {
        const hook = readHook(written, `${place}.hooks[${position}]`, applies);
        if (hook) selected.set(JSON.stringify([hook.command, hook.args, hook.advisory]), hook);
      }
    }
  }
  if (selected.size > MAX_HOOKS_AT_ONCE) {
    throw invalid(
      `hooks.${input.hook_event_name}`,
      `has ${selected.size} hooks that match; the limit is ${MAX_HOOKS_AT_ONCE}`,
    );
  }
  return [...selected.values()];
}

/** `undefined` if the event has nothing to match, in which case every entry applies. */
function matchedNames(input: HookInput): string[] | undefined {
  const field = MATCHED_FIELDS.get(input.hook_event_name) ?? 'tool_name';
  const name = input[field];
  if (typeof name !== 'string') return undefined;
  // Task is the Agent tool's former name.
  return field === 'tool_name' && name === 'Agent' ? [name, 'Task'] : [name];
}

function compileMatcher(matcher: unknown, place: string): (name: string) => boolean {
  if (matcher === undefined || matcher === '' || matcher === '*') return () => true;
  if (typeof matcher !== 'string') throw invalid(place, 'must be a string');
  if (NAME_LIST.test(matcher)) return (name) => matcher.split(/[|,]/).some((listed) => listed.trim() === name);
  try {
    const pattern = new RegExp(matcher);
    return (name) => pattern.test(name);
  } catch {
    throw invalid(place, 'is not a valid regular expression');
  }
}

/** A hook that only Claude Code can run is refused where it applies, because skipping a guard in silence is worse. */
function readHook(hook: unknown, place: string, applies: boolean): NativeHook | undefined {
  if (!isObject(hook) || typeof hook.type !== 'string') throw invalid(place, 'must be an object with a type');
  if (hook.type !== 'command' || hook.if !== undefined) {
    if (!applies) return undefined;
    const feature = hook.type === 'command' ? 'has an "if" rule' : 'is not of the type "command"';
    throw new HostrunError('UNSUPPORTED', `${place} ${feature}, which runHooks cannot honour`);
  }
  const { command, args, timeout = DEFAULT_TIMEOUT_SECONDS } = hook;
  if (!isWord(command) || !command.trim()) throw invalid(`${place}.command`, 'must be a non-empty string without NUL');
  if (args !== undefined && !(Array.isArray(args) && args.every(isWord))) {
    throw invalid(`${place}.args`, 'must be a list of strings without NUL');
  }
  if (typeof timeout !== 'number' || !Number.isFinite(timeout) || timeout <= 0) {
    throw invalid(`${place}.timeout`, 'must be a number of seconds above 0');
  }
  return applies ? { command, args, timeoutMs: Math.ceil(timeout * 1000), advisory: hook.async === true } : undefined;
}

const isWord = (value: unknown): value is string => typeof value === 'string' && !value.includes('\0');

const invalid = (place: string, problem: string): HostrunError => invalidOption(`${place} ${problem}`);

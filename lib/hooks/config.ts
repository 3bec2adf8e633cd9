import { HostrunError } from '../error.js';
import type { NativeHook } from '../native.js';
import { invalidOption, isObject } from '../options.js';
import { compileMatcher, type Occasion } from './matching.js';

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

export type { HookInput } from './matching.js';

const DEFAULT_TIMEOUT_SECONDS = 600;
const MAX_HOOKS_AT_ONCE = 256;

/** Checks the fired event's entries, and picks the hooks that apply, each once. */
export function selectHooks(hooks: unknown, occasion: Occasion): NativeHook[] {
  if (!isObject(hooks)) throw invalid('hooks', 'must be the hooks object of a settings file');
  if (isObject(hooks.hooks)) {
    throw invalid('hooks.hooks', "must be a list of entries; pass the settings' hooks object, not the whole file");
  }
  const { event, names } = occasion;
  const entries = Object.hasOwn(hooks, event) ? hooks[event] : undefined;
  if (entries === undefined) return [];
  if (!Array.isArray(entries)) throw invalid(`hooks.${event}`, 'must be a list of entries');

  const selected = new Map<string, NativeHook>();
  for (const [index, entry] of entries.entries()) {
    const place = `hooks.${event}[${index}]`;
    if (!isObject(entry) || !Array.isArray(entry.hooks)) throw invalid(place, 'must be an object with a hooks list');
    const matches = compileMatcher(entry.matcher, `${place}.matcher`);
    const matched = names?.some(matches) ?? true;
    for (const [position, written] of entry.hooks.entries()) {
      const hook = readHook(written, `${place}.hooks[${position}]`, (rule) => matched && occasion.meets(rule));
      if (!hook) continue;
      const key = JSON.stringify([hook.command, hook.args, hook.advisory, hook.powershell, written.if || null]);
      // A copy without `onFailure` must not disarm a guard.
      if (selected.get(key)?.blocksOnFailure) hook.blocksOnFailure = true;
      selected.set(key, hook);
    }
  }
  if (selected.size > MAX_HOOKS_AT_ONCE) {
    throw invalid(`hooks.${event}`, `has ${selected.size} hooks that match; the limit is ${MAX_HOOKS_AT_ONCE}`);
  }
  return [...selected.values()];
}

/** A hook that only Claude Code can run is refused where it applies, because skipping a guard in silence is worse. */
function readHook(hook: unknown, place: string, appliesWith: (rule: string) => boolean): NativeHook | undefined {
  if (!isObject(hook) || typeof hook.type !== 'string') throw invalid(place, 'must be an object with a type');
  const { if: rule = '' } = hook;
  if (typeof rule !== 'string') throw invalid(`${place}.if`, 'must be a string, such as "Bash(git *)"');
  const applies = appliesWith(rule);
  if (hook.type !== 'command') {
    if (!applies) return undefined;
    throw new HostrunError('UNSUPPORTED', `${place} is not of the type "command", which runHooks cannot honour`);
  }
  const { command, args, timeout = DEFAULT_TIMEOUT_SECONDS } = hook;
  if (!isWord(command) || !command.trim()) throw invalid(`${place}.command`, 'must be a non-empty string without NUL');
  if (args !== undefined && !(Array.isArray(args) && args.every(isWord))) {
    throw invalid(`${place}.args`, 'must be a list of strings without NUL');
  }
  if (typeof timeout !== 'number' || !Number.isFinite(timeout) || timeout <= 0) {
    throw invalid(`${place}.timeout`, 'must be a number of seconds above 0');
  }
  if (!applies) return undefined;
  const { shell = 'bash', onFailure = 'continue' } = hook;
  if (shell !== 'bash' && shell !== 'powershell') throw invalid(`${place}.shell`, 'must be "bash" or "powershell"');
  if (onFailure !== 'continue' && onFailure !== 'block') {
    throw invalid(`${place}.onFailure`, 'must be "continue" or "block"');
  }
  return {
    command,
    args,
    timeoutMs: Math.ceil(timeout * 1000),
    advisory: hook.async === true || hook.asyncRewake === true,
    powershell: shell === 'powershell',
    blocksOnFailure: onFailure === 'block',
  };
}

const isWord = (value: unknown): value is string => typeof value === 'string' && !value.includes('\0');

const invalid = (place: string, problem: string): HostrunError => invalidOption(`${place} ${problem}`);

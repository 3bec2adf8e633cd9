// What an entry's `matcher` and a hook's `if` rule are tested against.
import { homedir } from 'node:os';
import { basename, resolve } from 'node:path';

import { hookRuleField, hookRuleHolds } from '../native.js';
import { invalidOption, isObject } from '../options.js';

/** What each hook reads on stdin, as one line of JSON. */
export interface HookInput {
  hook_event_name: string;
  [field: string]: unknown;
}

export interface Occasion {
  event: string;
  /** Its subject's name, and then any other that it goes by. Without a subject, every entry applies. */
  names: [string, ...string[]] | undefined;
  /** Whether an `if` rule holds. The empty rule always does. */
  meets(rule: string): boolean;
}

interface Folders {
  cwd: string;
  project: string;
  home: string | undefined;
}

/** The input field that an event's matchers test. For any other event it is `tool_name`, if the input has one. */
const MATCHED_FIELDS = new Map([
  ['SubagentStart', 'agent_type'],
  ['SubagentStop', 'agent_type'],
  ['PreCompact', 'trigger'],
  ['PostCompact', 'trigger'],
  ['Setup', 'trigger'],
  ['SessionStart', 'source'],
  ['ConfigChange', 'source'],
  ['DirectoryAdded', 'source'],
  ['Interrupt', 'source'],
  ['SessionEnd', 'reason'],
  ['Notification', 'notification_type'],
  ['StopFailure', 'error'],
  ['InstructionsLoaded', 'load_reason'],
  ['UserPromptExpansion', 'command_name'],
  ['PreModelSwitch', 'to_model'],
  ['PostModelSwitch', 'to_model'],
  ['Elicitation', 'mcp_server_name'],
  ['ElicitationResult', 'mcp_server_name'],
  ['FileChanged', 'file_path'],
]);

/** A matcher made of these characters is a list of exact names. Any other is a regular expression. */
const NAME_LIST = /^[\w\s|,-]+$/;

/** Enough for the addon to see that an argument is too long to examine, without copying all of it for each rule. */
const MAX_ARGUMENT_CHARS = 16_384;

export function occasionOf(input: HookInput, folders: Folders): Occasion {
  return { event: input.hook_event_name, names: namesOf(input), meets: (rule) => !rule || holds(rule, input, folders) };
}

function namesOf(input: HookInput): Occasion['names'] {
  const field = MATCHED_FIELDS.get(input.hook_event_name) ?? 'tool_name';
  const name = input[field];
  if (typeof name !== 'string') return undefined;
  if (field === 'file_path') return [basename(name)];
  if (field === 'to_model') return [name, name.replace(/(-\d{8})?(\[1m\])?$/i, '')];
  // Task is the Agent tool's former name.
  return field === 'tool_name' && name === 'Agent' ? [name, 'Task'] : [name];
}

function holds(rule: string, input: HookInput, { cwd, project, home }: Folders): boolean {
  const { tool_name: tool, tool_input: fields } = input;
  if (typeof tool !== 'string') return false;
  const argument = isObject(fields) ? fields[hookRuleField(tool) ?? ''] : undefined;
  return hookRuleHolds(rule, {
    tool,
    ...(typeof argument === 'string' && { argument: argument.slice(0, MAX_ARGUMENT_CHARS) }),
    cwd: resolve(cwd, typeof input.cwd === 'string' ? input.cwd : ''),
    project: resolve(cwd, project),
    home: home ?? homedir(),
  });
}

export function compileMatcher(matcher: unknown, place: string): (name: string) => boolean {
  if (matcher === undefined || matcher === '' || matcher === '*') return () => true;
  if (typeof matcher !== 'string') throw invalidOption(`${place} must be a string`);
  if (NAME_LIST.test(matcher)) return (name) => matcher.split(/[|,]/).some((listed) => listed.trim() === name);
  try {
    const pattern = new RegExp(matcher);
    return (name) => pattern.test(name);
  } catch {
    throw invalidOption(`${place} is not a valid regular expression`);
  }
}

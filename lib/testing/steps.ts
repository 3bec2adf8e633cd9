// The public steps: their checks, and the response that each stands for.
import { isAbsolute } from 'node:path';

import {
  aName,
  anArgument,
  anInteger,
  anObject,
  arrayOf,
  aString,
  type Check,
  checkOptions,
  expecting,
  invalidOption,
  toJson,
} from '../options.js';
import type { Request } from './script.js';
import type { Setup } from './setup.js';

/** One response of the model. `text` ends the turn. After `shell`, `write` or `tool`, the CLI asks for the next step. */
export type Step =
  | { text: string }
  | { shell: string }
  | { write: { path: string; content: string } }
  | { tool: { name: string; input: unknown } }
  | { httpError: number }
  | { stall: true };

const withAll =
  (checks: Record<string, Check>): Check =>
  (value, name) => {
    checkOptions(value, checks, name);
    for (const [key, check] of Object.entries(checks)) check((value as Record<string, unknown>)[key], `${name}.${key}`);
  };

const someInput: Check = (value, name) => {
  anObject(value, name);
  toJson(value as object, name);
};

/** Gives a copy, which the caller's later changes do not reach. */
export function checkSteps(steps: readonly Step[], { needsAbsolutePaths }: Setup): Step[] {
  const aPath: Check = (value, name) => {
    aName(value, name);
    if (/[\r\n]/.test(value as string)) throw invalidOption(`${name} must not contain a line break`);
    if (needsAbsolutePaths && !isAbsolute(value as string))
      throw invalidOption(`${name} must be absolute for this agent`);
  };
  const kinds = {
    text: aString,
    shell: anArgument,
    write: withAll({ path: aPath, content: aString }),
    tool: withAll({ name: aName, input: someInput }),
    httpError: anInteger(400, 599),
    stall: expecting('true', (value) => value === true),
  };
  arrayOf((step, name) => {
    checkOptions(step, kinds, name);
    if (Object.values(step as object).filter((value) => value !== undefined).length !== 1) {
      throw invalidOption(`${name} must have exactly one of ${Object.keys(kinds).join(', ')}`);
    }
  })(steps, 'steps');
  return JSON.parse(JSON.stringify(steps));
}

export function responseTo(request: Request, step: Step, { api, responses }: Setup): object {
  if ('text' in step) return responses.say(step.text);
  if ('shell' in step) return responses.shell(step.shell);
  if ('write' in step) return responses.write(step.write.path, step.write.content);
  if ('tool' in step) return responses.call(offeredName(step.tool.name, api.toolNames(request)), step.tool.input);
  return 'httpError' in step ? responses.httpError(step.httpError) : responses.stall();
}

/** Most CLIs get the caller's `tools` from an MCP server called `host`, and put that before their names. */
function offeredName(name: string, offered: unknown[]): string {
  return offered.map(String).find((it) => /^(?:mcp__host__|mcp_host_|host[-_])(.+)/.exec(it)?.[1] === name) ?? name;
}

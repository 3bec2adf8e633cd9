// The tools that the caller gives the model: its own functions, and MCP servers.
import type { NativePart } from '../native.js';
import {
  aFunction,
  aName,
  anArgument,
  anObject,
  arrayOf,
  aString,
  type Check,
  checkOptions,
  type Checks,
  invalidOption,
} from '../options.js';
import { type Prompt, toParts } from './prompt.js';

/** A function of yours that the model can call. It runs in your process, unasked, at every `access`. */
export interface AgentTool {
  description: string;
  /** A JSON Schema of the type `object`. The model's input is not checked against it. */
  inputSchema: object;
  /** What it throws is the tool's error, which the model is told. */
  run(input: unknown, call: ToolContext): Prompt | PromiseLike<Prompt>;
}

/** The call that a tool is run for. */
export interface ToolContext {
  /** The `id` of its `tool_call` event. */
  toolCallId: string;
  /** Aborts at an interrupt, at a limit, and when the run or the session ends. */
  signal: AbortSignal;
}

/** An MCP server that the CLI starts, or one that it reaches over HTTP. Its tools run unasked, at every `access`. */
export type McpServer =
  | { command: string; args?: readonly string[] | undefined; env?: Record<string, string> | undefined }
  | { url: string; headers?: Record<string, string> | undefined };

export interface ToolOutput {
  parts: NativePart[];
  isError: boolean;
  warning?: string;
}

const MAX_TOOLS = 1000;
const MAX_SERVERS = 100;
const MAX_OUTPUT_CHARACTERS = 16 * 1024 * 1024;
/** An API takes 64 characters, and Claude puts 11 before a name. */
const NAME = /^[\w-]{1,53}$/;

const aSchema: Check = (value, name) => {
  anObject(value, name);
  if ((value as { type?: unknown }).type !== 'object') throw invalidOption(`${name}.type must be 'object'`);
};

const aUrl: Check = (value, name) => {
  aString(value, name);
  if (!/^https?:/i.test(value as string) || !URL.canParse(value as string))
    throw invalidOption(`${name} must be an http or https URL`);
};

const strings: Check = (value, name) => {
  anObject(value, name);
  for (const [key, text] of Object.entries(value as object)) anArgument(text, `${name}.${key}`);
};

const TOOL_CHECKS: Checks<AgentTool> = { description: aString, inputSchema: aSchema, run: aFunction };

export const someTools = named(MAX_TOOLS, (tool, name) => {
  checkOptions(tool, TOOL_CHECKS, name);
  for (const [key, check] of Object.entries(TOOL_CHECKS)) check(tool[key], `${name}.${key}`);
});

export const someMcpServers = named(MAX_SERVERS, (server, name) => {
  if (server['url'] !== undefined) return checkOptions(server, { url: aUrl, headers: strings }, name);
  checkOptions(server, { command: aName, args: arrayOf(anArgument), env: strings }, name);
  aName(server['command'], `${name}.command`);
});

function named(max: number, check: (entry: Record<string, unknown>, name: string) => void): Check {
  return (value, name) => {
    anObject(value, name);
    const entries = Object.entries(value as object);
    if (entries.length > max) throw invalidOption(`${name} must have at most ${max} entries`);
    for (const [key, entry] of entries) {
      if (!NAME.test(key)) {
        throw invalidOption(`${name} cannot have ${JSON.stringify(key)}: a name is 1 to 53 letters, digits, _ and -`);
      }
      anObject(entry, `${name}.${key}`);
      check(entry, `${name}.${key}`);
    }
  };
}

export async function runTool(
  tool: AgentTool | undefined,
  name: string,
  input: unknown,
  call: ToolContext,
): Promise<ToolOutput> {
  // A resumed Codex conversation still offers the model the tools that it began with.
  if (tool === undefined) return failure(`${name} is not available in this run`);
  let output: Prompt;
  try {
    output = await tool.run(input ?? {}, call);
  } catch (error) {
    return failure(messageOf(error).slice(0, MAX_OUTPUT_CHARACTERS) || `${name} failed`);
  }
  try {
    const parts = toParts(output, `the output of tools.${name}`);
    if (parts.reduce((length, { text }) => length + (text?.length ?? 0), 0) <= MAX_OUTPUT_CHARACTERS)
      return { parts, isError: false };
    throw invalidOption(`the output of tools.${name} must be at most ${MAX_OUTPUT_CHARACTERS} characters`);
  } catch (error) {
    return { ...failure(messageOf(error)), warning: messageOf(error) };
  }
}

const failure = (text: string): ToolOutput => ({ parts: [{ text }], isError: true });

/** Anything can be thrown, also what cannot be made into a string. */
export function messageOf(thrown: unknown): string {
  const message = typeof thrown === 'string' ? thrown : (thrown as { message?: unknown } | null)?.message;
  return typeof message === 'string' ? message : '';
}

// The options that every way to run an agent takes.
import { HostrunError } from '../error.js';
import {
  type Access,
  type Agent,
  agentNames,
  eventTypes,
  hasOwnSandbox,
  type NativeAgentOptions,
  type NativeProcessOptions,
} from '../native.js';
import {
  aBoolean,
  aFunction,
  aName,
  anArgument,
  anInteger,
  anObject,
  arrayOf,
  aString,
  aTimeLimit,
  type Check,
  type Checks,
  expecting,
  invalidOption,
  oneOf,
  toJson,
} from '../options.js';
import { PROCESS_CHECKS, type ProcessOptions, toNativeOptions } from '../process/options.js';
import { anIsolation, type IsolationOptions, toNativeIsolation } from './isolation.js';
import type { PermissionHandler } from './permissions.js';
import { type AgentTool, type McpServer, someMcpServers, someTools } from './tools.js';

/** With room for escapes, a line's events must fit in the longest string that V8 can make. */
const MAX_LINE_BYTES = 256 * 1024 * 1024;
const MAX_INSTRUCTIONS = 4 * 1024 * 1024;
const MAX_DIRECTORIES = 256;
const MAX_TOOLS_CHARACTERS = 16 * 1024 * 1024;

/** The options of `runAgent`, `streamAgent` and `openAgent`. */
export interface AgentOptions extends ProcessOptions {
  agent: Agent;
  /** The CLI. Default: the agent's name, found on `PATH`. */
  binary?: string | undefined;
  /** Default: the CLI's. */
  model?: string | undefined;
  /** The reasoning effort, in the CLI's own words. Default: the CLI's. */
  effort?: string | undefined;
  /** Without asking, tools may look (`'read'`, the default), also change files in `cwd`, or run anything. */
  access?: Access | undefined;
  /** The `sessionId` of the conversation to go on with. An unknown one fails. */
  resume?: string | undefined;
  /** With `resume`: goes on in a copy of that conversation, which gets a `sessionId` of its own. */
  fork?: boolean | undefined;
  /** Added to the system prompt and to your own settings' instructions, also on `resume`. */
  instructions?: string | undefined;
  /** Further folders with the same access as `cwd`, for this run only. */
  directories?: readonly string[] | undefined;
  /** Your own functions, by the names under which the model calls them. */
  tools?: Record<string, AgentTool> | undefined;
  /** MCP servers for this run only, besides those of your settings. */
  mcpServers?: Record<string, McpServer> | undefined;
  /** Decides about what goes beyond `access`. Without it, or if it throws, the call is denied. */
  onPermission?: PermissionHandler | undefined;
  /** Ends the turn once its input and output tokens, its subagents' too, pass this number. Default: no limit. */
  maxTokens?: number | undefined;
  /** The same for its cost, where the CLI reports one. Default: no limit. */
  maxCostUsd?: number | undefined;
  /** A JSON Schema for the answer, which then arrives in `structuredOutput`. */
  outputSchema?: object | undefined;
  /** Turns on slash commands, and Claude's `@path`, which sends that file to the API. Default: the prompt is text. */
  expandPrompt?: boolean | undefined;
  /** Further arguments for the CLI. One that repeats a flag or a `-c` key that hostrun sets is refused. */
  args?: readonly string[] | undefined;
  /** How long a single run waits for background tasks after a result. Default: 600000. */
  backgroundWaitMs?: number | undefined;
  /** Ends the turn at the first call beyond this number, which may already have run. Default: no limit. */
  maxToolCalls?: number | undefined;
  /** A longer line of output is skipped and counted. Default: 64 MiB. */
  maxLineBytes?: number | undefined;
  /** A file that receives the CLI's raw stdout as it arrives. */
  transcriptPath?: string | undefined;
  /** Runs the CLI in a private home and a sandbox, which outranks `access`. Default: the user's login and settings. */
  isolation?: IsolationOptions | undefined;
  /** Isolates the agent, with hostrun's sandbox around the whole CLI. Its key stays outside. */
  sandbox?: ProcessOptions['sandbox'];
}

export const anAgent = oneOf(...agentNames());

const someInstructions: Check = (value, name) => {
  aString(value, name);
  if ((value as string).length > MAX_INSTRUCTIONS)
    throw invalidOption(`${name} must be at most ${MAX_INSTRUCTIONS} characters`);
};

const someDirectories: Check = (value, name) => {
  arrayOf(aName)(value, name);
  if ((value as string[]).length > MAX_DIRECTORIES)
    throw invalidOption(`${name} must have at most ${MAX_DIRECTORIES} entries`);
};

export const someSavedEvents = arrayOf(oneOf(...eventTypes(), 'result'));
export const someEvents = arrayOf(oneOf(...eventTypes().filter((type) => type !== 'prompt'), 'result'));

export const AGENT_CHECKS: Checks<AgentOptions> = {
  ...PROCESS_CHECKS,
  agent: anAgent,
  binary: aName,
  model: aName,
  effort: aName,
  access: oneOf('read', 'edit', 'full'),
  resume: aName,
  fork: aBoolean,
  instructions: someInstructions,
  directories: someDirectories,
  tools: someTools,
  mcpServers: someMcpServers,
  onPermission: aFunction,
  maxTokens: anInteger(1, Number.MAX_SAFE_INTEGER),
  maxCostUsd: expecting('a number above 0', (value) => Number.isFinite(value) && (value as number) > 0),
  outputSchema: anObject,
  expandPrompt: aBoolean,
  args: arrayOf(anArgument),
  backgroundWaitMs: (value, name) => value === 0 || aTimeLimit(value, name),
  maxToolCalls: anInteger(0, 2 ** 32 - 1),
  maxLineBytes: anInteger(1, MAX_LINE_BYTES),
  transcriptPath: aName,
  isolation: anIsolation,
};

/** For an agent that has no sandbox of its own, `isolation` means hostrun's. */
function withImpliedSandbox(options: AgentOptions): AgentOptions {
  return options.isolation && !options.sandbox && !hasOwnSandbox(options.agent) ? { ...options, sandbox: {} } : options;
}

/** Takes options that have passed `AGENT_CHECKS`. The addon reads only the fields that it knows. */
export function toNativeAgentOptions(given: AgentOptions): NativeAgentOptions {
  anAgent(given.agent, 'agent');
  const options = withImpliedSandbox(given);
  const {
    args,
    outputSchema,
    isolation,
    instructions = '',
    directories,
    tools = {},
    mcpServers,
    onPermission,
  } = options;
  if (options.fork && options.resume === undefined) throw invalidOption('fork needs resume, the conversation to copy');
  if (isolation && options.extraEnv && !options.sandbox) {
    // Either guess does harm: a variable would be dropped unseen, or a key shown to the tools.
    throw new HostrunError(
      'UNSUPPORTED',
      'option `extraEnv` cannot be used with `isolation`: put variables for the CLI and its tools in `isolation.env`, and a login in `env`',
    );
  }
  const functions = Object.entries(tools).map(([name, { description, inputSchema }]) =>
    toJson({ name, description, inputSchema }, `tools.${name}.inputSchema`),
  );
  if (functions.join().length > MAX_TOOLS_CHARACTERS) {
    throw invalidOption(
      `the descriptions and schemas of tools must be at most ${MAX_TOOLS_CHARACTERS} characters together`,
    );
  }
  return {
    ...options,
    instructions: /\S/.test(instructions) ? instructions : undefined,
    directories: directories as string[] | undefined,
    functions: `[${functions.join()}]`,
    mcpServers: mcpServers && toJson(mcpServers, 'mcpServers'),
    asksCaller: onPermission !== undefined,
    reportsBackgroundTurns: false,
    args: args as string[] | undefined,
    outputSchema: outputSchema && toJson(outputSchema, 'outputSchema'),
    isolation: (isolation ?? options.sandbox) && toNativeIsolation(isolation ?? {}, options),
  };
}

/** With `sandbox`, the login is still looked for in the whole environment. The addon keeps that from the CLI. */
export function toNativeCliOptions(given: AgentOptions): NativeProcessOptions {
  const options = withImpliedSandbox(given);
  return toNativeOptions(options.sandbox ? { ...options, env: options.env ?? process.env } : options);
}

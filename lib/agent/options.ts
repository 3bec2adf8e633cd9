// The options that every way to run an agent takes.
import { type Access, type Agent, agentNames, type NativeAgentOptions } from '../native.js';
import {
  aBoolean,
  aName,
  anArgument,
  anInteger,
  anObject,
  arrayOf,
  aString,
  aTimeLimit,
  type Check,
  type Checks,
  invalidOption,
  oneOf,
} from '../options.js';
import { PROCESS_CHECKS, type ProcessOptions } from '../process/options.js';
import { anIsolation, type IsolationOptions, toNativeIsolation } from './isolation.js';

/** With room for escapes, a line's events must fit in the longest string that V8 can make. */
const MAX_LINE_BYTES = 256 * 1024 * 1024;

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
  /** A JSON Schema for the answer, which then arrives in `structuredOutput`. */
  outputSchema?: object | undefined;
  /** Turns on Claude's slash commands and `@path`, which sends that file to the API. Default: the prompt is text. */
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
}

export const anAgent = oneOf(...agentNames());

export const aPrompt: Check = (value, name) => {
  aString(value, name);
  if (!/\S/.test(value as string)) throw invalidOption(`${name} must not be blank`);
};

export const AGENT_CHECKS: Checks<AgentOptions> = {
  ...PROCESS_CHECKS,
  agent: anAgent,
  binary: aName,
  model: aName,
  effort: aName,
  access: oneOf('read', 'edit', 'full'),
  resume: aName,
  outputSchema: anObject,
  expandPrompt: aBoolean,
  args: arrayOf(anArgument),
  backgroundWaitMs: (value, name) => value === 0 || aTimeLimit(value, name),
  maxToolCalls: anInteger(0, 2 ** 32 - 1),
  maxLineBytes: anInteger(1, MAX_LINE_BYTES),
  transcriptPath: aName,
  isolation: anIsolation,
};

/** Takes options that have passed `AGENT_CHECKS`. The addon reads only the fields that it knows. */
export function toNativeAgentOptions(options: AgentOptions): NativeAgentOptions {
  anAgent(options.agent, 'agent');
  const { args, outputSchema, isolation } = options;
  return {
    ...options,
    args: args as string[] | undefined,
    outputSchema: outputSchema && toJson(outputSchema, 'outputSchema'),
    isolation: isolation && toNativeIsolation(isolation),
  };
}

export function toJson(value: object, name: string): string {
  let json: string | undefined;
  try {
    json = JSON.stringify(value);
  } catch {
    // Refused below, without the cause, which may quote the value.
  }
  if (!json?.startsWith('{')) throw invalidOption(`${name} must be an object that JSON can hold`);
  return json;
}

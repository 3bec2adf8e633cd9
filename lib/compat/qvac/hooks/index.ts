import { resolve } from 'node:path';

import { spawn } from '../../../process/spawn.js';
import { refuseOnWindows } from '../../../windows.js';
import { isObject } from '../../../options.js';
import { refuseGuards } from '../../unconfined.js';
import type { SignalLike } from '../contract.js';
import { allowedEnvironment } from '../environment.js';
import { withSignals } from '../signal.js';
import { type HookAnswer, readAnswer } from './answer.js';
import { type ClaudeHookEvent, type ClaudeHooks, EVENTS, harnessMatcher, isEvent, problems } from './config.js';
import { runOnEngine, runThrough, type SpawnCommand } from './process.js';

/** The options of `CommandHooks`. */
export interface CommandHooksOptions {
  /** Where hooks run, and their `CLAUDE_PROJECT_DIR`. Default: the current folder. */
  readonly cwd?: string;
  /** Starts a hook's process, in place of `CommandHooks.spawn`. */
  readonly spawn?: SpawnCommand;
}

/** What the harness tells a hook. Each phase has some of these. */
export interface HookContext {
  readonly runId?: string | null | undefined;
  readonly callId?: string | null | undefined;
  readonly toolName?: string | undefined;
  readonly args?: unknown;
  readonly result?: unknown;
  readonly error?: unknown;
  readonly executed?: boolean | undefined;
  readonly outcome?: unknown;
  readonly prompt?: unknown;
  readonly signal?: SignalLike | undefined;
}

/** A hook, as the harness registers it. */
export interface HarnessHook {
  readonly name: string;
  readonly phase: (typeof EVENTS)[ClaudeHookEvent] | 'runEnd';
  readonly matcher?: string | undefined;
  readonly timeoutMs?: number;
  run(ctx: HookContext, options?: { readonly signal?: SignalLike | undefined }): Promise<HookAnswer | undefined>;
}

interface Registration {
  event: ClaudeHookEvent;
  /** From 1, across the event's commands. */
  position: number;
  command: string;
  timeoutMs: number;
}

const DEFAULT_TIMEOUT_SECONDS = 60;

/** A harness plugin that runs the command hooks of a Claude Code settings file. */
export class CommandHooks {
  /** The harness's phase for each event that is run. */
  static readonly EVENTS: typeof EVENTS = EVENTS;

  /** Starts a line in `/bin/sh`, with three pipes. Nothing that it starts outlives it. */
  static readonly spawn: SpawnCommand = (command, options) => {
    refuseOnWindows('CommandHooks.spawn');
    refuseGuards(options, 'CommandHooks.spawn');
    return spawn('/bin/sh', ['-c', command], { cwd: options.cwd, env: options.env });
  };

  readonly name = 'command-hooks';
  readonly api = 1;
  /** There is no addon for the harness to load. */
  readonly addons: Record<string, never> = {};

  readonly #config: ClaudeHooks;
  readonly #cwd: string;
  readonly #spawn: SpawnCommand | undefined;
  /** For each run, whether a Stop hook asked to go on in the previous round, and in this one. */
  readonly #stops = new Map<string, { previous: boolean; current: boolean }>();

  constructor(hooks: ClaudeHooks | undefined = {}, options: CommandHooksOptions = {}) {
    refuseOnWindows('CommandHooks');
    refuseGuards(options, 'CommandHooks');
    this.#config = hooks;
    this.#cwd = resolve(options.cwd ?? '');
    this.#spawn = options.spawn === CommandHooks.spawn ? undefined : options.spawn;
  }

  /** The first mistake in the configuration, if any. */
  validate(): string | null {
    return problems(this.#config).next().value ?? null;
  }

  /** The hooks for the harness to register. Throws what `validate` would return. */
  setup(): { hooks: HarnessHook[]; teardown(): void } {
    const problem = this.validate();
    if (problem) throw new Error(problem);
    const hooks = Object.keys(this.#config)
      .filter(isEvent)
      .flatMap((event) => this.#register(event));
    if (hooks.some(({ phase }) => phase === 'stop')) {
      hooks.push({ name: 'Stop:end', phase: 'runEnd', run: async (ctx) => void this.#stops.delete(ctx.runId ?? '') });
    }
    return { hooks, teardown: () => this.#stops.clear() };
  }

  #register(event: ClaudeHookEvent): HarnessHook[] {
    const commands = (this.#config[event] ?? []).flatMap((entry) => {
      const matcher = harnessMatcher(event, entry.matcher);
      return matcher === null ? [] : entry.hooks.map((hook) => ({ ...hook, matcher }));
    });
    return commands.map(({ command, matcher, timeout = DEFAULT_TIMEOUT_SECONDS }, index) => {
      const hook = { event, position: index + 1, command, timeoutMs: Math.ceil(timeout * 1000) };
      return {
        name: `${event}:${hook.position}`,
        phase: EVENTS[event],
        matcher,
        timeoutMs: hook.timeoutMs,
        run: (ctx, options) => this.#run(hook, ctx, options?.signal),
      };
    });
  }

  async #run(hook: Registration, ctx: HookContext, deadline: SignalLike | undefined): Promise<HookAnswer | undefined> {
    const { event, command, timeoutMs } = hook;
    if (EVENTS[event] === 'postToolCall' && !succeeded(ctx)) return undefined;
    const runId = ctx.runId ?? '';
    // The harness runs hooks in order, so the first Stop hook opens a round.
    if (event === 'Stop' && hook.position === 1) {
      this.#stops.set(runId, { previous: this.#stops.get(runId)?.current ?? false, current: false });
    }
    const round = this.#stops.get(runId);

    const cwd = this.#cwd;
    const fields = event === 'Stop' ? { stop_hook_active: round?.previous ?? false } : eventFields(event, ctx);
    const input = JSON.stringify({ hook_event_name: event, session_id: runId, cwd, ...fields });
    const env = { ...allowedEnvironment(), CLAUDE_PROJECT_DIR: cwd };
    // Once a tool has run, its hooks finish even if the call is aborted.
    const signals = [deadline, EVENTS[event] === 'preToolCall' ? ctx.signal : undefined];
    const output = await withSignals(signals, (signal) => {
      const call = { command, input, cwd, env, timeoutMs, signal };
      return this.#spawn ? runThrough(this.#spawn, call) : runOnEngine(call);
    });

    const answer = await readAnswer(event, output);
    if (round && answer?.continue) round.current = true;
    return answer;
  }
}

function succeeded({ executed, outcome }: HookContext): boolean {
  return executed !== false && (!isObject(outcome) || outcome.kind === 'success');
}

function eventFields(event: ClaudeHookEvent, ctx: HookContext): Record<string, unknown> {
  const call = { tool_name: ctx.toolName, tool_input: ctx.args, tool_use_id: ctx.callId };
  switch (EVENTS[event]) {
    case 'preToolCall':
      return call;
    case 'postToolCall':
      return { ...call, tool_response: ctx.result };
    case 'toolFailure': {
      const error = ctx.error ?? (isObject(ctx.result) ? ctx.result.error : undefined);
      return { ...call, tool_response: ctx.result, error: error instanceof Error ? error.message : error };
    }
    case 'promptSubmit':
      return { prompt: ctx.prompt };
    default:
      return { trigger: 'auto', custom_instructions: '' };
  }
}

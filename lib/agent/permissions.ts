// Puts a session's permission requests to the caller's handler.
import type { NativeAgentSession, NativeAnswer, NativeAskedCall } from '../native.js';
import { anObject, aString, checkOptions, type Checks, oneOf } from '../options.js';
import type { CallOrder } from './call-order.js';
import { toJson } from './options.js';

/** A tool call that goes beyond `access`. */
export interface PermissionRequest {
  /** The `id` of its `tool_call` event. */
  toolCallId: string;
  toolName: string;
  input: unknown;
  /** Aborts when the CLI withdraws the request, or the session ends. */
  signal: AbortSignal;
}

/** What `onPermission` answers. */
export interface PermissionDecision {
  behavior: 'allow' | 'deny';
  /** Why the call is denied. Claude tells the model. */
  message?: string | undefined;
  /** What to run in place of `input`. Codex cannot take it, so there it denies the call. */
  updatedInput?: object | undefined;
}

/** Decides about one tool call, as `onPermission`. */
export type PermissionHandler = (request: PermissionRequest) => PermissionDecision | PromiseLike<PermissionDecision>;

/** Claude takes a denial without a message for a protocol error. */
const DEFAULT_DENIAL = 'Permission was denied.';

const DECISION_CHECKS: Checks<PermissionDecision> = {
  behavior: oneOf('allow', 'deny'),
  message: aString,
  updatedInput: anObject,
};

/** Resolves when the session has ended. Requests are answered side by side, in any order. */
export async function servePermissions(
  session: NativeAgentSession,
  handler: PermissionHandler | undefined,
  order: CallOrder,
): Promise<void> {
  const pending = new Map<number, AbortController>();
  const ask = async (number: number, call: NativeAskedCall, hasEvent: boolean): Promise<void> => {
    const withdrawal = new AbortController();
    pending.set(number, withdrawal);
    if (hasEvent && handler) await order.afterEventOf(call.toolCallId);
    const answer = await consult(handler, call, withdrawal.signal);
    if (pending.delete(number)) session.answer(number, answer);
  };
  for (let question = await session.nextQuestion(); question; question = await session.nextQuestion()) {
    if (question.call === undefined) {
      pending.get(question.number)?.abort();
      pending.delete(question.number);
    } else {
      void ask(question.number, question.call, question.hasEvent);
    }
  }
  for (const withdrawal of pending.values()) withdrawal.abort();
}

async function consult(
  handler: PermissionHandler | undefined,
  call: NativeAskedCall,
  signal: AbortSignal,
): Promise<NativeAnswer> {
  if (handler === undefined) return { denial: DEFAULT_DENIAL };
  try {
    const decision = await handler({ ...call, input: JSON.parse(call.input), signal });
    // A misspelt `updatedInput` must not let the original input run.
    checkOptions(decision, DECISION_CHECKS, 'decision');
    DECISION_CHECKS.behavior(decision.behavior, 'decision.behavior');
    if (decision.behavior === 'deny') return { denial: decision.message || DEFAULT_DENIAL };
    return { updatedInput: decision.updatedInput && toJson(decision.updatedInput, 'decision.updatedInput') };
  } catch (error) {
    const cause = error instanceof Error ? `: ${error.message}` : '';
    return { denial: DEFAULT_DENIAL, warning: `onPermission failed, so ${call.toolName} was denied${cause}` };
  }
}

// Puts a permission request to the caller's handler.
import type { NativeAnswer } from '../native.js';
import { anObject, aString, checkOptions, type Checks, oneOf, toJson } from '../options.js';
import type { CallDetails } from './results.js';

/** A tool call that goes beyond `access`. */
export interface PermissionRequest extends CallDetails {
  /** The `id` of its `tool_call` event. */
  toolCallId: string;
  toolName: string;
  input: unknown;
  /** Aborts when the CLI withdraws the request, or the run or the session ends. */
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

export async function consult(
  handler: PermissionHandler | undefined,
  request: PermissionRequest,
): Promise<NativeAnswer> {
  if (handler === undefined) return { denial: DEFAULT_DENIAL };
  try {
    const decision = await handler(request);
    // A misspelt `updatedInput` must not let the original input run.
    checkOptions(decision, DECISION_CHECKS, 'decision');
    DECISION_CHECKS.behavior(decision.behavior, 'decision.behavior');
    if (decision.behavior === 'deny') return { denial: decision.message || DEFAULT_DENIAL };
    return { updatedInput: decision.updatedInput && toJson(decision.updatedInput, 'decision.updatedInput') };
  } catch (error) {
    const cause = error instanceof Error ? `: ${error.message}` : '';
    return { denial: DEFAULT_DENIAL, warning: `onPermission failed, so ${request.toolName} was denied${cause}` };
  }
}

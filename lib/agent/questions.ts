// Hands what a run or a session asks to the caller's handlers and tools.
import type { NativeQuestion, NativeQuestions } from '../native.js';
import type { CallOrder } from './call-order.js';
import type { SessionOptions } from './session.js';
import { consult, type PermissionRequest } from './permissions.js';
import { parseSummary } from './results.js';
import { messageOf, runTool } from './tools.js';

type Handlers = Pick<SessionOptions, 'onPermission' | 'tools' | 'onBackgroundTurn'>;

/** Resolves when the run or the session has ended. Questions are answered side by side, in any order. */
export async function serveQuestions(questions: NativeQuestions, handlers: Handlers, order: CallOrder): Promise<void> {
  const { onPermission, onBackgroundTurn } = handlers;
  const tools = new Map(Object.entries(handlers.tools ?? {}));
  const pending = new Map<number, AbortController>();

  const serveCall = async ({ number, kind, json, hasEvent }: NativeQuestion): Promise<void> => {
    const withdrawal = new AbortController();
    pending.set(number, withdrawal);
    const request: PermissionRequest = { ...JSON.parse(json), signal: withdrawal.signal };
    const { toolCallId, toolName, input, signal } = request;
    if (kind === 'permission') {
      if (hasEvent && onPermission) await order.afterEventOf(toolCallId);
      const answer = await consult(onPermission, request);
      if (pending.delete(number)) questions.decide(number, answer);
    } else {
      const { parts, isError, warning } = await runTool(tools.get(toolName), toolName, input, { toolCallId, signal });
      if (pending.delete(number)) questions.giveOutput(number, parts, isError, warning);
    }
  };

  const serveTurn = async ({ number, json }: NativeQuestion): Promise<void> => {
    try {
      await onBackgroundTurn?.(parseSummary(json));
      questions.note(number);
    } catch (error) {
      questions.note(number, `onBackgroundTurn failed: ${messageOf(error)}`);
    }
  };

  for (let question = await questions.next(); question; question = await questions.next()) {
    if (question.kind === 'withdrawn') {
      pending.get(question.number)?.abort();
      pending.delete(question.number);
    } else {
      void (question.kind === 'background_turn' ? serveTurn(question) : serveCall(question));
    }
  }
  for (const withdrawal of pending.values()) withdrawal.abort();
}

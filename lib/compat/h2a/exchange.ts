import { H2aReader } from '../../native.js';
import type { ClaudeChild, ClaudeRunEvent } from './types.js';

/** The frame types that a run lets pass without reading them. Any other that it does not read ends it. */
export const KNOWN_IGNORED_TOP_LEVEL_TYPES: Set<string> = new Set([
  'auth_status',
  'command_lifecycle',
  'control_cancel_request',
  'control_request',
  'control_response',
  'conversation_reset',
  'keep_alive',
  'rate_limit_event',
  'system',
  'tool_progress',
  'tool_use_summary',
  'user',
]);

export interface Exchange {
  /** The input, as `inputBatches` divides it. */
  batches: string[];
  maxFrameBytes: number;
  maxTotalBytes: number;
  signal: AbortSignal;
  emit(event: ClaudeRunEvent): void;
}

/** `result` is the CLI's claim, backed by exit code 0. Unless it `closed`, the child may still be running. */
export type Ending = { how: 'closed'; result: ClaudeRunEvent | undefined } | { how: 'refused' | 'aborted' };

/** Sends a child its input and emits what it answers, until it closes, breaks a rule or is aborted. */
export function exchange(child: ClaudeChild, options: Exchange): Promise<Ending> {
  const { batches, maxFrameBytes, maxTotalBytes, signal, emit } = options;
  const ignoredTypes = [...KNOWN_IGNORED_TOP_LEVEL_TYPES];
  const reader = new H2aReader({ maxFrameBytes, maxTotalBytes, ignoredTypes, replays: batches.length - 1 });

  return new Promise((resolve) => {
    let ended = false;
    let sent = 0;
    let stderrBytes = 0;

    function end(ending: Ending): void {
      ended = true;
      resolve(ending);
    }

    function sendBatch(): void {
      const batch = batches[sent++];
      if (batch) child.stdin?.write(batch);
      if (sent === batches.length) child.stdin?.end();
    }

    function follow(steps: ReturnType<typeof reader.push>): void {
      for (const step of steps) {
        if (ended) return;
        if (step.type === 'Text') emit({ type: 'text_delta', text: step.text });
        if (step.type === 'ToolUse')
          emit({ type: 'tool_use', id: step.id, name: step.name, input: JSON.parse(step.inputJson) });
        if (step.type === 'Replayed') sendBatch();
        if (step.type === 'Refused') end({ how: 'refused' });
      }
    }

    function result(): ClaudeRunEvent | undefined {
      const answer = reader.answer();
      if (!answer) return undefined;
      const { awaitsTools, ...usage } = answer;
      return {
        type: 'result',
        finishReason: awaitsTools ? 'tool_calls' : 'stop',
        ...(Object.keys(usage).length > 0 && { usage }),
      };
    }

    // A child that exits without reading its input is judged by its output and its exit code.
    child.stdin?.on?.('error', () => {});
    child.stdout?.on('data', (chunk: Buffer | string) =>
      follow(reader.push(typeof chunk === 'string' ? Buffer.from(chunk) : chunk)),
    );
    child.stderr?.on('data', (chunk: Buffer | string) => {
      stderrBytes += Buffer.byteLength(chunk);
      if (stderrBytes > maxTotalBytes) end({ how: 'refused' });
    });
    child.on('error', () => end({ how: 'refused' }));
    child.on('close', (exitCode) => {
      follow(reader.finish());
      end({ how: 'closed', result: exitCode === 0 ? result() : undefined });
    });
    signal.addEventListener('abort', () => end({ how: 'aborted' }));

    if (signal.aborted) end({ how: 'aborted' });
    else sendBatch();
  });
}

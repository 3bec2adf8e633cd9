import type { ClaudeMessage } from './types.js';

/**
 * A conversation as input for the CLI, in batches that each end with an earlier user message. The last has the rest.
 *
 * The CLI queues a user message but takes an assistant message at once, so a batch may only be sent once the one
 * before it is acknowledged. `shouldQuery` keeps the CLI from answering an old question, and `client_composed` from
 * reading `@/path` as a file to attach and `/clear` as a command.
 */
export function inputBatches(messages: readonly ClaudeMessage[]): string[] {
  const batches: string[] = [];
  let batch = '';
  for (const [index, { role, content }] of messages.entries()) {
    if (role === 'assistant') {
      batch += line({ type: role, message: { role, content } });
      continue;
    }
    const frame = { type: 'user', message: { role: 'user', content }, client_composed: true };
    if (index === messages.length - 1) {
      batch += line(frame);
    } else {
      batches.push(batch + line({ ...frame, shouldQuery: false }));
      batch = '';
    }
  }
  return [...batches, batch];
}

function line(frame: object): string {
  return `${JSON.stringify(frame)}\n`;
}

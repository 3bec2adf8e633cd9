// One conversation, as a list of things for a page to show. It is the same for every agent.
import { randomUUID } from 'node:crypto';

import { HostrunError, openAgent } from 'hostrun';

/**
 * @typedef {import('hostrun').AgentEvent<import('hostrun').TurnResult>
 *   | { type: 'ready', cwd: string }
 *   | { type: 'prompt' | 'steering' | 'background', text: string }
 *   | { type: 'request', id: string, toolName: string, input: unknown }
 *   | { type: 'request_over', id: string }} Update
 */

const EVENTS = /** @type {const} */ (['text_delta', 'text', 'plan', 'tool_call', 'tool_result', 'retry', 'warning']);

/** @type {import('hostrun').AgentTool} */
const localTime = {
  description: 'Tells the date and the time in a time zone.',
  inputSchema: {
    type: 'object',
    properties: { timeZone: { type: 'string', description: 'An IANA name, such as Asia/Tokyo' } },
    required: ['timeZone'],
  },
  run(input) {
    const { timeZone } = /** @type {{ timeZone: string }} */ (input);
    // An unknown zone throws, and the model is told so.
    return new Date().toLocaleString('en-GB', { timeZone, dateStyle: 'full', timeStyle: 'long' });
  },
};

/**
 * @param {import('hostrun').Agent} agent
 * @param {(update: Update) => Promise<void>} show While it waits for a slow page, so does the agent.
 * @param {AbortSignal} signal Ends the conversation, and every process that it started.
 */
export async function openConversation(agent, show, signal) {
  /** @type {Map<string, (allowed: boolean) => void>} */
  const requests = new Map();

  const session = await openAgent({
    agent,
    signal,
    access: 'edit', // Reading, and edits in this folder, need no permission.
    tools: { local_time: localTime },
    onBackgroundTurn: ({ finalMessage, failure }) =>
      show({ type: 'background', text: failure?.message ?? finalMessage ?? '' }),
    async onPermission({ toolName, input, signal: withdrawn }) {
      withdrawn.throwIfAborted();
      const id = randomUUID();
      const allowed = await new Promise((answer) => {
        requests.set(id, answer);
        withdrawn.addEventListener('abort', () => answer(false));
        void show({ type: 'request', id, toolName, input });
      });
      requests.delete(id);
      void show({ type: 'request_over', id });
      return allowed ? { behavior: 'allow' } : { behavior: 'deny', message: 'The user said no.' };
    },
  });

  return {
    exited: session.exited,
    stop: () => session.interrupt(),
    /** @param {string} id @param {boolean} allowed */
    answer: (id, allowed) => requests.get(id)?.(allowed),
    /** Steers the running turn. With none, or an agent that cannot steer, it queues a turn. @param {string} text */
    async say(text) {
      try {
        await session.steer(text);
        await show({ type: 'steering', text });
      } catch (error) {
        if (!(error instanceof HostrunError && ['NO_TURN', 'UNSUPPORTED'].includes(error.code))) throw error;
        void takeTurn(text);
      }
    },
  };

  /** @param {string} text */
  async function takeTurn(text) {
    void show({ type: 'prompt', text });
    try {
      for await (const event of session.stream(text, { events: EVENTS })) await show(event);
    } catch (error) {
      await show({ type: 'warning', message: String(error) });
    }
  }
}

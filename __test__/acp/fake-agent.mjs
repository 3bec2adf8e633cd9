// An agent that does what a test tells it to: the variable HANDLERS is the source of an object with a function for each method.
// It writes all that it is sent to the file `heard`.
import { once } from 'node:events';
import { appendFileSync } from 'node:fs';
import { createInterface } from 'node:readline';

setTimeout(() => process.exit(1), 240_000).unref();

const waiting = new Map();
const state = { lastId: 0 };
const send = async (message) =>
  process.stdout.write(`${JSON.stringify({ jsonrpc: '2.0', ...message })}\n`) || once(process.stdout, 'drain');
const tell = (update) => send({ method: 'session/update', params: { sessionId: 'session-1', update } });

const tools = {
  state,
  send,
  tell,
  say: (text) => tell({ sessionUpdate: 'agent_message_chunk', content: { type: 'text', text } }),
  ask: (method, params) =>
    new Promise((resolve) => {
      waiting.set(state.lastId, resolve);
      void send({ id: state.lastId++, method, params });
    }),
  /** Gives the id of the option that was chosen, or `cancelled`. */
  async permit(toolCall, kinds = ['allow_always', 'allow_once', 'reject_once']) {
    const options = kinds.map((kind) => ({ optionId: kind, kind }));
    const { result } = await tools.ask('session/request_permission', { sessionId: 'session-1', toolCall, options });
    return result?.outcome.optionId ?? result?.outcome.outcome;
  },
  never: () => new Promise(() => setTimeout(() => {}, 240_000)),
};

const handlers = {
  initialize: () => ({ protocolVersion: 1, agentCapabilities: { mcpCapabilities: { http: true } } }),
  'session/new': ({ params }) => ((state.servers = params.mcpServers), { sessionId: 'session-1' }),
  ...(await import(`data:text/javascript,export default ${encodeURIComponent(process.env.HANDLERS)}`)).default,
};

createInterface(process.stdin).on('line', async (line) => {
  appendFileSync('heard', `${line}\n`);
  const { id, method, params, ...answer } = JSON.parse(line);
  if (method === undefined) return waiting.get(id)?.(answer);
  const result = await handlers[method]?.({ ...tools, id, params });
  if (id !== undefined) await send({ id, result: result ?? { stopReason: 'end_turn' } });
});

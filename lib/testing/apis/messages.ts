// Anthropic's Messages API.
import { halves, type Headers, type Reply } from '../reply.js';
import { listIn, type Request } from '../script.js';
import type { Api } from '../server.js';

interface ToolUse {
  name: string;
  input?: unknown;
  id?: string;
}

interface HttpError {
  status: number;
  type?: string;
  message?: string;
  headers?: Headers;
}

/** One response. Its blocks are sent in this order. */
export interface Message {
  thinking?: string;
  text?: string;
  tool_use?: ToolUse | ToolUse[];
  /** Sent in place of a message. */
  error?: HttpError;
  /** Never answers, or goes silent inside the first block. */
  stall?: 'headers' | 'body';
  /** The type of an error event, sent inside the first block. */
  streamError?: string;
  /** By default 100 tokens in and 10 out. */
  usage?: Record<string, unknown>;
  stop_reason?: string;
  headers?: Headers;
}

/** A block when it is whole, its form at the start of a stream, and the deltas that lead from one to the other. */
interface Block {
  whole: object;
  empty: object;
  deltas: object[];
}

const ERROR_TYPES: Record<number, string> = {
  400: 'invalid_request_error',
  401: 'authentication_error',
  403: 'permission_error',
  404: 'not_found_error',
  429: 'rate_limit_error',
  529: 'overloaded_error',
};
const USAGE = { input_tokens: 100, output_tokens: 10, cache_creation_input_tokens: 0, cache_read_input_tokens: 0 };
const SIGNATURE = 'bW9jaw==';

export const messages: Api<Message> = {
  prefix: '',
  asksModel: ({ path }) => path === '/v1/messages',
  subject: (request) =>
    listIn<{ role: string; content: unknown }>(request, 'messages').find(({ role }) => role === 'user')?.content,
  toolNames: (request) => listIn<{ name: string }>(request, 'tools').map(({ name }) => name),
  error: (status, message) => ({ error: { status, message } }),
  send,
  sendOther({ path }, reply) {
    if (path === '/v1/messages/count_tokens') reply.json(200, { input_tokens: 100 });
    else sendError({ status: 404 }, reply);
  },
};

function send(response: Message, { body }: Request, reply: Reply): void {
  const { error, stall, streamError, headers } = response;
  if (stall === 'headers') return;
  if (error) return sendError(error, reply);

  const calls = [response.tool_use ?? []].flat();
  const blocks = blocksOf(response, calls, reply);
  const usage = { ...USAGE, ...response.usage };
  const stop = { stop_reason: response.stop_reason ?? (calls.length ? 'tool_use' : 'end_turn'), stop_sequence: null };
  const head = { id: reply.newId('msg'), type: 'message', role: 'assistant', model: body?.model, ...stop };
  if (!body?.stream) {
    if (stall) return;
    if (streamError) return sendError({ status: 500, type: streamError }, reply);
    return reply.json(200, { ...head, content: blocks.map(({ whole }) => whole), usage }, headers);
  }

  reply.startStream(headers);
  reply.event('message_start', {
    message: { ...head, content: [], stop_reason: null, usage: { ...usage, output_tokens: 1 } },
  });
  for (const [index, { empty, deltas }] of blocks.entries()) {
    reply.event('content_block_start', { index, content_block: empty });
    for (const delta of deltas) reply.event('content_block_delta', { index, delta });
    if (stall || streamError) break;
    reply.event('content_block_stop', { index });
  }
  if (stall) return;
  if (streamError) {
    reply.event('error', { error: { type: streamError, message: `mock ${streamError}` } });
  } else {
    reply.event('message_delta', { delta: stop, usage: { output_tokens: usage.output_tokens } });
    reply.event('message_stop');
  }
  reply.end();
}

function blocksOf({ thinking, text }: Message, calls: ToolUse[], reply: Reply): Block[] {
  const deltas = (type: string, field: string, value: string): object[] =>
    halves(value).map((part) => ({ type, [field]: part }));
  const blocks: Block[] = [];
  if (thinking !== undefined) {
    blocks.push({
      whole: { type: 'thinking', thinking, signature: SIGNATURE },
      empty: { type: 'thinking', thinking: '', signature: '' },
      deltas: [...deltas('thinking_delta', 'thinking', thinking), { type: 'signature_delta', signature: SIGNATURE }],
    });
  }
  if (text !== undefined) {
    const empty = { type: 'text', text: '' };
    blocks.push({ whole: { ...empty, text }, empty, deltas: deltas('text_delta', 'text', text) });
  }
  for (const { id = reply.newId('toolu'), name, input = {} } of calls) {
    const empty = { type: 'tool_use', id, name, input: {} };
    const parts = deltas('input_json_delta', 'partial_json', JSON.stringify(input));
    blocks.push({ whole: { ...empty, input }, empty, deltas: parts });
  }
  return blocks;
}

function sendError(error: HttpError, reply: Reply): void {
  const { status, type = ERROR_TYPES[status] ?? 'api_error', message = `mock ${type}`, headers } = error;
  reply.json(status, { type: 'error', error: { type, message } }, headers);
}

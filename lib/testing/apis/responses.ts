// OpenAI's Responses API. A response is one part, or a list of parts that are sent in order.
import type { Headers, Reply } from '../reply.js';
import { listIn } from '../script.js';
import type { Api } from '../server.js';

/** An output item. `id` and `call_id` are filled in where they are missing. */
interface Item {
  type: string;
  content?: { type: string; text: string }[];
  summary?: { type: string; text: string }[];
  [field: string]: unknown;
}

type Part =
  | { kind: 'item'; value: Item; unfinished?: boolean }
  | { kind: 'usage'; value: object | undefined }
  | { kind: 'http'; status: number; error: object; headers: Headers }
  | { kind: 'fail'; error: object }
  | { kind: 'disconnect' }
  | { kind: 'stall'; ms: number };

export type Parts = Part | Part[];

export const item = (value: Item): Part & { kind: 'item' } => ({ kind: 'item', value });
export const text = (value: string, extra: object = {}): Part & { kind: 'item' } =>
  item({ type: 'message', role: 'assistant', content: [{ type: 'output_text', text: value }], ...extra });
/** A message whose delta is sent, but not its end. */
export const unfinished = (value: string): Part => ({ ...text(value), unfinished: true });
export const reasoning = (summary: string): Part =>
  item({ type: 'reasoning', summary: [{ type: 'summary_text', text: summary }] });
export const call = (name: string, input: unknown, namespace?: string): Part =>
  item({ type: 'function_call', name, namespace, arguments: JSON.stringify(input) });
export const shell = (cmd: string, options: object = {}): Part => call('exec_command', { cmd, ...options });
export const applyPatch = (patch: string): Part =>
  item({ type: 'custom_tool_call', name: 'apply_patch', input: patch });
/** JavaScript for the `exec` tool of code-mode models. */
export const code = (source: string): Part => item({ type: 'custom_tool_call', name: 'exec', input: source });
/** Sent in place of a stream. */
export const httpError = (status: number, error: object = {}, headers: Headers = {}): Part => ({
  kind: 'http',
  status,
  error,
  headers,
});
/** Ends the stream with `response.failed`. */
export const fail = (code: string, message: string): Part => ({ kind: 'fail', error: { code, message } });
/** Ends the stream without `response.completed`. */
export const disconnect = (): Part => ({ kind: 'disconnect' });
/** Goes silent for `ms`, or until the client hangs up. */
export const stall = (ms = 2 ** 31 - 1): Part => ({ kind: 'stall', ms });

/** By default a response has 100 tokens in and 10 out. `usage(null)` leaves them out. */
export function usage(input: number | null, output = 10, cached = 0, reasoned = 0): Part & { kind: 'usage' } {
  if (input === null) return { kind: 'usage', value: undefined };
  const value = {
    input_tokens: input,
    input_tokens_details: { cached_tokens: cached },
    output_tokens: output,
    output_tokens_details: { reasoning_tokens: reasoned },
    total_tokens: input + output,
  };
  return { kind: 'usage', value };
}

export const responses: Api<Parts> = {
  prefix: '/v1',
  asksModel: ({ method, url }) => method === 'POST' && url.endsWith('/responses'),
  subject: (request) => listIn(request, 'input').at(-1),
  toolNames: (request) => listIn<{ name?: string }>(request, 'tools').map(({ name }) => name),
  error: (status, message) => httpError(status, { message }),
  send: (response, _, reply) => send([response].flat(), reply),
  // 426 makes Codex's own provider drop from WebSocket to HTTP without retrying.
  sendOther: ({ headers }, reply) => reply.json(headers.upgrade ? 426 : 404, undefined),
};

async function send(parts: Part[], reply: Reply): Promise<void> {
  const refusal = parts.find((part) => part.kind === 'http');
  if (refusal) {
    const { status, error, headers } = refusal;
    return reply.json(status, { error: { message: `mock ${status}`, ...error } }, headers);
  }

  const id = reply.newId('resp');
  let tokens = usage(100).value;
  reply.startStream();
  reply.event('response.created', { response: { id } });
  for (const part of parts) {
    if (part.kind === 'item') sendItem(part, reply);
    if (part.kind === 'usage') tokens = part.value;
    if (part.kind === 'stall' && !(await reply.wait(part.ms))) return reply.end();
    if (part.kind === 'fail') reply.event('response.failed', { response: { id, error: part.error } });
    if (part.kind === 'fail' || part.kind === 'disconnect') return reply.end();
  }
  reply.event('response.completed', { response: { id, usage: tokens } });
  reply.end();
}

function sendItem(part: Part & { kind: 'item' }, reply: Reply): void {
  const value: Item = { id: reply.newId('mock'), ...part.value };
  if (value.type === 'function_call' || value.type === 'custom_tool_call') value.call_id ??= reply.newId('call');
  if (value.type === 'message') {
    reply.event('response.output_item.added', { item: { ...value, content: [] } });
    reply.event('response.output_text.delta', { item_id: value.id, delta: value.content?.[0]?.text });
  }
  if (value.type === 'reasoning') {
    reply.event('response.output_item.added', { item: { ...value, summary: [] } });
    for (const [summary_index, { text: delta }] of (value.summary ?? []).entries()) {
      reply.event('response.reasoning_summary_text.delta', { item_id: value.id, summary_index, delta });
    }
  }
  if (!part.unfinished) reply.event('response.output_item.done', { item: value });
}

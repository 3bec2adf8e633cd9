// OpenAI's Chat Completions API.
import { halves, type Reply } from '../reply.js';
import { listIn, type Request } from '../script.js';
import type { Api } from '../server.js';
import { type Answer, callsOf, sending, tokensOf } from './answer.js';

const ERROR_TYPES: Record<number, string> = {
  400: 'invalid_request_error',
  401: 'authentication_error',
  403: 'permission_error',
  404: 'not_found_error',
  429: 'rate_limit_error',
};

export const chat: Api<Answer> = {
  prefix: '/v1',
  asksModel: ({ path }) => path.endsWith('/chat/completions'),
  subject: (request) => listIn(request, 'messages').at(-1),
  toolNames: (request) => listIn<{ function?: { name: string } }>(request, 'tools').map((tool) => tool.function?.name),
  sendOther: (request, reply) => chat.send({ error: { status: 404 } }, request, reply),
  ...sending({
    errorFields: (status) => ({ type: ERROR_TYPES[status] ?? 'server_error', param: null, code: null }),
    streams: ({ body }) => Boolean(body?.stream),
    whole,
    chunks,
    trailer: 'data: [DONE]\n\n',
  }),
};

function whole(answer: Answer, request: Request, reply: Reply): object {
  const { head, calls, finish_reason, usage } = completion(answer, request, reply);
  const tool_calls = calls.length > 0 ? calls : undefined;
  const message = { role: 'assistant', content: answer.text ?? null, reasoning_content: answer.thinking, tool_calls };
  return { ...head, object: 'chat.completion', choices: [{ index: 0, message, finish_reason }], usage };
}

function chunks(answer: Answer, request: Request, reply: Reply): { first: object; rest: object[] } {
  const { head, calls, finish_reason, usage } = completion(answer, request, reply);
  const [opening, ...deltas] = [
    ...halves(answer.thinking).map((reasoning_content) => ({ reasoning_content })),
    ...halves(answer.text).map((content) => ({ content })),
    ...calls.flatMap((call, index) => [
      { tool_calls: [{ index, ...call, function: { name: call.function.name, arguments: '' } }] },
      ...halves(call.function.arguments).map((part) => ({ tool_calls: [{ index, function: { arguments: part } }] })),
    ]),
  ];
  const base = { ...head, object: 'chat.completion.chunk' };
  const chunk = (delta: object, reason: string | null = null): object => ({
    ...base,
    choices: [{ index: 0, delta, finish_reason: reason }],
  });
  const rest = [...deltas.map((delta) => chunk(delta)), chunk({}, finish_reason)];
  if (usage) rest.push({ ...base, choices: [], usage });
  return { first: chunk({ role: 'assistant', ...opening }), rest };
}

function completion(answer: Answer, { body }: Request, reply: Reply) {
  const calls = callsOf(answer).map(({ id = reply.newId('call'), name, args = {} }) => ({
    id,
    type: 'function',
    function: { name, arguments: JSON.stringify(args) },
  }));
  const tokens = tokensOf(answer);
  return {
    head: { id: reply.newId('chatcmpl'), created: Math.floor(Date.now() / 1000), model: body?.model },
    calls,
    finish_reason: answer.finish ?? (calls.length > 0 ? 'tool_calls' : 'stop'),
    usage: tokens && {
      prompt_tokens: tokens.input,
      completion_tokens: tokens.output,
      total_tokens: tokens.input + tokens.output,
      prompt_tokens_details: { cached_tokens: tokens.cached },
      completion_tokens_details: { reasoning_tokens: tokens.reasoning },
    },
  };
}

// Gemini's generateContent API.
import { halves } from '../reply.js';
import { listIn, type Request } from '../script.js';
import type { Api } from '../server.js';
import { type Answer, callsOf, sending, tokensOf } from './answer.js';

const STATUS_NAMES: Record<number, string> = {
  400: 'INVALID_ARGUMENT',
  401: 'UNAUTHENTICATED',
  403: 'PERMISSION_DENIED',
  404: 'NOT_FOUND',
  429: 'RESOURCE_EXHAUSTED',
  503: 'UNAVAILABLE',
};

export const generateContent: Api<Answer> = {
  prefix: '',
  asksModel: ({ path }) => /:(generate|streamGenerate)Content$/.test(path),
  subject: (request) => listIn(request, 'contents').at(-1),
  toolNames: (request) =>
    listIn<{ functionDeclarations?: { name: string }[] }>(request, 'tools').flatMap(({ functionDeclarations = [] }) =>
      functionDeclarations.map(({ name }) => name),
    ),
  sendOther: (request, reply) =>
    request.path.endsWith(':countTokens')
      ? reply.json(200, { totalTokens: 100 })
      : generateContent.send({ error: { status: 404 } }, request, reply),
  ...sending({
    errorFields: (code) => ({ code, status: STATUS_NAMES[code] ?? 'INTERNAL' }),
    streams: ({ path }) => path.endsWith(':streamGenerateContent'),
    whole: (answer, request) => chunk(partsOf(answer), request, answer),
    chunks(answer, request) {
      const parts = partsOf(answer);
      const finishes = (index: number): boolean => index === parts.length - 1 && !answer.stall && !answer.disconnect;
      const [first = {}, ...rest] = parts.map((part, at) => chunk([part], request, finishes(at) ? answer : undefined));
      return { first, rest };
    },
    trailer: '',
  }),
};

function partsOf(answer: Answer): object[] {
  const parts = [
    ...(answer.thinking === undefined ? [] : [{ text: answer.thinking, thought: true }]),
    ...halves(answer.text).map((text) => ({ text })),
    ...callsOf(answer).map(({ name, args = {} }) => ({ functionCall: { name, args }, thoughtSignature: 'bW9jaw==' })),
  ];
  return parts.length > 0 ? parts : [{ text: '' }];
}

/** Only the last chunk, which is given the `finished` answer, has a finish reason and usage. */
function chunk(parts: object[], { path }: Request, finished: Answer | undefined): object {
  const tokens = finished && tokensOf(finished);
  const finishReason = finished && (finished.finish ?? 'STOP');
  return {
    candidates: [{ index: 0, content: { role: 'model', parts }, finishReason }],
    modelVersion: /\/models\/([^:]+):/.exec(path)?.[1],
    usageMetadata: tokens && {
      promptTokenCount: tokens.input,
      candidatesTokenCount: tokens.output,
      cachedContentTokenCount: tokens.cached,
      thoughtsTokenCount: tokens.reasoning,
      totalTokenCount: tokens.input + tokens.output + tokens.reasoning,
    },
  };
}

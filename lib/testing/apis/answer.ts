// The response that the scripts of Chat Completions and of Gemini's API are both made of.
import type { Headers, Reply } from '../reply.js';
import type { Request } from '../script.js';
import type { Api } from '../server.js';

interface Call {
  name: string;
  args?: unknown;
  id?: string;
}

interface HttpError {
  status: number;
  message?: string;
  headers?: Headers;
  /** Any other field goes into the API's error object. */
  [field: string]: unknown;
}

export interface Answer {
  thinking?: string;
  text?: string;
  call?: Call | Call[];
  /** Sent in place of an answer. */
  error?: HttpError;
  /** Never answers, or goes silent after the first chunk. */
  stall?: 'headers' | 'body';
  /** Ends the stream after the first chunk, with no finish reason. */
  disconnect?: boolean;
  delayMs?: number;
  /** By default 100 in and 10 out, and `null` leaves it out. The counts overlap as those of the real API do. */
  usage?: { input?: number; output?: number; cached?: number; reasoning?: number } | null;
  /** The finish reason. */
  finish?: string;
}

interface Format {
  /** What the API's error object has besides its message. */
  errorFields(status: number): object;
  streams(request: Request): boolean;
  whole(answer: Answer, request: Request, reply: Reply): object;
  chunks(answer: Answer, request: Request, reply: Reply): { first: object; rest: object[] };
  /** What follows the last chunk. */
  trailer: string;
}

export function sending(format: Format): Pick<Api<Answer>, 'error' | 'send'> {
  async function send(answer: Answer, request: Request, reply: Reply): Promise<void> {
    const { error, stall, disconnect, delayMs } = answer;
    if ((delayMs && !(await reply.wait(delayMs))) || stall === 'headers') return;
    if (error) {
      const { status, headers, ...fields } = error;
      const body = { message: `mock ${status}`, ...format.errorFields(status), ...fields };
      return reply.json(status, { error: body }, headers);
    }
    if (!format.streams(request)) {
      if (disconnect) reply.cut();
      else if (!stall) reply.json(200, format.whole(answer, request, reply));
      return;
    }
    const { first, rest } = format.chunks(answer, request, reply);
    reply.startStream();
    reply.data(first);
    if (stall) return;
    if (disconnect) return reply.end();
    for (const chunk of rest) reply.data(chunk);
    reply.end(format.trailer);
  }
  return { send, error: (status, message) => ({ error: { status, message } }) };
}

export const callsOf = ({ call = [] }: Answer): Call[] => [call].flat();

export const tokensOf = ({ usage }: Answer): Required<NonNullable<Answer['usage']>> | undefined =>
  usage === null ? undefined : { input: 100, output: 10, cached: 0, reasoning: 0, ...usage };

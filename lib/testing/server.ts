// The loopback server behind every scripted API.
import { once } from 'node:events';
import { createServer, type IncomingMessage } from 'node:http';
import type { AddressInfo } from 'node:net';

import { Reply } from './reply.js';
import { follow, type Request, type Script } from './script.js';

const MAX_REQUEST_BYTES = 256 * 1024 * 1024;

/** One wire format. `Response` is what its scripts are made of. */
export interface Api<Response> {
  /** What clients expect at the end of the base URL. */
  prefix: string;
  asksModel(request: Request): boolean;
  /** The part of a request that an entry's `when` searches. */
  subject(request: Request): unknown;
  /** The names of the tools that the model is offered. */
  toolNames(request: Request): unknown[];
  error(status: number, message: string): Response;
  send(response: Response, request: Request, reply: Reply): void | Promise<void>;
  /** Answers a request that does not ask the model. */
  sendOther(request: Request, reply: Reply): void | Promise<void>;
}

export interface Server {
  url: string;
  baseUrl: string;
  /** All that arrived. */
  requests: Request[];
  /** Those that the script was asked to answer. */
  modelRequests: Request[];
  close(): Promise<void>;
}

/** `aside` gives the response to a request that the CLI makes for itself, which then takes nothing from the script. */
export async function serve<Response extends object>(
  api: Api<Response>,
  script: Script<Response>,
  aside?: (request: Request) => Response | undefined,
): Promise<Server> {
  const next = follow(script, api.subject);
  const requests: Request[] = [];
  const modelRequests: Request[] = [];
  let ids = 0;

  async function choose(request: Request): Promise<Response> {
    modelRequests.push(request);
    // No CLI waits to retry a 400, so the turn fails at once.
    return (await next(request)) ?? api.error(400, 'the script ran out: it has no step for this request');
  }

  async function answer(message: IncomingMessage, reply: Reply): Promise<void> {
    const { method = '', url = '', headers } = message;
    const request: Request = { method, url, path: url.replace(/\?.*/, ''), headers, body: null };
    try {
      request.body = await readBody(message);
      requests.push(request);
      if (!api.asksModel(request)) await api.sendOther(request, reply);
      else await api.send(aside?.(request) ?? (await choose(request)), request, reply);
    } catch (error) {
      await api.send(api.error(400, `the scripted model failed: ${String(error)}`), request, reply);
    }
  }

  const server = createServer((message, response) => {
    const reply = new Reply(response, (prefix) => `${prefix}_${port}${++ids}`);
    answer(message, reply).catch(() => reply.cut());
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const { port } = server.address() as AddressInfo;
  const url = `http://127.0.0.1:${port}`;

  const close = (): Promise<void> =>
    new Promise((resolve) => {
      server.close(() => resolve());
      server.closeAllConnections();
    });
  return { url, baseUrl: url + api.prefix, requests, modelRequests, close };
}

async function readBody(message: IncomingMessage): Promise<Request['body']> {
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of message as AsyncIterable<Buffer>) {
    size += chunk.length;
    if (size <= MAX_REQUEST_BYTES) chunks.push(chunk);
  }
  if (size > MAX_REQUEST_BYTES) throw new Error(`a request must be at most ${MAX_REQUEST_BYTES} bytes`);
  return size === 0 ? null : JSON.parse(Buffer.concat(chunks).toString());
}

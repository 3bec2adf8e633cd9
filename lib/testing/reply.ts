// The ways to answer one request, which all the APIs share.
import type { ServerResponse } from 'node:http';
import { setTimeout as sleep } from 'node:timers/promises';

export type Headers = Record<string, string>;

export class Reply {
  readonly #response: ServerResponse;
  readonly #hangUp = new AbortController();

  /** Differs from the ids of other servers too, since a conversation may be resumed against another. */
  readonly newId: (prefix: string) => string;

  constructor(response: ServerResponse, newId: (prefix: string) => string) {
    this.#response = response;
    this.newId = newId;
    response.on('close', () => this.#hangUp.abort());
  }

  json(status: number, body: unknown, headers?: Headers): void {
    this.#response.writeHead(status, { 'content-type': 'application/json', ...headers }).end(JSON.stringify(body));
  }

  startStream(headers?: Headers): void {
    this.#response.writeHead(200, { 'content-type': 'text/event-stream', ...headers });
  }

  data(value: object): void {
    this.#response.write(`data: ${JSON.stringify(value)}\n\n`);
  }

  event(type: string, fields?: object): void {
    this.#response.write(`event: ${type}\ndata: ${JSON.stringify({ type, ...fields })}\n\n`);
  }

  end(last = ''): void {
    this.#response.end(last);
  }

  cut(): void {
    this.#response.destroy();
  }

  /** False, at once, if the client hangs up. */
  wait(ms: number): Promise<boolean> {
    return sleep(ms, true, { signal: this.#hangUp.signal }).catch(() => false);
  }
}

/** Text is streamed in two parts, so that a client has to join them. */
export function halves(text = ''): string[] {
  const points = [...text];
  const middle = Math.ceil(points.length / 2);
  return [points.slice(0, middle).join(''), points.slice(middle).join('')].filter(Boolean);
}

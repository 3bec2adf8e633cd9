// Which entry of a script answers a request.
import type { IncomingHttpHeaders } from 'node:http';

export interface Request {
  method: string;
  url: string;
  path: string;
  headers: IncomingHttpHeaders;
  /** `null` if there was none. */
  body: Record<string, unknown> | null;
}

/** Without a response, the script has run out. */
type Responder<Response> = (request: Request) => Response | undefined | Promise<Response | undefined>;

interface Conditions {
  /** Text that the API's `subject` must contain, or a test of the request. */
  when?: string | ((request: Request) => boolean);
  /** How many requests the entry answers. Default: 1. */
  repeat?: number;
}

/** A request takes the first entry that is not used up and accepts it. A lone function answers them all. */
export type Script<Response> = readonly ((Response | Responder<Response>) & Conditions)[] | Responder<Response>;

export function follow<Response extends object>(
  script: Script<Response>,
  subject: (request: Request) => unknown,
): Responder<Response> {
  if (typeof script === 'function') return script;
  const uses: number[] = [];
  return (request) => {
    const accepts = ({ when }: Conditions): boolean =>
      typeof when === 'string' ? JSON.stringify(subject(request) ?? '').includes(when) : (when?.(request) ?? true);
    const index = script.findIndex((entry, at) => (uses[at] ?? 0) < (entry.repeat ?? 1) && accepts(entry));
    const entry = script[index];
    if (entry === undefined) return undefined;
    uses[index] = (uses[index] ?? 0) + 1;
    return typeof entry === 'function' ? (entry as Responder<Response>)(request) : entry;
  };
}

/** A list in the request's body, such as its messages or its tools. */
export function listIn<Item>({ body }: Request, name: string): Item[] {
  const value = body?.[name];
  return Array.isArray(value) ? value : [];
}

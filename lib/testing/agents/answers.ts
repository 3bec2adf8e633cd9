import type { Answer } from '../apis/answer.js';
import type { Headers } from '../reply.js';
import type { Responses } from '../setup.js';

export const call = (name: string, args: unknown): Answer => ({ call: { name, args } });

/** For a CLI whose retries cannot be turned off. */
export const RETRY_AT_ONCE: Headers = { 'retry-after': '0', 'retry-after-ms': '1' };

/** The responses that do not depend on the names of a CLI's tools. */
export function answers(errorHeaders: Headers = {}): Omit<Responses<Answer>, 'shell' | 'write'> {
  return {
    say: (text) => ({ text }),
    call,
    httpError: (status) => ({ error: { status, headers: errorHeaders } }),
    stall: () => ({ stall: 'headers' }),
  };
}

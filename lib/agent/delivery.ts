// Makes events of the flat list in which they cross from the addon. `src/binding/agent/event.rs` writes it.
import { HostrunError } from '../error.js';
import type { ProgressEvent } from '../native.js';

class FlatList {
  readonly #values: unknown[];
  #taken = 0;

  constructor(json: string) {
    this.#values = JSON.parse(json);
  }

  get ended(): boolean {
    return this.#taken >= this.#values.length;
  }

  take<Value>(): Value {
    return this.#values[this.#taken++] as Value;
  }
}

/** Hands over each batch, with the ticket of its feed. */
export function readBatches(json: string, onBatch: (ticket: number, events: ProgressEvent[]) => void): void {
  const list = new FlatList(json);
  while (!list.ended) {
    const ticket = list.take<number>();
    const length = list.take<number>();
    // No batch is empty, and most have one event. An empty array would grow by many places at once.
    const events = [readEvent(list)];
    while (events.length < length) events.push(readEvent(list));
    onBatch(ticket, events);
  }
}

function readEvent(list: FlatList): ProgressEvent {
  switch (list.take<number>()) {
    case 0:
      return { type: 'started', sessionId: list.take(), model: list.take(), cliVersion: list.take() };
    case 1:
      return { type: 'text', text: list.take(), parentId: list.take() };
    case 2:
      return { type: 'reasoning', text: list.take(), parentId: list.take() };
    case 3:
      return { type: 'tool_call', id: list.take(), name: list.take(), input: list.take(), parentId: list.take() };
    case 4:
      return { type: 'tool_result', id: list.take(), status: list.take(), output: list.take() };
    case 5:
      return { type: 'retry', message: list.take() };
    case 6:
      return { type: 'warning', message: list.take() };
    case 7:
      return { type: 'unknown', raw: list.take() };
    default:
      throw new HostrunError('INTERNAL', 'internal error: the addon sent an event of no known kind');
  }
}

// Holds a permission request back until a stream has given out the `tool_call` event that it is about.
import type { AgentEvent } from './results.js';

/** A loop that takes no event for this long may itself be waiting for the request. */
const PATIENCE_MS = 2000;

export class CallOrder {
  readonly #shown = new Set<string>();
  readonly #waiting = new Map<() => void, string>();
  #streams = 0;
  #patience: NodeJS.Timeout | undefined;

  streamOpened(): void {
    this.#streams++;
  }

  streamEnded(): void {
    this.#streams--;
    this.#shown.clear();
    this.#release(() => true);
  }

  /** Call it as an event is given out. */
  show(event: AgentEvent<unknown>): void {
    this.#patience?.refresh();
    if (event.type === 'tool_result') this.#shown.delete(event.id);
    if (event.type !== 'tool_call') return;
    this.#shown.add(event.id);
    this.#release((id) => id === event.id);
  }

  async afterEventOf(id: string): Promise<void> {
    if (this.#streams > 0 && !this.#shown.has(id)) {
      this.#patience ??= setTimeout(() => this.#release(() => true), PATIENCE_MS);
      await new Promise<void>((release) => this.#waiting.set(release, id));
    }
    // The loop gets the event a few promises later.
    await new Promise(setImmediate);
  }

  #release(isDue: (id: string) => boolean): void {
    for (const [release, id] of this.#waiting) if (isDue(id) && this.#waiting.delete(release)) release();
    if (this.#waiting.size > 0) return;
    clearTimeout(this.#patience);
    this.#patience = undefined;
  }
}

import { endsWithin } from '../deadline.js';

/** How many keys of delivered messages and answers a worker remembers. */
const MAX_KEYS = 100_000;

/** One line for a worker. */
export interface Delivery {
  /** Lines with the same key are written once. */
  key: string | undefined;
  /** Called in the line's turn, before the key is looked at. It throws to refuse. */
  check?(): void;
  write(): Promise<void>;
}

/**
 * Writes lines in order, each whole and at most once.
 *
 * A write that times out may be half done, and abandoning it would garble the next line. So it goes on, later lines
 * wait behind it unwritten, and a retry under its key waits for it and writes nothing.
 */
export class InputQueue {
  readonly #timeoutMs: number;
  readonly #delivered = new Set<string>();
  #lastTurn: Promise<unknown> = Promise.resolve();
  #unfinished: Promise<unknown> | undefined;

  constructor(timeoutMs: number) {
    this.#timeoutMs = timeoutMs;
  }

  /** Resolves when every line added so far is written or refused. */
  get idle(): Promise<unknown> {
    return this.#lastTurn;
  }

  add(delivery: Delivery): Promise<void> {
    const turn = this.#lastTurn.then(() => this.#deliver(delivery));
    this.#lastTurn = turn.catch(() => {});
    return turn;
  }

  async #deliver({ key, check, write }: Delivery): Promise<void> {
    const deadline = performance.now() + this.#timeoutMs;
    const inTime = async (work: Promise<unknown>) => {
      if (!(await endsWithin(Math.max(deadline - performance.now(), 0), work))) {
        throw new Error('worker stdin write timed out');
      }
    };
    const isDelivered = () => key !== undefined && this.#delivered.has(key);

    check?.();
    if (this.#unfinished && !isDelivered()) await inTime(this.#unfinished);
    if (isDelivered()) return;

    const written = write().then(() => this.#remember(key));
    this.#unfinished = written.catch(() => {}).then(() => (this.#unfinished = undefined));
    await inTime(written);
  }

  #remember(key: string | undefined): void {
    if (key === undefined) return;
    this.#delivered.add(key);
    if (this.#delivered.size > MAX_KEYS) this.#delivered.delete(this.#delivered.values().next().value as string);
  }
}

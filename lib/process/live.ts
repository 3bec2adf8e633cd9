// Calls `onOutput`, with one piece of text for each turn of the event loop.
import { setImmediate as nextTurn } from 'node:timers/promises';

import { abortable, onAbort } from '../abort.js';
import { Cancellation, NativeLiveOutput } from '../native.js';
import type { OutputOptions } from './output.js';

/** A longer delay would fire at once. */
const MAX_TIMER_MS = 2 ** 31 - 1;

type Handler = NonNullable<OutputOptions['onOutput']>;
type Work<T> = (cancellation: Cancellation | undefined, live?: NativeLiveOutput) => Promise<T>;

interface LiveOptions extends OutputOptions {
  signal?: AbortSignal | undefined;
  timeoutMs?: number | undefined;
}

/** As `abortable`, for work whose output goes to `onOutput`. It settles after the handler's last call. */
export function withLiveOutput<T>({ onOutput, signal, timeoutMs = Infinity }: LiveOptions, work: Work<T>): Promise<T> {
  if (onOutput === undefined) return abortable(signal, work);

  // Apart from the addon's errors, so that the handler's own comes back as it was thrown.
  let failure: { error: unknown } | undefined;
  const following = abortable(signal, async (cancellation = new Cancellation()) => {
    const [live, deadline] = [new NativeLiveOutput(), performance.now() + timeoutMs];
    const working = work(cancellation, live);
    const delivery = new Delivery(live, onOutput, (error) => {
      failure ??= { error };
      cancellation.cancel();
    });
    try {
      return await working;
    } finally {
      await delivery.finish(signal, deadline - performance.now());
    }
  });
  return following.finally(() => {
    if (failure) throw failure.error;
  });
}

class Delivery {
  readonly #live: NativeLiveOutput;
  readonly #onFailure: (error: unknown) => void;
  readonly #done: Promise<void>;
  #failed = false;
  #patient = true;
  /** Ends the wait for the handler's latest promise. */
  #goOn = (): void => {};

  constructor(live: NativeLiveOutput, handler: Handler, onFailure: (error: unknown) => void) {
    this.#live = live;
    this.#onFailure = onFailure;
    this.#done = this.#deliver(handler).catch((error: unknown) => this.#fail(error));
  }

  /** Once the work is over. A promise of the handler's must not hold the call past its signal or its time limit. */
  async finish(signal: AbortSignal | undefined, remainingMs: number): Promise<void> {
    const hurry = (): void => {
      this.#patient = false;
      this.#goOn();
    };
    this.#live.close();
    const timer = remainingMs <= MAX_TIMER_MS ? setTimeout(hurry, Math.max(remainingMs, 0)) : undefined;
    const stopListening = signal && onAbort(signal, hurry);
    if (signal?.aborted) hurry();
    await this.#done;
    clearTimeout(timer);
    stopListening?.();
  }

  async #deliver(handler: Handler): Promise<void> {
    for (let piece; (piece = await this.#live.next()) !== null && !this.#failed;) {
      const handled = Promise.resolve(handler(...piece)).catch((error: unknown) => this.#fail(error));
      if (this.#patient) await new Promise<void>((resolve) => void handled.then((this.#goOn = () => resolve())));
      await nextTurn();
    }
  }

  #fail(error: unknown): void {
    this.#failed = true;
    this.#live.close();
    this.#onFailure(error);
  }
}

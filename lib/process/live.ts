// Calls `onOutput`, with one piece of text for each turn of the event loop.
import { setImmediate as nextTurn } from 'node:timers/promises';

import { abortable, onAbort } from '../abort.js';
import { Cancellation, NativeLiveOutput } from '../native.js';
import type { OutputOptions } from './output.js';

/** A longer delay would fire at once. */
const MAX_TIMER_MS = 2 ** 31 - 1;
/** How long the handler has for the last of the output, once the time is up or the signal has aborted. */
const GRACE_MS = 1000;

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
    const delivery = deliver(live, onOutput).catch((error: unknown) => {
      failure = { error };
      live.close();
      cancellation.cancel();
    });
    try {
      return await working;
    } finally {
      live.close();
      await waitFor(delivery, signal, deadline - performance.now());
    }
  });
  return following.finally(() => {
    if (failure) throw failure.error;
  });
}

async function deliver(live: NativeLiveOutput, handler: Handler): Promise<void> {
  for (let piece; (piece = await live.next()) !== null;) {
    await handler(...piece);
    await nextTurn();
  }
}

/** A promise of the handler's must not hold the call far past its signal or its time limit. */
async function waitFor(delivery: Promise<void>, signal: AbortSignal | undefined, remainingMs: number): Promise<void> {
  const timers: NodeJS.Timeout[] = [];
  let stopListening: (() => void) | undefined;
  await new Promise<void>((resolve) => {
    const giveUpAfter = (ms: number): void => {
      if (ms + GRACE_MS <= MAX_TIMER_MS) timers.push(setTimeout(resolve, ms + GRACE_MS));
    };
    giveUpAfter(signal?.aborted ? 0 : Math.max(remainingMs, 0));
    stopListening = signal && onAbort(signal, () => giveUpAfter(0));
    void delivery.then(resolve);
  });
  timers.forEach(clearTimeout);
  stopListening?.();
}

// Connects an AbortSignal to native work, and lets go of the signal afterwards.
import { fromNative } from './error.js';
import { Cancellation } from './native.js';

/** One listener serves all the runs that share a signal, since Node warns of a leak at the eleventh. */
const watched = new WeakMap<AbortSignal, { listener: () => void; callbacks: Set<() => void> }>();

/** Calls `callback` when the signal aborts. Returns the function that stops listening. */
export function onAbort(signal: AbortSignal, callback: () => void): () => void {
  let watch = watched.get(signal);
  if (watch === undefined) {
    const callbacks = new Set<() => void>();
    watch = { callbacks, listener: () => callbacks.forEach((each) => each()) };
    watched.set(signal, watch);
    signal.addEventListener('abort', watch.listener);
  }
  const { callbacks, listener } = watch;
  callbacks.add(callback);
  return () => {
    if (!callbacks.delete(callback) || callbacks.size > 0) return;
    watched.delete(signal);
    signal.removeEventListener('abort', listener);
  };
}

export interface AbortLink {
  /** For the addon. There is none without a signal. */
  cancellation: Cancellation | undefined;
  /** Call it when the work has ended. */
  release: () => void;
}

const UNLINKED: AbortLink = { cancellation: undefined, release: () => {} };

/** Throws the signal's reason if it has already aborted. */
export function linkAbort(signal: AbortSignal | undefined): AbortLink {
  if (signal === undefined) return UNLINKED;
  if (signal.aborted) throw signal.reason;
  const cancellation = new Cancellation();
  return { cancellation, release: onAbort(signal, () => cancellation.cancel()) };
}

/** Runs native work that the signal can stop, and rejects with the addon's error as a `HostrunError`. */
export async function abortable<T>(
  signal: AbortSignal | undefined,
  work: (cancellation: Cancellation | undefined) => Promise<T>,
): Promise<T> {
  const { cancellation, release } = linkAbort(signal);
  try {
    return await work(cancellation);
  } catch (error) {
    throw fromNative(error);
  } finally {
    release();
  }
}

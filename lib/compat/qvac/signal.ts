import type { SignalLike } from './contract.js';

/** Gives a task one real `AbortSignal` that follows some look-alikes, and leaves no listener on them. */
export async function withSignals<T>(
  sources: readonly (SignalLike | null | undefined)[],
  task: (signal: AbortSignal) => Promise<T>,
): Promise<T> {
  const controller = new AbortController();
  const follow = (): void => {
    const reason = sources.find((source) => source?.aborted)?.reason;
    controller.abort(reason instanceof Error ? reason : new Error('command aborted'));
  };
  if (sources.some((source) => source?.aborted)) follow();
  for (const source of sources) source?.addEventListener('abort', follow);
  try {
    controller.signal.throwIfAborted();
    return await task(controller.signal);
  } finally {
    for (const source of sources) source?.removeEventListener?.('abort', follow);
  }
}

import { onAbort } from '../abort.js';

/** Runs tasks one at a time, in the order in which they were added. */
export class Queue {
  /** Resolves when the last task that was added has had its turn. */
  #last: Promise<unknown> = Promise.resolve();

  /** If the signal aborts before the task's turn, it is not run, and this rejects with the reason at once. */
  add<T>(signal: AbortSignal | undefined, task: () => Promise<T>): Promise<T> {
    const earlier = this.#last;
    const result = (signal ? untilAborted(earlier, signal) : earlier).then(() => {
      if (signal?.aborted) throw signal.reason;
      return task();
    });
    // A task that is aborted while it waits must not let the next one jump the queue.
    this.#last = result.then(ignore, () => earlier);
    return result;
  }
}

function ignore(): void {}

/** Resolves when `turn` does, or sooner if the signal aborts. */
function untilAborted(turn: Promise<unknown>, signal: AbortSignal): Promise<void> {
  return new Promise((done) => {
    const finish = (): void => {
      release();
      done();
    };
    const release = onAbort(signal, finish);
    if (signal.aborted) finish();
    else void turn.then(finish);
  });
}

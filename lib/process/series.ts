// Notices a loop that awaits one run after another, so that its runs can share a keeper.
import { Cancellation, dismissIdleKeepers, handKeepersOn } from '../native.js';

/** The shared keeper outlives the last run by a turn of the event loop. A shorter series gains too little for that. */
const LONG_SERIES = 32;

type Timers = typeof import('node:timers');

/** Some test runners remove the global `setImmediate`. */
let timers: Timers | undefined;

let running = 0;
let length = 0;
let sharing: Cancellation | undefined;

/** A series ends when two runs overlap, or when the event loop turns with none. */
export async function inSeries<T>(run: () => Promise<T>): Promise<T> {
  running++;
  try {
    if (running > 1) endSeries();
    else if (++length === LONG_SERIES) startSharing();
    return await run();
  } finally {
    if (--running === 0) (timers ??= require('node:timers') as Timers).setImmediate(endIfIdle);
  }
}

function startSharing(): void {
  sharing = new Cancellation();
  void handKeepersOn(sharing).finally(() => process.off('exit', dismissIdleKeepers));
  // A host that exited first would leave the keeper for init to reap, and a container's init may never do that.
  process.on('exit', dismissIdleKeepers);
}

function endIfIdle(): void {
  if (running === 0) endSeries();
}

function endSeries(): void {
  sharing?.cancel();
  [length, sharing] = [0, undefined];
}

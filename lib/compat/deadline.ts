/** A timer that is set for longer fires at once. */
export const MAX_TIMER_MS = 2 ** 31 - 1;

/** Whether `work` ends within `ms`. It goes on either way, and a failure in time is thrown. */
export async function endsWithin(ms: number, work: Promise<unknown>): Promise<boolean> {
  let timer: NodeJS.Timeout | undefined;
  const late = new Promise<false>((resolve) => (timer = setTimeout(resolve, ms, false)));
  try {
    return await Promise.race([work.then(() => true), late]);
  } finally {
    clearTimeout(timer);
  }
}

// The types of processes.mjs, as far as the demo uses it.
export function uniqueSleep(): { seconds: string; pids(): number[] };

// One start of the CLI. It runs to its end and cleans up whether or not its events are read.
import { onAbort } from '../../abort.js';
import { endsWithin, MAX_TIMER_MS } from '../deadline.js';
import { type CliPlan, startCli } from './cli.js';
import { type Exchange, exchange } from './exchange.js';
import { discardSandbox, recordChildPidInSandbox, verifyCredentialNotRewritten } from './sandbox.js';
import type { ClaudeRunEvent, ClaudeRunInput, OfficialClaudeCodeCliRunnerOptions } from './types.js';

type Hooks = Pick<OfficialClaudeCodeCliRunnerOptions, 'killProcessTreeFn' | 'reapProcessTreeFn'>;

export interface Attempt extends CliPlan, Hooks, Pick<Exchange, 'batches' | 'maxFrameBytes' | 'maxTotalBytes'> {
  input: ClaudeRunInput;
  timeoutMs: number;
  /** Aborts when the consumer leaves. */
  left: AbortSignal;
}

const REAP_GRACE_MS = 50;

/** How long one of the caller's tree functions may take. */
const HOOK_LIMIT_MS = 10_000;

export async function* attempt(plan: Attempt): AsyncGenerator<ClaudeRunEvent> {
  const { input, left, timeoutMs } = plan;
  const cut = new AbortController();
  const abort = (): void => cut.abort();
  const deadline = timeoutMs > 0 ? setTimeout(abort, Math.min(timeoutMs, MAX_TIMER_MS)) : undefined;
  const stopListening = onAbort(input.signal, abort);
  left.addEventListener('abort', abort);

  // The total limit on the CLI's output bounds this too.
  const unread: ClaudeRunEvent[] = [];
  let wake: (() => void) | undefined;
  let over = false;
  function emit(event: ClaudeRunEvent): void {
    unread.push(event);
    wake?.();
  }
  const result = supervise(plan, cut.signal, emit);
  const settled = Promise.allSettled([result]).then(() => {
    clearTimeout(deadline);
    stopListening();
    over = true;
    wake?.();
  });

  const isCut = (): boolean => cut.signal.aborted || input.signal.aborted;
  const isDrained = (): boolean => over && unread.length === 0;
  try {
    while (!isDrained() && !isCut()) {
      if (unread.length === 0) await new Promise<void>((resolve) => (wake = resolve));
      for (const event of unread.splice(0)) if (!isCut()) yield event;
    }
    const answer = await result;
    if (!left.aborted) yield answer && !isCut() ? answer : { type: 'error' };
  } finally {
    await settled;
  }
}

/** Gives the result, if there is one that can be trusted. Rejects only if the start throws. */
async function supervise(
  plan: Attempt,
  signal: AbortSignal,
  emit: Exchange['emit'],
): Promise<ClaudeRunEvent | undefined> {
  let removed: boolean;
  let result: ClaudeRunEvent | undefined;
  try {
    result = await runCli(plan, signal, emit);
    if (!verifyCredentialNotRewritten(plan.sandbox, plan.input.access)) result = undefined;
  } finally {
    removed = await succeeds(() => discardSandbox(plan.sandbox));
  }
  return removed ? result : undefined;
}

async function runCli(plan: Attempt, signal: AbortSignal, emit: Exchange['emit']): Promise<ClaudeRunEvent | undefined> {
  const { child, end } = startCli(plan);
  const { pid } = child;
  // A failed start is also reported as an event, which throws if nothing listens.
  child.on('error', () => {});
  if (!pid) return undefined;
  recordChildPidInSandbox(plan.sandbox, pid);

  const ending = await exchange(child, { ...plan, signal, emit }).catch(() => ({ how: 'refused' }) as const);
  const kill = (): Promise<boolean> => hook(() => plan.killProcessTreeFn?.(pid, 'SIGKILL'));
  const reap = (name: NodeJS.Signals): Promise<boolean> =>
    hook(() => plan.reapProcessTreeFn?.(pid, name, REAP_GRACE_MS));

  if (ending.how === 'closed') {
    const steps = [await reap('SIGTERM'), await kill(), await reap('SIGKILL'), await end()];
    return steps.includes(false) ? undefined : ending.result;
  }
  if (ending.how === 'aborted') await kill();
  // Before `child.kill`: a tree is found through its root, which must still be alive.
  await end();
  await succeeds(() => child.kill('SIGKILL'));
  await kill();
  await reap('SIGKILL');
  return undefined;
}

/** Calls a function of the caller's, which may throw or hang. */
function hook(call: () => unknown): Promise<boolean> {
  return endsWithin(HOOK_LIMIT_MS, Promise.resolve().then(call)).catch(() => false);
}

async function succeeds(call: () => unknown): Promise<boolean> {
  try {
    await call();
    return true;
  } catch {
    return false;
  }
}

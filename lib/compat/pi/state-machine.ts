/** Where a supervised task stands. */
export type SupervisorState =
  | 'idle'
  | 'starting'
  | 'running'
  | 'waiting'
  | 'paused'
  | 'verifying'
  | 'completed'
  | 'failed'
  | 'stopped';

/** The states that can follow `state`. No state follows itself. */
export function allowedTransitions(state: SupervisorState): readonly SupervisorState[] {
  switch (state) {
    case 'idle':
      return ['starting'];
    case 'starting':
      return ['running', 'failed', 'stopped'];
    case 'running':
    case 'waiting':
      return [state === 'running' ? 'waiting' : 'running', 'paused', 'verifying', 'failed', 'stopped'];
    case 'paused':
      return ['running', 'stopped', 'failed'];
    case 'verifying':
      return ['completed', 'running', 'failed', 'stopped'];
    case 'completed':
    case 'failed':
    case 'stopped':
      return ['idle'];
    default:
      return [];
  }
}

/** A move that {@link allowedTransitions} does not list. */
export class InvalidTransitionError extends Error {
  override name = 'InvalidTransitionError';

  constructor(from: SupervisorState, to: SupervisorState) {
    super(`Invalid supervisor transition: ${from} -> ${to}`);
  }
}

/** Holds a task's state, and refuses the moves that make no sense. */
export class SupervisorStateMachine {
  #current: SupervisorState = 'idle';

  /** `idle` at first. */
  get state(): SupervisorState {
    return this.#current;
  }

  /** Moves to `next` and returns it, or throws an {@link InvalidTransitionError} and stays. */
  transition(next: SupervisorState): SupervisorState {
    if (!allowedTransitions(this.#current).includes(next)) throw new InvalidTransitionError(this.#current, next);
    this.#current = next;
    return next;
  }

  /** Returns to `idle` from any state. */
  reset(): void {
    this.#current = 'idle';
  }
}

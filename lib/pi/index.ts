// A drop-in for the worker half of pi-claude-supervisor. See docs/pi.md.
export { workerEnvironment } from './environment.js';
export { assertSafeWorkerCommand, evaluateCommand, evaluatePermission } from './policy.js';
export type { PolicyDecision, PolicyResult } from './policy.js';
export { allowedTransitions, InvalidTransitionError, SupervisorStateMachine } from './state-machine.js';
export type { SupervisorState } from './state-machine.js';
export type * from './types.js';

// A drop-in for the worker half of pi-claude-supervisor. See docs/pi.md.
export { ProcessWorkerAdapter } from './adapter.js';
export { workerEnvironment } from './environment.js';
export { assertSafeWorkerCommand, evaluateCommand, evaluatePermission } from './policy.js';
export type { PolicyDecision, PolicyResult } from './policy.js';
export type { ProcessWorkerAdapterOptions } from './settings.js';
export { allowedTransitions, InvalidTransitionError, SupervisorStateMachine } from './state-machine.js';
export type { SupervisorState } from './state-machine.js';
export type * from './types.js';
export { verify } from './verify.js';
export type { VerificationCommand, VerificationResult } from './verify.js';

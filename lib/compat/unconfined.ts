import { invalidOption } from '../options.js';

const GUARDS = ['sandbox', 'maxMemoryBytes', 'maxProcesses'];

/** Like its original, a drop-in ignores options that it does not know. These would leave a command unguarded, unseen. */
export function refuseGuards(options: object | undefined, taker: string): void {
  const given = GUARDS.find((name) => (options as Record<string, unknown> | undefined)?.[name] !== undefined);
  if (given) throw invalidOption(`${taker} cannot honour the option ${given}`);
}

export * from './agent/index.js';
export { HostrunError } from './error.js';
export type { Exit } from './native.js';
export type { Child } from './process/child.js';
export type { ProcessOptions } from './process/options.js';
export { run, type RunOptions, type RunResult } from './process/run.js';
export { spawn, type SpawnOptions } from './process/spawn.js';
export * from './shell/index.js';

// What the pieces of work share.
import { readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { pathToFileURL } from 'node:url';

/** @typedef {Record<string, number>} Figures */
/**
 * Each contender loads its own library, and no other.
 * @template Parameters
 * @typedef {Record<string, (parameters: Parameters) => Promise<Figures>>} Contenders
 */

export const MIB = 1024 * 1024;

/** The part of Bun's API that the benchmark uses. */
export const Bun = /** @type {{ spawn: Function }} */ (Reflect.get(globalThis, 'Bun'));

/** execa 10 needs Node 22. */
export function execaUrl() {
  const name = process.versions.bun || Number.parseInt(process.versions.node) >= 22 ? 'execa' : 'execa9';
  return peerUrl(name);
}

/** @param {string} name */
export function peerUrl(name) {
  return pathToFileURL(createRequire(new URL('../__test__/agents/package.json', import.meta.url)).resolve(name)).href;
}

/** @param {() => unknown} work */
export async function milliseconds(work) {
  const start = performance.now();
  await work();
  return performance.now() - start;
}

/**
 * The time of some work, and how far it raised the peak of the process's memory.
 * @param {() => unknown} work
 */
export async function timeAndMemory(work) {
  const before = process.memoryUsage.rss();
  const ms = await milliseconds(work);
  const peak = 1024 * Number(/VmHWM:\s*(\d+)/.exec(readFileSync('/proc/self/status', 'utf8'))?.[1]);
  return { ms, grewMiB: (peak - before) / MIB, peakMiB: peak / MIB };
}

/** The CPU time that the JavaScript thread has used. */
export const threadCpuMs = () => Number.parseInt(readFileSync('/proc/thread-self/schedstat', 'utf8')) / 1e6;

/**
 * @param {() => boolean} goesOn
 * @param {number} atOnce
 * @param {() => unknown} work
 */
export async function repeat(goesOn, atOnce, work) {
  const lane = async () => {
    while (goesOn()) await work();
  };
  await Promise.all(Array.from({ length: atOnce }, lane));
}

/** @param {number[]} values */
export const median = (values) => values.toSorted((a, b) => a - b)[values.length >> 1] ?? NaN;

/** Since the machine started, by a clock that all its processes share. */
export const microseconds = () => Number(process.hrtime.bigint() / 1000n);

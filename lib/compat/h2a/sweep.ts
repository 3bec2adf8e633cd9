import { readdir, rm } from 'node:fs/promises';
import { join } from 'node:path';

import { doubtChild, isOwnerDead, isPid, presence } from './identity.js';
import { reapProcessTree } from './reap.js';
import { readRecord, type Fields } from './records.js';
import { privateRoot } from './root.js';
import { metaPath } from './sandbox.js';
import { lockSweep } from './sweep-lock.js';
import type { ReapProcessTreeFn } from './types.js';

/** The options of `sweepOrphanSandboxes`. */
export interface SweepOptions {
  /** A younger sandbox stays. Default: five minutes. */
  maxAgeMs?: number | undefined;
  /** The time, or a clock. */
  now?: number | (() => number) | undefined;
  reapProcessTreeFn?: ReapProcessTreeFn | undefined;
  /** Told of each living process that has a recorded child's pid, but cannot be proven to be that child. */
  onUnprovenChild?: ((child: { runDir: string; childPid: number; reason: string }) => void) | undefined;
}

/** How many sandboxes a sweep removed and left. */
export interface SweepResult {
  swept: number;
  retained: number;
  /** Left because their host may be alive. */
  skippedAlive: number;
  skippedUnprovenChild?: number;
}

/** Removes the sandboxes of hosts that have died, and ends their CLIs. It signals no process that it cannot prove is one. */
export async function sweepOrphanSandboxes(rootDir?: string, options: SweepOptions = {}): Promise<SweepResult> {
  const { maxAgeMs = 300_000, now: clock = Date.now, reapProcessTreeFn = reapProcessTree, onUnprovenChild } = options;
  const now = typeof clock === 'function' ? clock() : clock;
  const result: SweepResult = { swept: 0, retained: 0, skippedAlive: 0 };

  /** Ends a run's child, if it is proven. False if it may still be using the folder. */
  async function vacate(runDir: string, meta: Fields): Promise<boolean> {
    const { childPid } = meta;
    if (!isPid(childPid) || presence(childPid) !== 'alive') return true;
    const doubt = doubtChild(childPid, meta, runDir);
    if (doubt) {
      result.skippedUnprovenChild = (result.skippedUnprovenChild ?? 0) + 1;
      onUnprovenChild?.({ runDir, childPid, reason: doubt.reason });
      return !doubt.keepFolder;
    }
    try {
      await reapProcessTreeFn(childPid, 'SIGKILL', 50);
    } catch {
      // The credential goes all the same.
    }
    return true;
  }

  async function sweep(runDir: string): Promise<'swept' | 'retained' | 'skippedAlive'> {
    const meta = readRecord(metaPath(runDir));
    if (typeof meta?.pid !== 'number' || typeof meta.createdAt !== 'number') return 'retained';
    if (!isOwnerDead(meta)) return 'skippedAlive';
    if (now - meta.createdAt < maxAgeMs || !(await vacate(runDir, meta))) return 'retained';
    return rm(runDir, { recursive: true, force: true }).then(
      () => 'swept',
      () => 'retained',
    );
  }

  const root = privateRoot(rootDir);
  const unlock = await lockSweep(root, now, 2 * maxAgeMs);
  if (!unlock) return result;
  try {
    for (const entry of await readdir(root, { withFileTypes: true })) {
      if (entry.isDirectory() && !entry.name.startsWith('.')) result[await sweep(join(root, entry.name))] += 1;
    }
  } finally {
    unlock();
  }
  return result;
}

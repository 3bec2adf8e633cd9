// Tells a recorded process from another that has its pid now. What cannot be known is null, and proves nothing.
import { readFileSync, readlinkSync, realpathSync } from 'node:fs';

import { h2aStartTime } from '../../native.js';
import { holds } from '../paths.js';
import { errorCode, type Fields } from './records.js';

export interface Identity {
  pid: number;
  startTime: number | null;
  bootId: string | null;
  pidNamespace: string | null;
}

/** Why a recorded child may not be signalled, and whether it could still be ours and in its folder. */
export interface Doubt {
  reason: string;
  keepFolder: boolean;
}

export function identify(pid: number): Identity {
  const bootId = known(() => readFileSync('/proc/sys/kernel/random/boot_id', 'utf8').trim());
  const pidNamespace = known(() => /\d+/.exec(readlinkSync('/proc/self/ns/pid'))?.[0]);
  return { pid, startTime: startTime(pid), bootId, pidNamespace };
}

/** A record has one only on Linux. */
const startTime = (pid: number): number | null =>
  process.platform === 'linux' && pid < 2 ** 31 ? h2aStartTime(pid) : null;

export function machineId(): string | null {
  const ids = ['/etc/machine-id', '/var/lib/dbus/machine-id'].map((path) =>
    known(() => readFileSync(path, 'utf8').trim()),
  );
  return ids.find((id) => id && /^(?!0+$)[0-9a-f]{32}$/.test(id)) ?? null;
}

export function isPid(value: unknown): value is number {
  return Number.isInteger(value) && (value as number) > 0;
}

/** `unknown` is a process that we may not signal. */
export function presence(pid: number): 'alive' | 'gone' | 'unknown' {
  try {
    process.kill(pid, 0);
    return 'alive';
  } catch (error) {
    return errorCode(error) === 'ESRCH' ? 'gone' : 'unknown';
  }
}

/** Whether the host that wrote a record has certainly ended. */
export function isOwnerDead(owner: Fields): boolean {
  if (!isPid(owner.pid)) return false;
  const live = identify(owner.pid);
  // The pid means something else where the record was written.
  if (differ(owner.pidNamespace, live.pidNamespace) || differ(owner.machineId, machineId())) return false;
  const state = presence(owner.pid);
  if (state !== 'alive') return state === 'gone';
  return differ(owner.startTime, live.startTime) || differ(owner.bootId, live.bootId);
}

/** What stands against the living process `pid` being the child in a run's metadata. */
export function doubtChild(pid: number, meta: Fields, runDir: string): Doubt | undefined {
  if (process.platform !== 'linux') return undecided('non_linux_process_identity_unprovable');
  const live = identify(pid);
  if (!agree(meta.childBootId ?? meta.bootId, live.bootId)) return stranger('boot_id_mismatch_or_unrecorded');
  if (!agree(meta.childPidNamespace ?? meta.pidNamespace, live.pidNamespace)) {
    return undecided('pid_namespace_mismatch_or_unrecorded');
  }
  if (meta.machineId && !agree(meta.machineId, machineId())) return stranger('machine_id_mismatch');
  if (!(Number(meta.childStartTime) > 0)) return undecided('child_start_time_unrecorded');
  const replaced = stranger('child_start_time_mismatched');
  if (!agree(meta.childStartTime, live.startTime)) return replaced;
  const elsewhere = typeof meta.childCwd === 'string' ? doubtDirectory(pid, meta.childCwd, runDir) : undefined;
  // The pid may have changed hands while we looked.
  return elsewhere ?? (startTime(pid) === live.startTime ? undefined : replaced);
}

function doubtDirectory(pid: number, recorded: string, runDir: string): Doubt | undefined {
  try {
    const cwd = readlinkSync(`/proc/${pid}/cwd`);
    const inRun = holds(known(() => realpathSync(runDir)) ?? runDir, cwd);
    return cwd === recorded || inRun ? undefined : stranger('child_cwd_mismatched');
  } catch (error) {
    const code = errorCode(error);
    return code === 'ENOENT' || code === 'ESRCH' ? stranger('process_dead') : undecided('child_cwd_unreadable');
  }
}

const stranger = (reason: string): Doubt => ({ reason, keepFolder: false });
const undecided = (reason: string): Doubt => ({ reason, keepFolder: true });

const agree = (recorded: unknown, live: unknown): boolean => live !== null && recorded === live;

/** A recorded value of another type, such as null, is unknown. */
const differ = (recorded: unknown, live: unknown): boolean =>
  live !== null && typeof recorded === typeof live && recorded !== live;

function known(read: () => string | undefined): string | null {
  try {
    return read() || null;
  } catch {
    return null;
  }
}

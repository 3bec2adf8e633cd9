import { randomUUID } from 'node:crypto';
import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';

import { identify, isOwnerDead, machineId } from './identity.js';
import { createRecord, errorCode, readRecord } from './records.js';

/** A lock is empty between its creation and its first write. One that is still unreadable after this is broken. */
const WRITE_WAIT_MS = 100;

/** Takes the lock that lets one sweep run at a time, and gives the function that frees it. */
export async function lockSweep(root: string, now: number, staleMs: number): Promise<(() => void) | undefined> {
  const path = join(root, '.sweep.lock');
  const token = randomUUID();
  const create = (): boolean => {
    try {
      createRecord(path, { ...identify(process.pid), machineId: machineId(), acquiredAt: now, token });
      return true;
    } catch (error) {
      if (errorCode(error) === 'EEXIST') return false;
      throw error;
    }
  };

  if (!create()) {
    const holder = readRecord(path) ?? (await sleep(WRITE_WAIT_MS).then(() => readRecord(path)));
    const recent = typeof holder?.acquiredAt === 'number' && now - holder.acquiredAt <= staleMs;
    if (recent && !isOwnerDead(holder)) return undefined;
    rmSync(path, { recursive: true, force: true });
    if (!create()) return undefined;
  }
  return () => {
    if (readRecord(path)?.token === token) rmSync(path, { force: true });
  };
}

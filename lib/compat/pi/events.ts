import type { PiArrival, PiRecord } from '../../native.js';
import type { WorkerEvent, WorkerEventListener, WorkerHandle } from './types.js';

/** The fields of a permission request that the native reader has checked. */
interface PermissionFrame {
  request_id: string;
  request: { tool_use_id: string; tool_name: string; input: unknown };
}

/** Tells one worker's listeners what it wrote. */
export class WorkerEvents {
  readonly #handle: WorkerHandle;
  readonly #listeners = new Set<WorkerEventListener>();
  #turns = 0;

  constructor(handle: WorkerHandle) {
    this.#handle = handle;
  }

  subscribe(listener: WorkerEventListener): () => void {
    this.#listeners.add(listener);
    return () => void this.#listeners.delete(listener);
  }

  announce({ chunk, records }: PiArrival): void {
    if (chunk) this.emit({ type: 'output', handle: this.#handle, chunk });
    for (const record of records) this.#announceRecord(record);
  }

  emit(event: WorkerEvent): void {
    // A copy, so that a listener that subscribes another does not make it hear this event.
    for (const listener of Array.from(this.#listeners)) {
      try {
        Promise.resolve(listener(event)).catch(() => {});
      } catch {
        // One listener's failure must not keep the others, or the worker, waiting.
      }
    }
  }

  #announceRecord({ kind, json }: PiRecord): void {
    if (kind === 'turn_end') this.#turns += 1;
    if (this.#listeners.size === 0) return;

    const handle = this.#handle;
    const record = JSON.parse(json) as Record<string, unknown> & PermissionFrame;
    this.emit({ type: 'jsonl', handle, record });
    if (kind === 'turn_end') this.emit({ type: 'turn_completed', handle, result: record, sequence: this.#turns });
    if (kind === 'permission_request') {
      // Parsed again, since a listener may have changed the record.
      const raw = JSON.parse(json) as typeof record;
      const { tool_use_id: toolUseId, tool_name: toolName, input } = raw.request;
      const request = { requestId: raw.request_id, toolUseId, toolName, input, raw };
      this.emit({ type: 'permission_request', handle, request });
    }
  }
}

import { anArgument, arrayOf, aString } from '../../options.js';
import { onWindows } from '../../windows.js';
import { refuseGuards } from '../unconfined.js';
import { permissionFrame, resuming, withProtocolFlags } from './claude.js';
import { assertSafeWorkerCommand } from './policy.js';
import { type ProcessWorkerAdapterOptions, type Settings, settingsFrom } from './settings.js';
import type {
  PermissionDecision,
  WorkerAdapter,
  WorkerCapabilities,
  WorkerEventListener,
  WorkerHandle,
  WorkerOutputChunk,
  WorkerStartInput,
  WorkerStatus,
} from './types.js';
import { Worker } from './worker.js';

/** How many ended workers an adapter remembers, each with its status, unread output and conversation. */
const MAX_ENDED_WORKERS = 1000;

/** Starts workers and steers them. No process of a worker outlives it, or the host. */
export class ProcessWorkerAdapter implements WorkerAdapter {
  readonly #settings: Settings;
  /** By id, in the order of their starts. */
  readonly #workers = new Map<string, Worker>();

  constructor(options: ProcessWorkerAdapterOptions = {}) {
    refuseGuards(options, 'ProcessWorkerAdapter');
    this.#settings = settingsFrom(options);
  }

  /** Only the `claude-jsonl` transport can resume a session. */
  capabilities(): WorkerCapabilities {
    const isJsonl = this.#isJsonl;
    const transport = isJsonl ? 'jsonl' : 'process-pipe';
    return { transport, interactiveInput: true, pause: !onWindows, resumeSession: isJsonl, processGroupControl: true };
  }

  /**
   * Checks the command against the policy, starts it and sends it the task.
   * If either of the last two fails, the error's `workerHandle` leads to the status and the output.
   */
  async start(input: WorkerStartInput): Promise<WorkerHandle> {
    refuseGuards(input, 'start');
    aString(input.task ?? '', 'task');
    arrayOf(anArgument)(input.args ?? [], 'args');
    return this.#start(input);
  }

  /**
   * Continues a conversation that an ended worker of this adapter held, in a new worker with the same command, folder,
   * environment and `eventListener`. The new worker waits for `send`.
   */
  async resumeSession(sessionId: string): Promise<WorkerHandle> {
    if (!this.#isJsonl) throw new Error('process-pipe transport does not support session resume');
    const holders = [...this.#workers.values()].filter(({ handle }) => sessionId && handle.sessionId === sessionId);
    const input = holders.at(-1)?.input;
    // The id came from a worker's output, and is about to become an argument.
    if (!input || sessionId.startsWith('-')) throw new Error(`unknown worker session: ${sessionId}`);
    if (holders.some(({ running }) => running)) throw new Error(`session ${sessionId} still has a running worker`);
    return this.#start({ ...input, args: resuming(sessionId, input.args ?? []), task: '' }, sessionId);
  }

  /** Writes a message after all earlier ones. A key that has been delivered before succeeds and writes nothing. */
  async send(handle: WorkerHandle, message: string, idempotencyKey: string): Promise<void> {
    aString(message, 'message');
    aString(idempotencyKey, 'idempotencyKey');
    await this.#worker(handle).send(message, idempotencyKey);
  }

  /** Answers a `permission_request`, in the same order as `send`. A second answer succeeds and writes nothing. */
  async respondPermission(
    handle: WorkerHandle,
    requestId: string,
    toolUseId: string,
    decision: PermissionDecision,
    updatedInput?: unknown,
  ): Promise<void> {
    const worker = this.#worker(handle);
    if (!this.#isJsonl) throw new Error('permission responses require claude-jsonl transport');
    await worker.respond(requestId, permissionFrame(requestId, toolUseId, decision, updatedInput));
  }

  /** Adds a listener for what happens from now on, and returns the function that removes it. */
  subscribe(handle: WorkerHandle, listener: WorkerEventListener): () => void {
    return this.#worker(handle).events.subscribe(listener);
  }

  /** Takes the output that has gathered. While calls come less than two seconds apart, none is dropped. */
  async readOutput(handle: WorkerHandle): Promise<WorkerOutputChunk[]> {
    return this.#worker(handle).readOutput();
  }

  /** Puts chunks back, ahead of what has gathered since. They count against the caps again. */
  async restoreOutput(handle: WorkerHandle, chunks: WorkerOutputChunk[]): Promise<void> {
    this.#worker(handle).backlog.restore(chunks);
  }

  /** The worker's state now. */
  async getStatus(handle: WorkerHandle): Promise<WorkerStatus> {
    return this.#worker(handle).status();
  }

  /** Suspends every process of the worker, those in other sessions too. */
  async pause(handle: WorkerHandle): Promise<void> {
    await this.#worker(handle).pause();
  }

  /** Undoes `pause`. */
  async resume(handle: WorkerHandle): Promise<void> {
    await this.#worker(handle).resume();
  }

  /** Sends SIGTERM to the command, waits for it up to `terminationGraceMs`, and kills whatever is left. */
  async stop(handle: WorkerHandle, _reason: string): Promise<void> {
    await this.#worker(handle).stop();
  }

  /** Kills every process of the worker at once. */
  async killProcessGroup(handle: WorkerHandle, _reason: string): Promise<void> {
    await this.#worker(handle).kill();
  }

  get #isJsonl(): boolean {
    return this.#settings.mode === 'claude-jsonl';
  }

  async #start(input: WorkerStartInput, sessionId?: string): Promise<WorkerHandle> {
    const args = this.#isJsonl ? withProtocolFlags(input.args ?? []) : [...(input.args ?? [])];
    assertSafeWorkerCommand(input.command, args, input.approval);

    const worker = new Worker({ ...input, args, env: { ...input.env } }, this.#settings);
    if (sessionId) worker.handle.sessionId = sessionId;
    this.#forgetOldest();
    this.#workers.set(worker.handle.id, worker);
    await worker.start();
    return worker.handle;
  }

  #forgetOldest(): void {
    const ended = [...this.#workers.values()].filter(({ running }) => !running);
    for (const { handle } of ended.slice(0, -MAX_ENDED_WORKERS)) this.#workers.delete(handle.id);
  }

  #worker({ id }: WorkerHandle): Worker {
    const worker = this.#workers.get(id);
    if (!worker) throw new Error(`unknown worker handle: ${id}`);
    return worker;
  }
}

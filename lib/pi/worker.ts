import type { PiOutbox, PiWorker } from '../../index.js';
import { native } from '../native.js';
import { userFrame } from './claude.js';
import { endsWithin } from './deadline.js';
import { WorkerEvents } from './events.js';
import { InputQueue } from './input.js';
import { endOf, launch } from './launch.js';
import type { Settings } from './settings.js';
import type { WorkerHandle, WorkerStartInput, WorkerStatus } from './types.js';

/** One process tree, from before its start until after its end. */
export class Worker {
  readonly handle: WorkerHandle;
  readonly input: WorkerStartInput;
  readonly events: WorkerEvents;
  readonly outbox: PiOutbox;

  readonly #settings: Settings;
  readonly #queue: InputQueue;
  readonly #status: Omit<WorkerStatus, 'handle'> = { running: true };
  /** Present from the start until the tree is gone and its output has been read. */
  #process: PiWorker | undefined;
  #ended: Promise<void> = Promise.resolve();
  #stopping = false;
  #stdinError: string | undefined;

  constructor(input: WorkerStartInput, settings: Settings) {
    this.handle = { id: crypto.randomUUID(), startedAt: new Date().toISOString(), cwd: input.cwd };
    this.input = input;
    this.events = new WorkerEvents(this.handle);
    this.outbox = new native.PiOutbox(settings.maxOutputChunks, settings.maxOutputBytes);
    this.#settings = settings;
    this.#queue = new InputQueue(settings.inputWriteTimeoutMs);
    if (input.eventListener) this.events.subscribe(input.eventListener);
  }

  get running(): boolean {
    return this.#status.running;
  }

  async start(): Promise<void> {
    try {
      this.#process = await launch(this.input, this.#settings, this.outbox, this.#status);
    } catch (error) {
      this.outbox.note(`worker spawn error: ${(error as Error).message}\n`);
      Object.assign(this.#status, { running: false, exitCode: -1, exitReason: 'failed', processGroupCleaned: true });
      throw Object.defineProperty(error, 'workerHandle', { value: this.handle });
    }
    this.handle.pid = this.#process.pid;
    // The task is counted before any output is read, so that an early result cannot find nothing to answer.
    const task = this.input.task ? this.#writeMessage(this.input.task) : undefined;
    this.#ended = this.#follow(this.#process);
    try {
      if (task) await this.#queue.add({ key: undefined, write: () => task });
    } catch (error) {
      await this.stop();
      throw Object.defineProperty(error, 'workerHandle', { value: this.handle });
    }
  }

  status(): WorkerStatus {
    const status = { handle: this.handle, ...this.#status, outputTruncated: this.outbox.truncated };
    return this.#isJsonl ? { ...status, activeRequests: this.#process?.activeRequests ?? 0 } : status;
  }

  send(message: string, idempotencyKey: string): Promise<void> {
    const check = () => this.#refuseIfStopping();
    return this.#queue.add({ key: `message ${idempotencyKey}`, check, write: () => this.#writeMessage(message) });
  }

  respond(requestId: string, frame: string): Promise<void> {
    return this.#queue.add({ key: `answer ${requestId}`, write: () => this.#write(frame) });
  }

  async pause(): Promise<void> {
    // A pause would only use up the grace of a worker that has been told to end.
    if (!this.#stopping) await this.#process?.pause();
  }

  async resume(): Promise<void> {
    await this.#process?.resume();
  }

  async stop(): Promise<void> {
    const { terminationGraceMs } = this.#settings;
    this.#stopping = true;
    await endsWithin(terminationGraceMs, this.#queue.idle);
    await this.#end(terminationGraceMs);
  }

  kill(): Promise<void> {
    return this.#end(0);
  }

  get #isJsonl(): boolean {
    return this.#settings.mode === 'claude-jsonl';
  }

  async #follow(process: PiWorker): Promise<void> {
    const finished = process.finished();
    for (let arrival = await process.read(); arrival; arrival = await process.read()) {
      if (arrival.chunk) this.#status.lastOutputAt = arrival.chunk.at;
      if (arrival.sessionId) this.handle.sessionId = arrival.sessionId;
      if (arrival.problem) this.#status.runtimeError = arrival.problem;
      this.events.announce(arrival);
    }
    Object.assign(this.#status, endOf(await finished));
    this.#process = undefined;
    this.events.emit({ type: 'exited', handle: this.handle, exitCode: this.#status.exitCode, signal: this.#status.signal });
  }

  async #end(graceMs: number): Promise<void> {
    const process = this.#process;
    await process?.stop(graceMs);
    if (process && !(await endsWithin(this.#settings.killGraceMs, process.finished()))) {
      throw new Error(`worker process group ${this.handle.pid} did not exit before cleanup deadline`);
    }
    await this.#ended;
    if (this.#status.cleanupError) throw new Error(this.#status.cleanupError);
  }

  #refuseIfStopping(): void {
    if (this.#stopping) throw new Error('worker is stopping');
  }

  #writeMessage(message: string): Promise<void> {
    if (!this.#isJsonl) return this.#write(message);
    const uuid = this.#process?.activeRequests ? crypto.randomUUID() : undefined;
    return this.#write(userFrame(message, uuid), { uuid });
  }

  async #write(line: string, request?: { uuid?: string }): Promise<void> {
    if (!this.#process) throw new Error('worker is not running');
    this.#refuseIfStopping();
    if (this.#stdinError) throw new Error(`worker stdin is unavailable: ${this.#stdinError}`);
    if (!(await this.#process.write(`${line}\n`, request))) {
      this.#stdinError = 'write EPIPE';
      this.outbox.note(`worker stdin error: ${this.#stdinError}\n`);
      throw Object.assign(new Error(this.#stdinError), { code: 'EPIPE' });
    }
    this.#status.lastInputAt = new Date().toISOString();
  }
}

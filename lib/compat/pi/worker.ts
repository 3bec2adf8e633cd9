import { endsWithin } from '../deadline.js';
import { PiBacklog, piUserFrame, type PiWorker } from '../../native.js';
import { Queue } from '../../shell/queue.js';
import { wholeText } from '../../text.js';
import { systemError } from '../../process/node-errors.js';
import { WorkerEvents } from './events.js';
import { InputQueue } from './input.js';
import { launch, statusAtEnd } from './launch.js';
import type { Settings } from './settings.js';
import type { WorkerHandle, WorkerStartInput, WorkerOutputChunk, WorkerStatus } from './types.js';

/** A write of this size succeeds into an empty pipe, whether or not anybody then reads it. */
const PIPE_BYTES = 64 * 1024;

/** One process tree, from before its start until after its end. */
export class Worker {
  readonly handle: WorkerHandle;
  readonly input: WorkerStartInput;
  readonly events: WorkerEvents;
  readonly backlog: PiBacklog;

  readonly #reads = new Queue();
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
    this.backlog = new PiBacklog(settings.maxOutputChunks, settings.maxOutputBytes);
    this.#settings = settings;
    this.#queue = new InputQueue(settings.inputWriteTimeoutMs);
    if (input.eventListener) this.events.subscribe(input.eventListener);
  }

  get running(): boolean {
    return this.#status.running;
  }

  async start(): Promise<void> {
    try {
      this.#process = await launch(this.input, this.#settings, this.backlog);
    } catch (error) {
      this.backlog.note(`worker spawn error: ${(error as Error).message}\n`);
      Object.assign(this.#status, { running: false, exitCode: -1, exitReason: 'failed', processGroupCleaned: true });
      throw Object.defineProperty(error, 'workerHandle', { value: this.handle });
    }
    this.handle.pid = this.#process.pid;
    if (this.#process.whyNoCgroup !== null) this.#status.cgroupError = this.#process.whyNoCgroup;
    // The task is counted before any output is read, so that an early result finds it.
    const task = this.input.task ? this.#writeTask(this.#process) : undefined;
    this.#ended = this.#follow(this.#process);
    try {
      if (task) await this.#queue.add({ key: undefined, write: () => task });
    } catch (error) {
      await this.stop();
      throw Object.defineProperty(error, 'workerHandle', { value: this.handle });
    }
  }

  status(): WorkerStatus {
    const status = { handle: this.handle, ...this.#status, outputTruncated: this.backlog.truncated };
    return this.#isJsonl ? { ...status, activeRequests: this.#process?.activeRequests ?? 0 } : status;
  }

  /** Queued, so that a short read cannot overtake a long one. */
  readOutput(): Promise<WorkerOutputChunk[]> {
    const chunks = this.backlog.collect();
    return this.#reads.add(undefined, async () => {
      for (const chunk of chunks) chunk.text = await wholeText(chunk.text);
      return chunks;
    });
  }

  send(message: string, idempotencyKey: string): Promise<void> {
    const check = () => this.#refuseIfStopping();
    return this.#queue.add({ key: `message ${idempotencyKey}`, check, write: () => this.#writeMessage(message) });
  }

  respond(requestId: string, frame: string): Promise<void> {
    return this.#queue.add({ key: `answer ${requestId}`, write: async () => this.#write(this.#writable(), frame) });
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
    for (let arrival = await process.read(); arrival; arrival = await process.read()) {
      if (arrival.chunk) this.#status.lastOutputAt = arrival.chunk.at;
      if (arrival.sessionId) this.handle.sessionId = arrival.sessionId;
      if (arrival.problem) this.#status.runtimeError = arrival.problem;
      for (const record of arrival.records) record.json = await wholeText(record.json);
      this.events.announce(arrival);
    }
    Object.assign(this.#status, statusAtEnd(await process.finished()));
    this.#process = undefined;
    this.events.emit({
      type: 'exited',
      handle: this.handle,
      exitCode: this.#status.exitCode,
      signal: this.#status.signal,
    });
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

  #writable(): PiWorker {
    if (!this.#process || this.#process.isOver) throw new Error('worker is not running');
    this.#refuseIfStopping();
    if (this.#stdinError) throw new Error(`worker stdin is unavailable: ${this.#stdinError}`);
    return this.#process;
  }

  /** Whether a quick command starts must not depend on its exiting before or after a write that it never reads. */
  async #writeTask(process: PiWorker): Promise<void> {
    const line = this.#request(process, this.input.task);
    if (Buffer.byteLength(line) >= PIPE_BYTES) return this.#write(process, line);
    if (await process.write(`${line}\n`)) this.#status.lastInputAt = new Date().toISOString();
    else process.expectOneLess();
  }

  async #writeMessage(message: string): Promise<void> {
    const process = this.#writable();
    await this.#write(process, this.#request(process, message)).catch((error: unknown) => {
      process.expectOneLess();
      throw error;
    });
  }

  /** Counts a message as active, and returns the line that carries it. */
  #request(process: PiWorker, message: string): string {
    if (!this.#isJsonl) return message;
    const uuid = process.activeRequests > 0 ? crypto.randomUUID() : undefined;
    process.expectAnswer(uuid);
    return piUserFrame(message, uuid);
  }

  async #write(process: PiWorker, line: string): Promise<void> {
    if (!(await process.write(`${line}\n`))) {
      const error = systemError('EPIPE', 'write');
      this.#stdinError = error.message;
      this.backlog.note(`worker stdin error: ${error.message}\n`);
      throw error;
    }
    this.#status.lastInputAt = new Date().toISOString();
  }
}

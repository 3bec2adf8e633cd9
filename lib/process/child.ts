import { EventEmitter } from 'node:events';
import type { Duplex, Readable, Writable } from 'node:stream';

import { onAbort } from '../abort.js';
import { awaitNative, callNative, HostrunError } from '../error.js';
import * as native from '../native.js';
import { KeepAlive } from './keep-alive.js';
import { abortError, systemError } from './node-errors.js';
import { Pipes } from './pipes.js';
import { checkSendable, signalNumber, type SpawnPlan } from './spawn-plan.js';

/** The failures to start that Node reports by an `'error'` event. It throws the others. */
const EMITTED_FAILURES = new Set(['EACCES', 'EAGAIN', 'EMFILE', 'ENFILE', 'ENOENT']);

/** The events of a `Child`, each with the arguments of its listeners. */
export interface ChildEvents {
  spawn: [];
  error: [error: NodeJS.ErrnoException];
  exit: [code: number | null, signal: NodeJS.Signals | null];
  close: [code: number | null, signal: NodeJS.Signals | null];
}

/** A command and all that it starts. `'exit'` tells of the command; by `'close'` the whole tree is gone. */
export class Child<
  In extends Writable | null = Writable | null,
  Out extends Readable | null = Readable | null,
  Err extends Readable | null = Out,
>
  extends EventEmitter<ChildEvents>
  implements AsyncDisposable, Disposable
{
  /** The command's process id. Undefined if it could not start. */
  readonly pid: number | undefined;
  readonly stdin: In;
  readonly stdout: Out;
  readonly stderr: Err;
  /** By descriptor. A pipe after stderr goes both ways. */
  readonly stdio: readonly [In, Out, Err, ...(Duplex | null)[]];
  readonly spawnfile: string;
  readonly spawnargs: string[];
  /** Resolves when the whole tree is gone. Rejects, with the true cause, only if the command could not start. */
  readonly exited: Promise<native.Exit>;
  /** The command has been signalled: by `kill`, `stop`, a time limit or an abort. It may still be alive. */
  killed = false;
  exitCode: number | null = null;
  signalCode: NodeJS.Signals | null = null;

  /** Undefined if nothing started, and once the command has exited. */
  #running: native.NativeChild | undefined;
  readonly #tree: native.NativeChild | undefined;
  readonly #pipes: Pipes;
  readonly #keepAlive = new KeepAlive();

  /** @internal */
  constructor({ command, options, signal, peers, folder }: SpawnPlan) {
    super();
    this.spawnfile = command.file;
    this.spawnargs = [command.argv0, ...command.args];
    const cancellation = signal && new native.Cancellation();
    const started = signal?.aborted
      ? undefined
      : callNative(() => native.spawn(command, options, cancellation, folder));
    const tree = started instanceof native.NativeChild ? started : undefined;
    const failure = started && !(started instanceof native.NativeChild) ? this.#startError(started) : undefined;

    this.#pipes = new Pipes(tree, command.stdio, peers);
    this.stdio = this.#pipes.streams as [In, Out, Err];
    [this.stdin, this.stdout, this.stderr] = this.stdio;
    this.#tree = this.#running = tree;
    this.pid = tree?.pid;

    if (tree === undefined) {
      const error = failure ?? abortError(signal?.reason);
      this.exited = Promise.reject(error.cause);
      this.#closeAfter(this.exited.catch(() => {}));
      process.nextTick(() => this.#fail(error));
      return;
    }
    const stopListening = signal && onAbort(signal, () => this.#abort(cancellation, signal.reason));
    this.exited = this.#keepAlive.during(this.#follow(tree).finally(stopListening));
    this.#closeAfter(this.exited);
    process.nextTick(() => this.emit('spawn'));
  }

  /** @internal Unlike `cleanup.confirmed`, this tells a process group that was emptied from one with a survivor. */
  get cleaned(): boolean {
    return this.#tree?.cleaned ?? true;
  }

  /** Signals the command alone. When that ends, so does its tree. Returns false if it has already ended. */
  kill(signal: NodeJS.Signals | number = 'SIGTERM'): boolean {
    const number = signal === 0 ? 0 : signalNumber(signal);
    if (this.#running === undefined) return false;
    if (number !== 0) checkSendable(number);
    this.#running.signal(number);
    this.killed = true;
    return true;
  }

  /** Ends the whole tree: SIGTERM, `killGraceMs`, then SIGKILL. */
  async stop(): Promise<native.Exit> {
    this.killed ||= this.#running !== undefined;
    this.ref();
    this.#tree?.stop();
    return this.exited;
  }

  /** Suspends every process of the tree, and resolves when they stand still. */
  async pause(): Promise<void> {
    await awaitNative(async () => this.#tree?.pause());
  }

  /** Lets every process of the tree run again. */
  async resume(): Promise<void> {
    await this.#tree?.resume();
  }

  /** Undoes `unref`. */
  ref(): void {
    this.#keepAlive.setReferenced(true);
  }

  /** Lets the host exit, which ends the tree. As in Node, a pipe that is being read still keeps the host alive. */
  unref(): void {
    this.#keepAlive.setReferenced(false);
  }

  /** Stops the tree, for `await using`. */
  async [Symbol.asyncDispose](): Promise<void> {
    if (this.#tree !== undefined) await this.stop();
  }

  /** Begins to stop the tree, for `using`. */
  [Symbol.dispose](): void {
    this.killed ||= this.#running !== undefined;
    this.#tree?.stop();
  }

  async #follow(tree: native.NativeChild): Promise<native.Exit> {
    const finished = tree.finished();
    const { reason, exitCode, signal } = await tree.exited();
    await this.#pipes.catchUp();
    this.#running = undefined;
    this.killed ||= reason === 'timeout' || reason === 'idle';
    this.exitCode = exitCode;
    this.signalCode = signal as NodeJS.Signals | null;
    // Outside the promise, so that a listener that throws is an uncaught exception, as it is in Node.
    queueMicrotask(() => {
      this.#pipes.release();
      this.emit('exit', this.exitCode, this.signalCode);
    });
    return await finished;
  }

  #abort(cancellation: native.Cancellation | undefined, reason: unknown): void {
    cancellation?.cancel();
    if (this.#running === undefined) return;
    this.killed = true;
    // Other runs may share the signal, and must be stopped even if this event has no listener and so throws.
    process.nextTick(() => this.emit('error', abortError(reason)));
  }

  #fail(error: NodeJS.ErrnoException): void {
    this.exitCode = error.errno ?? null;
    this.#pipes.release();
    this.emit('error', error);
  }

  #startError({ code, message, errno }: native.NativeStartFailure): NodeJS.ErrnoException {
    const cause = new HostrunError(code, message);
    const error = systemError(errno, `spawn ${this.spawnfile}`, cause);
    // Node has no error of its own for a containment, a sandbox or a user that cannot be had.
    if (error.errno === systemError('ENOTSUP', 'spawn').errno) throw cause;
    if (!EMITTED_FAILURES.has(error.code ?? '')) throw systemError(errno, 'spawn', cause);
    return Object.assign(error, { path: this.spawnfile, spawnargs: this.spawnargs.slice(1) });
  }

  #closeAfter(ended: Promise<unknown>): void {
    const { closed, relayed } = this.#pipes;
    void Promise.allSettled([ended, closed, this.#keepAlive.during(relayed)]).then(() => {
      process.nextTick(() => this.emit('close', this.exitCode, this.signalCode));
    });
  }
}

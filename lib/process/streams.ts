// A child's pipes as Node streams. Each has one read or write in flight at most, so backpressure reaches the pipe.
import { Readable, Writable } from 'node:stream';

import type { NativeChild } from '../native.js';
import { KeepAlive } from './keep-alive.js';
import { systemError } from './node-errors.js';

type Callback = (error?: Error | null) => void;

/** Without a native child, which is the case when the start has failed, it is empty. */
export class OutputStream extends Readable {
  readonly #child: NativeChild | undefined;
  readonly #fd: number;
  readonly #keepAlive = new KeepAlive();
  #lastRead: Promise<void> = Promise.resolve();
  #ended = false;

  constructor(child: NativeChild | undefined, fd: number) {
    super();
    this.#child = child;
    this.#fd = fd;
    // Like a socket, it fills its buffer and notices its end before anyone listens.
    this.read(0);
  }

  /** After the command's exit: takes in the rest of what it wrote, so that `'data'` comes before `'exit'`. */
  catchUp(): Promise<void> {
    return this.#enqueue((child) => child.catchUp(this.#fd));
  }

  ref(): this {
    this.#keepAlive.setReferenced(true);
    return this;
  }

  unref(): this {
    this.#keepAlive.setReferenced(false);
    return this;
  }

  override _read(): void {
    void this.#enqueue((child) => child.read(this.#fd));
  }

  override _destroy(error: Error | null, done: Callback): void {
    this.#ended = true;
    this.#child?.close(this.#fd);
    done(error);
  }

  #enqueue(read: (child: NativeChild) => Promise<Buffer | null | undefined>): Promise<void> {
    this.#lastRead = this.#lastRead
      .then(() => (this.#ended || !this.#child ? null : this.#keepAlive.during(read(this.#child))))
      .then(
        // Outside the promise, so that a listener that throws is an uncaught exception, as it is in Node.
        (chunk) => queueMicrotask(() => this.#deliver(chunk ?? null)),
        (error: unknown) => void this.destroy(error as Error),
      );
    return this.#lastRead;
  }

  #deliver(chunk: Buffer | null): void {
    if (this.#ended) return;
    this.#ended = chunk === null;
    this.push(chunk);
    if (!this.#ended) return;
    this.#child?.close(this.#fd);
    this.read(0);
  }
}

export class InputStream extends Writable {
  /** As on the socket that Node gives. */
  readonly readable = false;
  readonly #child: NativeChild | undefined;
  readonly #keepAlive = new KeepAlive();

  constructor(child: NativeChild | undefined) {
    super();
    this.#child = child;
    // A command that does not read its input is normal. Listeners hear of it, but it does not crash the host.
    this.on('error', () => {});
  }

  ref(): this {
    this.#keepAlive.setReferenced(true);
    return this;
  }

  unref(): this {
    this.#keepAlive.setReferenced(false);
    return this;
  }

  override _write(chunk: Buffer, _encoding: BufferEncoding, done: Callback): void {
    this.#keepAlive.during(this.#child?.write(chunk) ?? Promise.resolve(false)).then(
      (written) => queueMicrotask(() => done(written ? null : systemError('EPIPE', 'write'))),
      (error: unknown) => done(error as Error),
    );
  }

  override _writev(writes: { chunk: Buffer }[], done: Callback): void {
    this._write(Buffer.concat(writes.map(({ chunk }) => chunk)), 'binary', done);
  }

  override _destroy(error: Error | null, done: Callback): void {
    this.#child?.close(0);
    done(error);
  }
}

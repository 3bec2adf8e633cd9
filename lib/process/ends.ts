// The host's ends of a child's pipes. Each stream has one read or write in flight at most, so backpressure reaches the
// pipe. Without a native child, which is the case when the start has failed, an end is closed from the beginning.
import type { Readable } from 'node:stream';

import type { NativeChild } from '../native.js';
import { KeepAlive } from './keep-alive.js';
import { systemError } from './node-errors.js';

export type Callback = (error?: Error | null) => void;

/** An end that the host reads, into one stream at a time. */
export class Source {
  readonly keepAlive = new KeepAlive();
  readonly #child: NativeChild | undefined;
  readonly #fd: number;
  #stream: Readable | undefined;
  #lastRead: Promise<void> = Promise.resolve();
  #isReading = false;
  #ended = false;

  constructor(child: NativeChild | undefined, fd: number) {
    this.#child = child;
    this.#fd = fd;
  }

  /** The stream that it had before ends, and this one gets all that was not read from that. */
  attach(stream: Readable): void {
    const earlier = this.#stream;
    this.#stream = stream;
    if (earlier !== undefined) {
      const encoding = earlier.readableEncoding ?? undefined;
      while (earlier.readableLength > 0) stream.push(earlier.read(), encoding);
      if (this.#ended) stream.push(null);
      else earlier.push(null);
      earlier.resume();
    }
    // Like a socket, it fills its buffer and notices its end before anyone listens.
    stream.read(0);
  }

  read(): void {
    if (this.#isReading) return;
    this.#isReading = true;
    void this.#enqueue(
      (child) => child.read(this.#fd),
      () => (this.#isReading = false),
    );
  }

  /** After the command's exit: takes in the rest of what it wrote, so that `'data'` comes before `'exit'`. */
  catchUp(): Promise<void> {
    return this.#enqueue((child) => child.catchUp(this.#fd));
  }

  /** Closes the pipe, unless another stream has taken over from this one. */
  release(stream: Readable): void {
    if (stream === this.#stream) this.#close();
  }

  #enqueue(read: (child: NativeChild) => Promise<Buffer | null | undefined>, onRead?: () => void): Promise<void> {
    this.#lastRead = this.#lastRead
      .then(() => (this.#ended || !this.#child ? null : this.keepAlive.during(read(this.#child))))
      .then(
        // Outside the promise, so that a listener that throws is an uncaught exception, as it is in Node.
        (chunk) =>
          queueMicrotask(() => {
            onRead?.();
            this.#deliver(chunk ?? null);
          }),
        (error: unknown) => void this.#stream?.destroy(error as Error),
      );
    return this.#lastRead;
  }

  #deliver(chunk: Buffer | null): void {
    if (this.#ended) return;
    if (chunk === null) this.#close();
    this.#stream?.push(chunk);
    if (chunk === null) this.#stream?.read(0);
  }

  #close(): void {
    this.#ended = true;
    this.#child?.closeOutput(this.#fd);
  }
}

/** An end that the host writes to. As a pipe does, it stays open until its last writer has let go. */
export class Sink {
  readonly #child: NativeChild | undefined;
  readonly #fd: number;
  readonly #writers = new Set<object>();

  constructor(child: NativeChild | undefined, fd: number) {
    this.#child = child;
    this.#fd = fd;
  }

  attach(writer: object): void {
    this.#writers.add(writer);
  }

  write(chunk: Buffer, keepAlive: KeepAlive, done: Callback): void {
    keepAlive.during(this.#child?.write(this.#fd, chunk) ?? Promise.resolve(false)).then(
      (written) => queueMicrotask(() => done(written ? null : systemError('EPIPE', 'write'))),
      (error: unknown) => done(error as Error),
    );
  }

  release(writer: object): void {
    this.#writers.delete(writer);
    if (this.#writers.size === 0) this.#child?.closeInput(this.#fd);
  }
}

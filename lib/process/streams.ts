// A child's pipes as Node streams.
import { Duplex, Readable, Writable } from 'node:stream';

import type { Callback, Sink, Source } from './ends.js';
import { KeepAlive } from './keep-alive.js';

/** What lies behind a stream, or behind one of a child's descriptors. */
export interface Ends {
  source?: Source | undefined;
  sink?: Sink | undefined;
}

const ENDS = new WeakMap<object, Ends>();

/** Undefined for anything but a stream of one of hostrun's children. */
export function endsOf(stream: unknown): Ends | undefined {
  return ENDS.get(stream as object);
}

/** stdout or stderr. */
export class OutputStream extends Readable {
  readonly #source: Source;

  constructor(source: Source) {
    super();
    this.#source = source;
    ENDS.set(this, { source });
    source.attach(this);
  }

  ref(): this {
    this.#source.keepAlive.setReferenced(true);
    return this;
  }

  unref(): this {
    this.#source.keepAlive.setReferenced(false);
    return this;
  }

  override _read(): void {
    this.#source.read();
  }

  override _destroy(error: Error | null, done: Callback): void {
    this.#source.release(this);
    done(error);
  }
}

/** stdin. */
export class InputStream extends Writable {
  /** As on the socket that Node gives. */
  readonly readable = false;
  readonly #sink: Sink;
  readonly #keepAlive = new KeepAlive();

  constructor(sink: Sink) {
    super();
    this.#sink = sink;
    ENDS.set(this, { sink });
    sink.attach(this);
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
    this.#sink.write(chunk, this.#keepAlive, done);
  }

  override _writev(writes: { chunk: Buffer }[], done: Callback): void {
    this._write(Buffer.concat(writes.map(({ chunk }) => chunk)), 'binary', done);
  }

  override _destroy(error: Error | null, done: Callback): void {
    this.#sink.release(this);
    done(error);
  }
}

/** A further descriptor. As the socket that Node gives, it ends its own half when the command's half has ended. */
export class DuplexStream extends Duplex {
  readonly #source: Source;
  readonly #sink: Sink;

  constructor(source: Source, sink: Sink) {
    super({ allowHalfOpen: false });
    this.#source = source;
    this.#sink = sink;
    ENDS.set(this, { source, sink });
    source.attach(this);
    sink.attach(this);
    this.on('error', () => {});
  }

  ref(): this {
    this.#source.keepAlive.setReferenced(true);
    return this;
  }

  unref(): this {
    this.#source.keepAlive.setReferenced(false);
    return this;
  }

  override _read(): void {
    this.#source.read();
  }

  override _write(chunk: Buffer, _encoding: BufferEncoding, done: Callback): void {
    this.#sink.write(chunk, this.#source.keepAlive, done);
  }

  override _final(done: Callback): void {
    this.#sink.release(this);
    done();
  }

  override _destroy(error: Error | null, done: Callback): void {
    this.#source.release(this);
    this.#sink.release(this);
    done(error);
  }
}

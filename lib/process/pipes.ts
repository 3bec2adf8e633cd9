// All of a child's pipes: the streams that its caller gets, and those that are joined to another child's.
import { pipeline, Readable, type Writable } from 'node:stream';

import type { NativeChild } from '../native.js';
import { Sink, Source } from './ends.js';
import type { StdioPlan } from './stdio.js';
import { DuplexStream, type Ends, InputStream, OutputStream } from './streams.js';

export class Pipes {
  /** By descriptor. As in Node, it is null where the caller did not ask for a pipe. */
  readonly streams: (Readable | Writable | null)[];
  /** Resolves when the caller's streams have closed. */
  readonly closed: Promise<unknown>;
  /** Resolves when nothing is left to pass to or from another child. Nothing else keeps the host alive for that. */
  readonly relayed: Promise<unknown>;
  readonly #sources: Source[] = [];
  readonly #outputs: Readable[];
  readonly #inputs: Writable[] = [];
  readonly #relays: Promise<void>[] = [];

  constructor(child: NativeChild | undefined, stdio: StdioPlan['stdio'], peers: StdioPlan['peers']) {
    this.streams = stdio.map((entry, fd) => {
      if (entry !== 'pipe') return null;
      const [source, sink] = [new Source(child, fd), new Sink(child, fd)];
      if (fd > 0) this.#sources.push(source);
      const peer = peers[fd];
      if (peer === undefined) return this.#open(fd, source, sink);
      // A child that could not start leaves the other's stream as it was.
      if (child !== undefined) this.#join(source, sink, peer);
      return null;
    });
    this.#outputs = this.streams.filter((stream) => stream instanceof Readable);
    this.closed = Promise.all(this.#outputs.map((output) => new Promise((resolve) => output.once('close', resolve))));
    this.relayed = Promise.all(this.#relays);
  }

  /** After the command's exit: takes in the rest of what it wrote. */
  catchUp(): Promise<unknown> {
    return Promise.all(this.#sources.map((source) => source.catchUp()));
  }

  /** As in Node, output that nobody has asked for by the exit is let go, so that `'close'` can come. */
  release(): void {
    for (const input of this.#inputs) input.destroy();
    process.nextTick(() => {
      for (const output of this.#outputs) if (output.listenerCount('readable') === 0) output.resume();
    });
  }

  #open(fd: number, source: Source, sink: Sink): Readable | Writable {
    if (fd > 2) return new DuplexStream(source, sink);
    return fd === 0 ? this.#input(sink) : new OutputStream(source);
  }

  #input(sink: Sink): InputStream {
    const input = new InputStream(sink);
    this.#inputs.push(input);
    return input;
  }

  /** A direction that the peer lacks is closed. */
  #join(source: Source, sink: Sink, peer: Ends): void {
    if (peer.source) this.#relay(peer.source, this.#input(sink));
    else sink.release(this);
    if (peer.sink) this.#relay(source, new InputStream(peer.sink));
    else new OutputStream(source).destroy();
  }

  /**
   * The descriptor itself cannot be handed on: the host may have read ahead, and its end must not block while a
   * command's must. A failure closes both pipes, which is how the commands learn of it.
   */
  #relay(source: Source, input: InputStream): void {
    const output = new OutputStream(source).unref();
    this.#relays.push(new Promise((resolve) => pipeline(output, input.unref(), () => resolve())));
  }
}

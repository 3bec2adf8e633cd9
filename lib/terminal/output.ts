import { awaitNative, HostrunError } from '../error.js';
import type { NativeTerminal } from '../native.js';

const DONE = { done: true, value: undefined } as const;

/** A terminal's raw bytes, for one reader at a time. The next goes on where the last has left. */
export class RawOutput {
  readonly #native: NativeTerminal;
  #reader: object | undefined;
  /** It outlasts a reader that leaves while it is pending. */
  #read: Promise<Buffer> | undefined;
  #lastBytes = 0;

  constructor(native: NativeTerminal) {
    this.#native = native;
    // Until then nothing is dropped, so that a reader who begins at once gets everything.
    setImmediate(() => native.setHasReader(this.#reader !== undefined));
  }

  /** Not a generator, whose `return` would wait for the command's next output. */
  iterator(): AsyncIterableIterator<Uint8Array> {
    let hasLeft = false;
    const leave = async (): Promise<typeof DONE> => {
      hasLeft = true;
      if (this.#reader === reader) this.#setReader(undefined);
      return DONE;
    };
    const next = async (): Promise<IteratorResult<Uint8Array>> => {
      if (hasLeft) return DONE;
      if (this.#reader === undefined) this.#setReader(reader);
      if (this.#reader !== reader) throw new HostrunError('UNSUPPORTED', 'output() already has a reader');
      const read = (this.#read ??= awaitNative(() => this.#native.read(this.#lastBytes)));
      const value = await read;
      if (hasLeft || this.#read !== read) return next();
      [this.#read, this.#lastBytes] = [undefined, value.length];
      return value.length === 0 ? leave() : { done: false, value };
    };
    const reader: AsyncIterableIterator<Uint8Array> = { next, return: leave, [Symbol.asyncIterator]: () => reader };
    return reader;
  }

  #setReader(reader: object | undefined): void {
    this.#reader = reader;
    this.#native.setHasReader(reader !== undefined);
  }
}

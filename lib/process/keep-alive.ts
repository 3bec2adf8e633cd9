import { holdEventLoop } from '../native.js';

/** Keeps the event loop alive while something is pending, unless its owner has called `unref`. */
export class KeepAlive {
  #referenced = true;
  #pending = 0;
  #holding = false;

  async during<T>(work: Promise<T>): Promise<T> {
    this.#pending++;
    this.#update();
    try {
      return await work;
    } finally {
      this.#pending--;
      this.#update();
    }
  }

  setReferenced(referenced: boolean): void {
    this.#referenced = referenced;
    this.#update();
  }

  #update(): void {
    const hold = this.#referenced && this.#pending > 0;
    if (hold !== this.#holding) holdEventLoop((this.#holding = hold));
  }
}

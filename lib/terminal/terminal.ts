import { abortable, linkAbort } from '../abort.js';
import { awaitNative, callNative } from '../error.js';
import * as native from '../native.js';
import { aName, anArgument, arrayOf, aSignal, aTimeLimit, checkOptions, type Checks, textOrBytes } from '../options.js';
import { PROCESS_CHECKS, type ProcessOptions, toNativeOptions } from '../process/options.js';
import { aPattern, Deadline, DEFAULT_WAIT_MS, Search } from '../search.js';
import { RawOutput } from './output.js';
import { SIZE_CHECKS, type TerminalSize, wholeSize } from './size.js';

/** The options of `Terminal.waitFor`. Neither of them stops the command. */
export interface WaitForOptions {
  /** Gives up after this long. Default: 30 seconds. */
  timeoutMs?: number | undefined;
  /** Gives up when it aborts. If it has already aborted, the call rejects with its reason. */
  signal?: AbortSignal | undefined;
}

/** A command on a terminal of its own. */
export interface Terminal extends AsyncDisposable {
  readonly pid: number;
  /** Resolves when every process is gone and the screen has the last output. */
  readonly exited: Promise<native.Exit>;
  /** Sends SIGHUP and SIGTERM to every process, and SIGKILL after the grace. Harmless if it has ended. */
  stop(): Promise<native.Exit>;
  /** Types, as on a keyboard: Enter is `'\r'`. Resolves when the terminal has taken it all, or has ended. */
  write(data: string | Uint8Array): Promise<void>;
  /** The program in the foreground gets SIGWINCH. */
  resize(size: TerminalSize): void;
  /** What a person would see now, as plain text. */
  screen(): string;
  /**
   * Waits until the pattern is on the screen, or in what has scrolled off it since the last match. Gives the screen, or
   * null if the wait or the command ended first.
   */
  waitFor(pattern: string | RegExp, options?: WaitForOptions): Promise<string | null>;
  /** The raw bytes, for one reader at a time. A slow reader slows the command. */
  output(): AsyncIterable<Uint8Array>;
}

const TERMINAL_CHECKS: Checks<ProcessOptions & TerminalSize> = { ...PROCESS_CHECKS, ...SIZE_CHECKS };
const WAIT_CHECKS: Checks<WaitForOptions> = { timeoutMs: aTimeLimit, signal: aSignal };

/** Starts a command, without a shell, on a terminal of its own. It rejects only if the command cannot start. */
export async function openTerminal(
  command: string,
  args: readonly string[] = [],
  options: ProcessOptions & TerminalSize = {},
): Promise<Terminal> {
  aName(command, 'command');
  arrayOf(anArgument)(args, 'args');
  checkOptions(options, TERMINAL_CHECKS);
  const [size, chosen] = [wholeSize(options), Object.keys(options.extraEnv ?? {})];
  const settings = toNativeOptions({ ...options, drainMs: options.drainMs ?? 0 });
  const { cancellation, release } = linkAbort(options.signal);
  try {
    const opened = await awaitNative(() =>
      native.openTerminal(command, args as string[], settings, size, chosen, cancellation),
    );
    return new OpenTerminal(opened, size, opened.finished().finally(release));
  } catch (error) {
    release();
    throw error;
  }
}

export class OpenTerminal implements Terminal {
  readonly pid: number;
  readonly exited: Promise<native.Exit>;
  readonly #native: native.NativeTerminal;
  readonly #output: RawOutput;
  #size: native.NativeSize;
  /** The last of the writes that are waiting for room. */
  #writing: Promise<void> | undefined;
  /** The offset in the scrolled text at which the next wait begins. */
  #matchedUpTo = 0;

  constructor(terminal: native.NativeTerminal, size: native.NativeSize, exited: Promise<native.Exit>) {
    this.pid = terminal.pid;
    this.exited = exited.finally(() => terminal.declareSize());
    this.#native = terminal;
    this.#output = new RawOutput(terminal);
    this.#size = size;
  }

  stop(): Promise<native.Exit> {
    this.#native.stop();
    return this.exited;
  }

  async write(data: string | Uint8Array): Promise<void> {
    textOrBytes(data, 'data');
    // Copied, since the caller may change its array while this waits.
    const bytes = Buffer.from(data);
    const rest = this.#writing ? bytes : bytes.subarray(this.#native.writeNow(bytes));
    if (rest.length === 0) return;
    const write = (): Promise<void> => awaitNative(() => this.#native.write(rest));
    const writing = (this.#writing = this.#writing?.then(write, write) ?? write());
    await writing.finally(() => {
      if (this.#writing === writing) this.#writing = undefined;
    });
  }

  resize(size: TerminalSize): void {
    checkOptions(size, SIZE_CHECKS, 'size');
    this.#size = wholeSize(size, this.#size);
    callNative(() => this.#native.resize(this.#size));
  }

  screen(): string {
    return callNative(() => this.#native.screen());
  }

  async waitFor(pattern: string | RegExp, options: WaitForOptions = {}): Promise<string | null> {
    aPattern(pattern, 'pattern');
    checkOptions(options, WAIT_CHECKS);
    const { timeoutMs = DEFAULT_WAIT_MS, signal } = options;
    const [search, deadline] = [new Search(pattern), new Deadline(timeoutMs)];
    const isOver = (): boolean => signal?.aborted === true || deadline.isLongPast;
    return abortable(signal, async (cancellation) => {
      for (let since = this.#matchedUpTo, seen = 0; ;) {
        const waitMs = deadline.leftMs;
        const view = await this.#native.view(since, seen, waitMs, cancellation);
        if (view.hasGap) search.restart();
        const after = await search.add(view.scrolled, view.screen, isOver);
        if (after !== null) {
          this.#matchedUpTo = Math.max(this.#matchedUpTo, view.next - Buffer.byteLength(after));
          return view.screen;
        }
        if (view.ended || waitMs === 0 || isOver()) return null;
        [since, seen] = [view.next, view.version];
      }
    });
  }

  output(): AsyncIterable<Uint8Array> {
    return this.#output.iterator();
  }

  async [Symbol.asyncDispose](): Promise<void> {
    await this.stop();
  }
}

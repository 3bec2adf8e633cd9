// A run's progress on stderr: the timeline, and on a terminal a last line that says what is going on.
import type { AgentProgressEvent, AgentResult } from '../index.js';
import { stderr } from './output.js';
import { clip } from './text.js';
import { Timeline } from './timeline.js';
import { duration } from './units.js';

const SPINNER = '⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏';
const FRAME_MS = 100;
const ERASE_LINE = '\r\x1b[K';
const MAX_WARNINGS = 100;

export class Progress {
  readonly #timeline: Timeline;
  readonly #began = performance.now();
  readonly #timer: NodeJS.Timeout | undefined;
  readonly #warned = new Set<string>();
  #state: string;
  /** The last text may be the answer, which belongs on stdout, so it waits for what follows. */
  #held: Extract<AgentProgressEvent, { type: 'text' }> | undefined;

  constructor(agent: string, folder: string) {
    this.#timeline = new Timeline(stderr, { announces: !stderr.isLive, folder });
    this.#state = `starting ${agent}`;
    if (stderr.isLive) this.#timer = setInterval(() => this.#drawStatus(), FRAME_MS);
  }

  add(event: AgentProgressEvent): void {
    this.#state = 'waiting for the model';
    if (event.type === 'started' || event.type === 'unknown') return;
    if ('message' in event && this.#warned.size < MAX_WARNINGS) this.#warned.add(event.message);
    if (this.#held) this.#print(this.#timeline.add(this.#held));
    this.#held = event.type === 'text' && event.parentId === null ? event : undefined;
    if (!this.#held) this.#print(this.#timeline.add(event));
  }

  /** Ends the timeline, and gives the warnings that it has not shown. */
  finish(result: AgentResult): string[] {
    this.stop();
    if (this.#held && !result.finalMessage?.includes(this.#held.text.trim()))
      this.#print(this.#timeline.add(this.#held));
    this.#print(this.#timeline.end());
    return result.warnings.filter((warning) => !this.#warned.has(warning));
  }

  stop(): void {
    clearInterval(this.#timer);
    if (stderr.isLive) stderr.write(ERASE_LINE);
  }

  #print(lines: string[]): void {
    if (lines.length === 0) return;
    if (stderr.isLive) stderr.write(ERASE_LINE);
    stderr.lines(lines);
  }

  #drawStatus(): void {
    const elapsed = performance.now() - this.#began;
    const frame = SPINNER.charAt(Math.floor(elapsed / FRAME_MS) % SPINNER.length);
    // It stays short of the edge, since a line that has wrapped cannot be erased.
    const clock = elapsed < 1000 ? '' : stderr.paint('dim', duration(elapsed));
    const doing = clip(this.#timeline.activity ?? this.#held?.text ?? this.#state, stderr.columns - 14);
    stderr.write(`${ERASE_LINE}  ${stderr.paint('cyan', frame)} ${doing}  ${clock}`);
  }
}

// Turns events into lines, alike for a live run and a saved one.
import type { AgentProgressEvent, ToolCall } from '../index.js';
import type { Output, Style } from './output.js';
import { clip, clipPath, pad, widthOf, wrap } from './text.js';
import { bar, count, duration } from './units.js';

type EventOf<Type> = Extract<AgentProgressEvent, { type: Type }>;
type Ending = Pick<ToolCall, 'exitCode' | 'durationMs'> & { status: ToolCall['status'] | 'started' };

interface OpenCall {
  label: string;
  subject: string;
  isPath: boolean;
  depth: number;
}

export interface TimelineOptions {
  /** Leaves nothing out: long texts, reasoning, whole commands and their output. */
  full?: boolean | undefined;
  /** The duration of a full bar. Without it there are no bars. */
  longestMs?: number | undefined;
  /** Gives each call a line when it starts, too. */
  announces?: boolean | undefined;
  /** The calls that are known to have no result. */
  unfinished?: ReadonlySet<string> | undefined;
  /** Paths in this folder are shown without it. */
  folder: string;
}

const MARKS: Record<Ending['status'], [string, Style]> = {
  started: ['▸', 'dim'],
  completed: ['✓', 'green'],
  failed: ['✗', 'red'],
  denied: ['⊘', 'yellow'],
  unfinished: ['…', 'yellow'],
};
const LABELS = {
  read: 'read',
  edit: 'edit',
  execute: 'run',
  search: 'search',
  fetch: 'fetch',
  subagent: 'agent',
  other: 'tool',
};
const TELLING_FIELDS = ['description', 'pattern', 'query', 'url', 'prompt', 'message'];
const NO_FIGURES = { exitCode: null, durationMs: null };
const [MAX_TEXT_LINES, MAX_ERROR_LINES, MAX_DEPTH, MAX_CALLS, MAX_SUBJECT] = [20, 3, 4, 10_000, 2000];
const [LABEL_COLUMNS, TIME_COLUMNS] = [7, 7];

export class Timeline {
  readonly #output: Output;
  readonly #options: TimelineOptions;
  readonly #open = new Map<string, OpenCall>();
  /** By the call that started it. A subagent in the background outlasts that call. */
  readonly #subagentDepths = new Map<string, number>();
  #lastBlock: 'none' | 'text' | 'rows' = 'none';

  constructor(output: Output, options: TimelineOptions) {
    this.#output = output;
    this.#options = options;
  }

  /** The newest call that is running. */
  get activity(): string | undefined {
    const call = [...this.#open.values()].at(-1);
    return call && `${call.label} ${call.subject}`;
  }

  add(event: AgentProgressEvent): string[] {
    switch (event.type) {
      case 'prompt':
        return this.#block('text', marked(this.#output.paint('cyan', '❯'), '', this.#text(event.text, 2, 'bold')));
      case 'reasoning':
        return this.#options.full ? this.#said(event, 'dim') : [];
      case 'text':
        return this.#said(event);
      case 'tool_call':
        return this.#block('rows', this.#start(event));
      case 'tool_result':
        return this.#block('rows', this.#finish(event));
      case 'retry':
      case 'warning':
        return this.#block('rows', marked(this.#output.paint('yellow', '!'), '  ', this.#text(event.message, 4)));
      default:
        return [];
    }
  }

  /** The calls that never had a result, and a blank line if anything has been shown. */
  end(): string[] {
    const lines = this.#block(
      'rows',
      [...this.#open.keys()].flatMap((id) => this.#abandon(id)),
    );
    return this.#lastBlock === 'none' ? [] : [...lines, ''];
  }

  /** Rows stay together, and a text has a blank line on each side. */
  #block(kind: 'text' | 'rows', lines: string[]): string[] {
    if (lines.length === 0) return lines;
    const isApart = this.#lastBlock !== 'none' && (kind === 'text' || this.#lastBlock === 'text');
    this.#lastBlock = kind;
    return isApart ? ['', ...lines] : lines;
  }

  #said({ text, parentId }: EventOf<'text' | 'reasoning'>, style?: Style): string[] {
    const depth = this.#depthUnder(parentId);
    const lines = this.#text(text, depth * 2 + 2, style).map((line) => this.#margin(depth) + line);
    return this.#block(depth === 0 ? 'text' : 'rows', lines);
  }

  #text(text: string, indent: number, style?: Style): string[] {
    if (text.trim() === '') return [];
    const all = wrap(text, this.#output.columns - indent);
    const shown = this.#options.full || all.length <= MAX_TEXT_LINES + 1 ? all : all.slice(0, MAX_TEXT_LINES);
    const lines = shown.map((line) => (style ? this.#output.paint(style, line) : line));
    if (shown !== all) lines.push(this.#output.paint('dim', `… ${count(all.length - shown.length, 'more line')}`));
    return lines;
  }

  #start(event: EventOf<'tool_call'>): string[] {
    const { full, announces, unfinished, folder } = this.#options;
    const subject = subjectOf(event, folder).slice(0, full ? undefined : MAX_SUBJECT);
    const isPath = event.command === null && event.paths.length === 1 && ['read', 'edit'].includes(event.kind);
    const call = { label: LABELS[event.kind], subject, isPath, depth: this.#depthUnder(event.parentId) };
    const [oldest] = this.#open.keys();
    const lines = this.#abandon(this.#open.size >= MAX_CALLS && oldest !== undefined ? oldest : event.id);
    this.#open.set(event.id, call);
    const isSubagent = event.kind === 'subagent';
    if (isSubagent && this.#subagentDepths.size < MAX_CALLS) this.#subagentDepths.set(event.id, call.depth + 1);
    if (unfinished?.has(event.id)) return [...lines, ...this.#abandon(event.id)];
    return announces || isSubagent ? [...lines, ...this.#row(call, { status: 'started', ...NO_FIGURES })] : lines;
  }

  #finish(event: EventOf<'tool_result'>): string[] {
    const call = this.#open.get(event.id);
    if (!call) return [];
    this.#open.delete(event.id);
    const row = this.#row(call, event);
    if (event.output.trim() === '' || (event.status === 'completed' && !this.#options.full)) return row;
    const all = wrap(event.output, this.#output.columns - call.depth * 2 - LABEL_COLUMNS - 4);
    const shown = this.#options.full ? all : all.filter((line) => line !== '').slice(-MAX_ERROR_LINES);
    return [...row, ...shown.map((line) => this.#beneath(call, this.#output.paint('dim', line)))];
  }

  #abandon(id: string): string[] {
    const call = this.#open.get(id);
    this.#open.delete(id);
    return call ? this.#row(call, { status: 'unfinished', ...NO_FIGURES }) : [];
  }

  #row(call: OpenCall, { status, exitCode, durationMs }: Ending): string[] {
    const [output, { longestMs, full }] = [this.#output, this.#options];
    const barColumns = longestMs === undefined ? 0 : Math.floor(output.columns / 6);
    const room = output.columns - call.depth * 2 - 4 - LABEL_COLUMNS - TIME_COLUMNS - 1 - barColumns;
    const [mark, style] = MARKS[status];
    // In words too, since a mark and a colour are easily missed.
    const word = exitCode ? `exit ${exitCode}` : status === 'started' || status === 'completed' ? '' : status;
    const note = word && ` ${word}`;
    const columns = Math.max(room - note.length, 4);
    const [first = '', ...rest] = full
      ? wrap(call.subject, columns)
      : [(call.isPath ? clipPath : clip)(call.subject, columns)];
    const gap = ' '.repeat(Math.max(room - widthOf(first) - note.length, 0));
    const time = durationMs === null ? '' : output.paint('dim', duration(durationMs).padStart(TIME_COLUMNS));
    const share =
      durationMs === null || !longestMs ? '' : output.paint('cyan', bar(durationMs / longestMs, barColumns));
    const lead = `${this.#margin(call.depth)}${output.paint(style, mark)} ${output.paint('dim', pad(call.label, LABEL_COLUMNS))}`;
    const line = `${lead}${first}${gap}${output.paint(style, note)}${time} ${share}`;
    return [line, ...rest.map((more) => this.#beneath(call, more))];
  }

  #beneath({ depth }: OpenCall, line: string): string {
    return this.#margin(depth) + ' '.repeat(LABEL_COLUMNS + 2) + line;
  }

  #margin(depth: number): string {
    return `  ${this.#output.paint('dim', '│ '.repeat(depth))}`;
  }

  #depthUnder(parentId: string | null): number {
    return parentId === null ? 0 : Math.min(this.#subagentDepths.get(parentId) ?? 1, MAX_DEPTH);
  }
}

function marked(mark: string, margin: string, lines: string[]): string[] {
  return lines.map((line, index) => `${margin}${index === 0 ? mark : ' '} ${line}`);
}

function subjectOf({ kind, name, input, command, paths }: EventOf<'tool_call'>, folder: string): string {
  if (command !== null) return command;
  const fields = Object(input) as Record<string, unknown>;
  if (kind === 'other') return Object.keys(fields).length === 0 ? name : `${name} ${JSON.stringify(input)}`;
  const files = paths.map((path) => (path.startsWith(`${folder}/`) ? path.slice(folder.length + 1) : path)).join(', ');
  if (files && (kind === 'read' || kind === 'edit')) return files;
  const told = TELLING_FIELDS.map((field) => fields[field]).find((value) => typeof value === 'string');
  return [told, files].filter(Boolean).join(' in ') || name;
}

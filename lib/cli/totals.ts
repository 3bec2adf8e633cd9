// The closing summary of a run.
import type { AgentSummary, AgentUsage, ToolCall } from '../index.js';
import type { Output } from './output.js';
import { pad, wrap } from './text.js';
import { duration, grouped } from './units.js';

const OUTCOMES = {
  completed: ['green', '✓ Completed'],
  failed: ['red', '✗ Failed'],
  incomplete: ['yellow', '… Incomplete'],
} as const;
const LABEL_COLUMNS = 9;
const MAX_LINES = 12;

/** `notes` are the warnings that the timeline has not shown. */
export function totals(output: Output, summary: AgentSummary, notes: string[], durationMs?: number): string[] {
  const { agent, outcome, failure, models, toolCalls, usage, sessionId } = summary;
  const [style, verdict] = OUTCOMES[outcome];
  const field = (label: string, text: string | null): string[] => {
    if (!text) return [];
    const all = wrap(text, output.columns - LABEL_COLUMNS - 2);
    const lines = all.length > MAX_LINES ? [...all.slice(0, MAX_LINES), '…'] : all;
    return lines.map((line, index) => `  ${output.paint('dim', pad(index === 0 ? label : '', LABEL_COLUMNS))}${line}`);
  };
  const time = durationMs === undefined ? '' : ` ${outcome === 'completed' ? 'in' : 'after'} ${duration(durationMs)}`;
  return [
    output.paint(style, verdict) + time,
    ...field('Cause', failure && `${failure.message} (${failure.kind})`),
    ...field('Agent', models.length === 0 ? agent : `${agent}, with ${models.join(', ')}`),
    ...field('Calls', callsOf(toolCalls)),
    ...field('Tokens', usage ? tokensOf(usage) : 'not reported'),
    ...field(
      'Cost',
      typeof usage?.costUsd === 'number' ? `$${usage.costUsd.toFixed(usage.costUsd < 1 ? 4 : 2)}` : null,
    ),
    ...field('Session', sessionId),
    ...notes.flatMap((note) => field('Warning', note)),
  ];
}

function callsOf(calls: ToolCall[]): string {
  if (calls.length === 0) return 'none';
  const mishaps = (['failed', 'denied', 'unfinished'] as const).flatMap((status) => {
    const { length } = calls.filter((call) => call.status === status);
    return length === 0 ? [] : `${grouped(length)} ${status}`;
  });
  // A subagent's time has that of its own calls in it.
  const times = calls.flatMap(({ kind, durationMs }) => (kind === 'subagent' ? [] : (durationMs ?? [])));
  const sum = duration(times.reduce((total, time) => total + time, 0));
  const time = times.length === 0 ? '' : `, ${sum} in tools`;
  return `${grouped(calls.length)}${mishaps.length === 0 ? '' : ` (${mishaps.join(', ')})`}${time}`;
}

function tokensOf({ inputTokens, cachedInputTokens, outputTokens }: AgentUsage): string {
  const cached = cachedInputTokens === 0 ? '' : ` (${grouped(cachedInputTokens)} cached)`;
  return `${grouped(inputTokens)} in${cached}, ${grouped(outputTokens)} out`;
}

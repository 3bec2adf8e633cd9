// hostrun show: a saved conversation as a timeline.
import { readTrajectory, readTranscript, summarizeFile } from '../index.js';
import { COMMON_FLAGS, parse, UsageError } from './flags.js';
import { outputLost, stdout } from './output.js';
import { Timeline } from './timeline.js';
import { totals } from './totals.js';

const HELP = `Usage: hostrun show [flags] FILE

Shows a transcript, one of Claude's session logs or one of Codex's rollouts:
what was said, each call with its duration, and the totals.

      --full  Leave nothing out: long texts, reasoning and each call's output
      --json  Print the summary as JSON
      --atif  Print the conversation as an ATIF trajectory
`;

const FLAGS = { ...COMMON_FLAGS, full: { type: 'boolean' }, atif: { type: 'boolean' } } as const;

/** A full bar for a few milliseconds would look like something slow. */
const SHORTEST_SCALE_MS = 1000;

export async function show(args: string[]): Promise<number> {
  const { values, positionals } = parse(args, FLAGS);
  if (values.help) return (stdout.write(HELP), 0);
  const [file] = positionals;
  if (!file || positionals.length > 1) throw new UsageError('give one file to show');
  if ([values.full, values.json, values.atif].filter(Boolean).length > 1)
    throw new UsageError('give only one of --full, --json and --atif');

  if (values.atif) stdout.json(await readTrajectory(file));
  else if (values.json) stdout.json(await summarizeFile(file));
  else await draw(file, values.full);
  return 0;
}

/** Reads the file twice, first for the scale of the bars, so that a log of any size needs little memory. */
async function draw(file: string, full: boolean | undefined): Promise<void> {
  const { toolCalls, warnings } = await summarizeFile(file);
  const times = toolCalls.flatMap(({ durationMs }) => durationMs ?? []);
  const unfinished = new Set(toolCalls.map(({ id }) => id));
  // An id can come again in a later turn.
  for (const { id, status } of toolCalls) if (status !== 'unfinished') unfinished.delete(id);
  const longestMs = times.length === 0 ? undefined : Math.max(SHORTEST_SCALE_MS, ...times);
  const timeline = new Timeline(stdout, { full, longestMs, unfinished, folder: process.cwd() });
  const notes = new Set(warnings);

  for await (const event of readTranscript(file)) {
    if (event.type === 'warning' || event.type === 'retry') notes.delete(event.message);
    if (event.type === 'result') stdout.lines([...timeline.end(), ...totals(stdout, event.result, [...notes])]);
    else stdout.lines(timeline.add(event));
    await stdout.drained();
    if (outputLost.aborted) return;
  }
}

// Reads a saved conversation back, as events or as one document.
import { resolve } from 'node:path';

import { awaitNative, callNative } from '../error.js';
import * as native from '../native.js';
import { aName, checkOptions, type Checks } from '../options.js';
import { disposable } from './events.js';
import { anAgent, someSavedEvents } from './options.js';
import { type AgentEvent, parseSummary } from './results.js';

/** The options of `readTranscript`. */
export interface ReadTranscriptOptions {
  /** Default: told from the file. */
  agent?: native.Agent | undefined;
  /** The types of event to give. Default: those of `streamAgent`, and `prompt`. */
  events?: readonly AgentEvent['type'][] | undefined;
}

const READ_CHECKS: Checks<ReadTranscriptOptions> = { agent: anAgent, events: someSavedEvents };

/**
 * Gives the events of any file that `summarizeFile` reads, and last its summary.
 *
 * The file is read as the loop asks for more, and is closed when the loop ends.
 */
export function readTranscript(
  path: string,
  options: ReadTranscriptOptions = {},
): AsyncGenerator<AgentEvent<native.AgentSummary>, void, undefined> {
  aName(path, 'path');
  checkOptions(options, READ_CHECKS);
  const [file, agent, events] = [resolve(path), options.agent, options.events?.slice()];
  return disposable(generate(() => native.openTranscript(file, agent, events)));
}

async function* generate(
  open: () => native.NativeTranscript,
): AsyncGenerator<AgentEvent<native.AgentSummary>, void, undefined> {
  const transcript = callNative(open);
  const next = (): Promise<string | null | undefined> => awaitNative(() => transcript.next());
  let summary: Promise<string>;
  try {
    for (let batch = await next(); batch; batch = await next()) {
      for (const event of JSON.parse(batch) as native.AgentProgressEvent[]) yield event;
    }
  } finally {
    summary = awaitNative(() => transcript.close());
    // A consumer that leaves early has no use for an error in the rest.
    await Promise.allSettled([summary]);
  }
  yield { type: 'result', result: parseSummary(await summary) };
}

/** Gives any file that `summarizeFile` reads in ATIF, the format of Harbor and its viewers. */
export async function readTrajectory(path: string): Promise<object> {
  aName(path, 'path');
  return JSON.parse(await awaitNative(() => native.readTrajectory(path)));
}

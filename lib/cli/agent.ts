// hostrun agent: one run, with its progress on stderr and its answer on stdout.
import { resolve } from 'node:path';

import { type Access, type Agent, type AgentResult, runAgent, type RunAgentOptions, streamAgent } from '../index.js';
import { interruption, TIMED_OUT } from './ending.js';
import { withTypedLimit } from './flag-names.js';
import { COMMON_FLAGS, parse, type Parsed, toAmount, toCount, toMilliseconds, UsageError } from './flags.js';
import { stderr, stdout } from './output.js';
import { notesOn, PROCESS_FLAGS, PROCESS_HELP, toProcessOptions } from './process-flags.js';
import { Progress } from './progress.js';
import { TESTED_VERSIONS } from './tested-versions.js';
import { clean, wrap } from './text.js';
import { totals } from './totals.js';

const HELP = `Usage: hostrun agent [flags] NAME PROMPT

Gives an agent one prompt. The answer goes to stdout, and the progress and the
summary to stderr. A PROMPT of - is read from stdin.
NAME is ${Object.keys(TESTED_VERSIONS).join(', ')}, or acp with --binary.

Agent:
  -a, --access LEVEL      read (the default), edit or full
  -m, --model NAME        The model
      --effort LEVEL      The reasoning effort, in the CLI's own words
      --instructions TEXT Add this to the system prompt
      --resume SESSION    Go on with that conversation
      --max-tokens N      End the turn past this many tokens
      --max-cost USD      End the turn past this cost
      --idle-timeout TIME Stop after this long without output
      --binary PATH       The CLI, if it is not NAME on PATH
      --arg=ARGUMENT      A further argument for the CLI; can be repeated
      --transcript FILE   Save the CLI's output, for 'hostrun show'
  -q, --quiet             Show no progress, and no summary unless it fails
      --json              Print the whole result as JSON, in place of the answer

${PROCESS_HELP}`;

const FLAGS = {
  ...COMMON_FLAGS,
  ...PROCESS_FLAGS,
  access: { type: 'string', short: 'a' },
  model: { type: 'string', short: 'm' },
  effort: { type: 'string' },
  instructions: { type: 'string' },
  resume: { type: 'string' },
  'max-tokens': { type: 'string' },
  'max-cost': { type: 'string' },
  'idle-timeout': { type: 'string' },
  binary: { type: 'string' },
  arg: { type: 'string', multiple: true },
  transcript: { type: 'string' },
  quiet: { type: 'boolean', short: 'q' },
} as const;

const MAX_PROMPT_BYTES = 64 * 1024 * 1024;

export async function agent(args: string[]): Promise<number> {
  const { values, positionals } = parse(args, FLAGS);
  if (values.help) return (stdout.write(HELP), 0);
  const [name, prompt] = positionals;
  if (name === undefined || prompt === undefined || positionals.length > 2)
    throw new UsageError("give an agent's name and one prompt, in quotes");
  const options = { ...toOptions(name, values), prompt: prompt === '-' ? await readStdin() : prompt };

  const signal = interruption();
  const { result, notes } = await (values.quiet ? runQuietly : follow)({ ...options, signal });
  const answer = result.finalMessage?.trimEnd();
  if (values.json) stdout.json(result);
  else if (answer && stdout.isLive) stdout.lines(wrap(answer, stdout.columns));
  else if (answer) stdout.write(`${clean(answer)}\n`);
  await stdout.drained();
  const isBelowAnswer = stdout.isLive && (answer || values.json);
  if (!values.quiet || result.failure) {
    const summary = totals(
      stderr,
      withTypedLimit(result, values),
      [...notes, ...notesOn(result.exit)],
      result.exit.durationMs,
    );
    stderr.lines(isBelowAnswer ? ['', ...summary] : summary);
  }

  if (result.outcome === 'completed') return 0;
  if (signal.aborted) return signal.reason as number;
  return result.failure?.kind === 'timeout' || result.failure?.kind === 'idle' ? TIMED_OUT : 1;
}

/** The library checks the names and levels. */
function toOptions(name: string, values: Parsed<typeof FLAGS>['values']): Omit<RunAgentOptions, 'prompt'> {
  const { model, effort, instructions, resume, binary } = values;
  return {
    ...toProcessOptions(values),
    agent: name as Agent,
    access: values.access as Access | undefined,
    model,
    effort,
    instructions,
    resume,
    binary,
    args: values.arg,
    transcriptPath: values.transcript,
    maxTokens: toCount(values['max-tokens'], '--max-tokens'),
    maxCostUsd: toAmount(values['max-cost'], '--max-cost'),
    idleTimeoutMs: toMilliseconds(values['idle-timeout'], '--idle-timeout'),
  };
}

async function follow(options: RunAgentOptions): Promise<{ result: AgentResult; notes: string[] }> {
  const progress = new Progress(options.agent, resolve(options.cwd ?? ''));
  try {
    for await (const event of streamAgent(options)) {
      if (event.type === 'result') return { result: event.result, notes: progress.finish(event.result) };
      progress.add(event);
      await stderr.drained();
    }
    throw new Error('the run gave no result');
  } finally {
    progress.stop();
  }
}

async function runQuietly(options: RunAgentOptions): Promise<{ result: AgentResult; notes: string[] }> {
  const result = await runAgent(options);
  return { result, notes: result.warnings };
}

async function readStdin(): Promise<string> {
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of process.stdin as AsyncIterable<Buffer>) {
    size += chunk.length;
    if (size > MAX_PROMPT_BYTES) throw new UsageError('the prompt on stdin is larger than 64 MiB');
    chunks.push(chunk);
  }
  const bytes = Buffer.concat(chunks);
  try {
    return new TextDecoder(bytes[0] === 0xff ? 'utf-16le' : 'utf-8', { fatal: true }).decode(bytes);
  } catch {
    throw new UsageError('the prompt on stdin is not UTF-8 text');
  }
}

// hostrun run: a command on hostrun's own streams.
import { parseArgs } from 'node:util';

import { type Child, type Exit, spawn } from '../index.js';
import { onWindows } from '../windows.js';
import { exitCodeOfSignal, onEndingSignal, TIMED_OUT } from './ending.js';
import { COMMON_FLAGS, parse, UsageError } from './flags.js';
import { complain, stdout } from './output.js';
import { notesOn, PROCESS_FLAGS, PROCESS_HELP, toProcessOptions } from './process-flags.js';

const HELP = `Usage: hostrun run [flags] -- COMMAND [ARGUMENT…]

Runs a command, and ends all that it started. It passes on the streams, signals
and exit code. Its own codes are 124 for a timeout, 125 for its own failure,
126 if the command cannot be executed, and 127 if it is not found.

      --json              Print how it ended; the command's stdout is stderr

${PROCESS_HELP}`;

const FLAGS = { ...COMMON_FLAGS, ...PROCESS_FLAGS };
const DEFAULT_GRACE_MS = 2000;

export async function run(args: string[]): Promise<number> {
  const [own, [command, ...commandArgs]] = splitAtCommand(args);
  const { values } = parse(own, FLAGS);
  if (values.help) return (stdout.write(HELP), 0);
  if (command === undefined) throw new UsageError('give a command to run');
  const options = toProcessOptions(values);

  const signals = passOnSignals(() => child, options.killGraceMs ?? DEFAULT_GRACE_MS);
  const child: Child = spawn(command, commandArgs, { ...options, stdio: [0, values.json ? 2 : 1, 2] });
  // `exited` rejects too, and with the true cause.
  child.on('error', () => {});
  const exit = await child.exited;

  const limits: Partial<Record<Exit['reason'], string>> = {
    timeout: `the command ran past --timeout ${values.timeout}, and was stopped`,
    memory: `the command went over --max-memory ${values['max-memory']}, and was killed`,
    processes: `the command went over --max-processes ${values['max-processes']}, and was killed`,
  };
  if (values.json) stdout.json(exit);
  else for (const note of [limits[exit.reason] ?? [], notesOn(exit)].flat()) complain(note);
  return exitCodeOf(exit, signals.first);
}

/** The command begins after `--`, or at the first word that is no flag. All that follows is its own. */
function splitAtCommand(args: string[]): [string[], string[]] {
  const { tokens } = parseArgs({ args, options: FLAGS, strict: false, tokens: true });
  const first = tokens.find(({ kind }) => kind !== 'option');
  if (!first) return [args, []];
  return [args.slice(0, first.index), args.slice(first.index + (first.kind === 'positional' ? 0 : 1))];
}

/** The command has a session of its own, so the terminal's signals reach only this process. */
function passOnSignals(child: () => Child, graceMs: number): { first?: NodeJS.Signals } {
  const seen: { first?: NodeJS.Signals } = {};
  onEndingSignal((name) => {
    seen.first ??= name;
    // There a signal would end it at once, and the console that it shares has told it already.
    if (!onWindows) child().kill(name);
    setTimeout(() => void child().stop(), graceMs).unref();
  });
  if (onWindows) return seen;
  for (const name of ['SIGUSR1', 'SIGUSR2', 'SIGWINCH'] as const) process.on(name, () => child().kill(name));
  process.on('SIGTSTP', async () => {
    await child().pause();
    process.kill(process.pid, 'SIGSTOP');
  });
  process.on('SIGCONT', () => void child().resume());
  return seen;
}

function exitCodeOf({ reason, exitCode, signal }: Exit, received: NodeJS.Signals | undefined): number {
  if (reason === 'timeout') return TIMED_OUT;
  if (reason === 'memory' || reason === 'processes') return exitCodeOfSignal('SIGKILL');
  if (reason === 'stopped' && received) return exitCodeOfSignal(received);
  return exitCode ?? (signal === null ? 125 : exitCodeOfSignal(signal));
}

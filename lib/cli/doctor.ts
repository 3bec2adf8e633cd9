// hostrun doctor: what works on this machine.
import { type Checkup, checkUp } from './checkup.js';
import { interruption } from './ending.js';
import { COMMON_FLAGS, parse, toMilliseconds, UsageError } from './flags.js';
import { stdout } from './output.js';
import { pad, wrap } from './text.js';

const HELP = `Usage: hostrun doctor [flags]

Tries the containment and each sandbox, and asks each agent's CLI for its
version. It reads no login and calls no model.

  -t, --timeout TIME  For each try (default 30s)
      --json          Print the findings as JSON
`;

const FLAGS = { ...COMMON_FLAGS, timeout: { type: 'string', short: 't' } } as const;
const DEFAULT_TIMEOUT_MS = 30_000;
const MARKS = { '✓': 'green', '!': 'yellow', '✗': 'red', '·': 'dim' } as const;
const NAME_COLUMNS = 15;

export async function doctor(args: string[]): Promise<number> {
  const { values, positionals } = parse(args, FLAGS);
  if (values.help) return (stdout.write(HELP), 0);
  if (positionals.length > 0) throw new UsageError(`doctor takes no argument, but got '${positionals[0]}'`);
  const signal = interruption();
  const found = await checkUp(toMilliseconds(values.timeout, '--timeout') ?? DEFAULT_TIMEOUT_MS, signal);
  if (signal.aborted) return signal.reason as number;
  if (values.json) stdout.json(found);
  else stdout.lines(report(found));
  return found.containment.problem === null ? 0 : 1;
}

function report({ version, runtime, platform, containment, sandbox, agents }: Checkup): string[] {
  const heading = (text: string): string[] => ['', stdout.paint('bold', text)];
  return [
    `hostrun ${version}, on ${runtime} for ${platform}`,
    ...heading('Containment'),
    ...containmentRow(containment),
    ...(containment.cgroup
      ? row('✓', 'cgroup', 'can be added, and holds even if the keeper is killed')
      : row('·', 'cgroup', 'optional; it needs a cgroup v2 that you can write to')),
    ...heading('Sandbox'),
    ...sandbox.flatMap(({ backend, problem }) =>
      problem === null
        ? row('✓', backend, backend === 'landlock' ? 'works; it is weaker, and used only when named' : 'works')
        : row('✗', backend, problem),
    ),
    ...heading('Agents'),
    ...agents.flatMap(agentRow),
  ];
}

function containmentRow({ kind, problem }: Checkup['containment']): string[] {
  if (problem !== null) return row('✗', kind ?? 'none', problem);
  if (kind === 'process-group') return row('!', kind, 'a daemon whose parent has exited can escape');
  return row('✓', String(kind), 'every process of a run is ended, even if the host is killed');
}

function agentRow({ agent, installed, version, tested, problem }: Checkup['agents'][number]): string[] {
  const beside = (found: string): string => `${pad(found, 14)} tested with ${tested}`;
  if (!installed) return row('·', agent, beside('not on PATH'));
  if (version === null) return row('✗', agent, `${beside('unknown')}\n${problem}`);
  return row(version === tested ? '✓' : '!', agent, beside(version));
}

function row(mark: keyof typeof MARKS, name: string, text: string): string[] {
  const lead = `  ${stdout.paint(MARKS[mark], mark)} ${pad(name, NAME_COLUMNS)}`;
  const indent = NAME_COLUMNS + 4;
  return wrap(text, stdout.columns - indent).map((line, index) => (index === 0 ? lead : ' '.repeat(indent)) + line);
}

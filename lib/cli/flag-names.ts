// The library's messages name its options, where the user of the command has typed flags.
import type { AgentSummary } from '../index.js';

const FLAGS: Record<string, string> = {
  access: '--access',
  args: '--arg',
  binary: '--binary',
  cwd: '--cwd',
  effort: '--effort',
  extraEnv: '--env',
  idleTimeoutMs: '--idle-timeout',
  instructions: '--instructions',
  maxCostUsd: '--max-cost',
  maxMemoryBytes: '--max-memory',
  maxProcesses: '--max-processes',
  maxTokens: '--max-tokens',
  model: '--model',
  resume: '--resume',
  sandbox: '--sandbox',
  'sandbox.backends': '--backend',
  'sandbox.hide': '--hide',
  'sandbox.network': '--network',
  'sandbox.ports': '--port',
  'sandbox.read': '--read',
  'sandbox.write': '--write',
  timeoutMs: '--timeout',
  transcriptPath: '--transcript',
};

/** The user's own text is in quotes or in a path. A plain word is a name only in backticks, or before "must". */
const NAMES =
  /"(?:\\.|[^"\\])*"|(?:option )?`([\w.]+)`|^(\w+)(?= must )|(?<!\S)(sandbox\.[a-z]+|[a-z]+[A-Z]\w+)(?:\[\d+\])?(?=[.,]?(?:\s|$))/g;

/** The failures that hostrun words itself. Any other message is the CLI's, or the API's. */
const LIMITS = new Set(['timeout', 'idle', 'budget', 'memory', 'processes']);

export function withFlags(message: string): string {
  return message.replace(NAMES, (whole, quoted, first, plain) => {
    const name = quoted ?? first ?? plain;
    return Object.hasOwn(FLAGS, name) ? String(FLAGS[name]) : whole;
  });
}

/** Gives a limit that ended a run as it was typed, and not in milliseconds or bytes. */
export function withTypedLimit<Summary extends AgentSummary>(
  summary: Summary,
  values: Record<string, unknown>,
): Summary {
  const { failure } = summary;
  if (!failure || !LIMITS.has(failure.kind)) return summary;
  const message = withFlags(failure.message).replace(/--([a-z-]+) \([\d.]+\)/, (whole, flag) =>
    values[flag] ? `--${flag} ${values[flag]}` : whole,
  );
  return { ...summary, failure: { ...failure, message } };
}

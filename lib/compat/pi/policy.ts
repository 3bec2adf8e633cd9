// A search of a command's text for well-known mistakes. It parses no shell syntax, and it is no sandbox.
//
// A model writes this text, so each search takes linear time.
import type { WorkerStartInput } from './types.js';

/** `review` means that a person has to approve. */
export type PolicyDecision = 'allow' | 'review' | 'deny';

/** A decision, with a sentence that explains it. */
export interface PolicyResult {
  decision: PolicyDecision;
  reason: string;
}

const DESTRUCTIVE = anyOf(
  /--dangerously-skip-permissions/,
  /--permission-mode\s+(?:bypassPermissions|dontAsk)/,
  /\brm\s+-rf\s+\//,
  /\bmkfs[.\s]/,
  /\bdd\s+if=/,
  /:\(\)\s*\{\s*:\|/,
  /\b(?:poweroff|reboot|shutdown)\b/,
);

const HARD_TO_UNDO = anyOf(
  /\bgit\s+(?:merge|push|rebase|reset\s+--hard)\b/,
  /\b(?:p?npm|yarn)\s+publish\b/,
  /\bch(?:mod|own)\b/,
);

/** Judges a command line. Case does not matter, and an argument that only mentions a pattern matches it too. */
export function evaluateCommand(command: string, args: readonly string[] = []): PolicyResult {
  const text = [command, ...args].join(' ').trim();
  if (text === '') return { decision: 'deny', reason: 'empty command' };
  if (DESTRUCTIVE.test(text)) return { decision: 'deny', reason: 'command matches a prohibited destructive pattern' };
  if (HARD_TO_UNDO.test(text) || runsDownload(text)) return review('command requires explicit human approval');
  return { decision: 'allow', reason: 'command is outside the default high-risk set' };
}

/** Judges a permission request. A `Bash` call is judged by its command, and any other needs review. */
export function evaluatePermission(toolName: string, input: unknown): PolicyResult {
  if (toolName === 'AskUserQuestion') return review('Claude requested an interactive product decision');
  if (toolName !== 'Bash') return review(`unknown Claude tool requires review: ${toolName}`);
  const line = (input as { command?: unknown } | null | undefined)?.command;
  if (typeof line !== 'string' || line === '') return review('Bash request has no recognizable command');
  return evaluateCommand('bash', ['-lc', line]);
}

/** Throws unless the command is allowed, or needs review and a person has approved it and said why. */
export function assertSafeWorkerCommand(
  command: string,
  args: readonly string[] = [],
  approval?: WorkerStartInput['approval'],
): void {
  const { decision, reason } = evaluateCommand(command, args);
  const approved = approval?.actor === 'human' && typeof approval.reason === 'string' && approval.reason.trim() !== '';
  if (decision === 'deny' || (decision === 'review' && !approved)) {
    throw new Error(`Worker command blocked by policy (${decision}): ${reason}`);
  }
}

/** Whether a pipe into a shell follows `curl` or `wget` on one line. The shell's name may be on the next. */
function runsDownload(text: string): boolean {
  let downloading = false;
  for (const [, download, shell] of text.matchAll(
    /\b(curl|wget)\b|(\|(?=\s*(?:\/(?:[^\s|]*\/)?)?(?:ba|z)?sh\b))|\n/gi,
  )) {
    if (shell === undefined) downloading = download !== undefined;
    else if (downloading) return true;
  }
  return false;
}

function review(reason: string): PolicyResult {
  return { decision: 'review', reason };
}

function anyOf(...patterns: RegExp[]): RegExp {
  return new RegExp(patterns.map(({ source }) => source).join('|'), 'i');
}

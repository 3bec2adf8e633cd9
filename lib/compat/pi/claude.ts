// What the `claude-jsonl` transport adds to a command line, and writes to the CLI.
import { piPermissionFrame } from '../../native.js';
import type { PermissionDecision } from './types.js';

const PROTOCOL = [
  ['--input-format', 'stream-json'],
  ['--output-format', 'stream-json'],
  ['--permission-prompt-tool', 'stdio'],
] as const;

const CHOOSES_SESSION = /^--(?:continue|fork-session|resume|session-id)(?:=|$)/;
const TAKES_SESSION = new Set(['--resume', '--session-id']);

/** `args` with whichever of the protocol's flags it lacks. Throws if it asks for another protocol. */
export function withProtocolFlags(args: readonly string[]): string[] {
  const added = args.includes('-p') || args.includes('--print') ? [] : ['-p'];
  for (const [flag, wanted] of PROTOCOL) {
    const given = valuesOf(flag, args);
    if (given.some((value) => value !== wanted)) throw new Error(`${flag} must be ${wanted} in claude-jsonl mode`);
    if (given.length === 0) added.push(flag, wanted);
  }
  return [...args, ...added, ...(args.includes('--verbose') ? [] : ['--verbose'])];
}

/** `args` with `--resume sessionId` in place of whatever chose their conversation. */
export function resuming(sessionId: string, args: readonly string[]): string[] {
  if (args.includes('--no-session-persistence')) {
    throw new Error(`session ${sessionId} was started with --no-session-persistence and cannot be resumed`);
  }
  const kept = args.filter((arg, index) => {
    // The CLI's `-c` would outrank `--resume`. One with a value is a launcher's, as in `sh -c`.
    if (arg === '-c') return isValue(args[index + 1]);
    return !CHOOSES_SESSION.test(arg) && !(isValue(arg) && TAKES_SESSION.has(args[index - 1] ?? ''));
  });
  return [...kept, '--resume', sessionId];
}

export function permissionFrame(
  requestId: string,
  toolUseId: string,
  decision: PermissionDecision,
  updatedInput: unknown,
): string {
  // The CLI takes a null `updatedInput`, or a denial without a message, for a protocol error.
  const answer =
    decision.behavior === 'allow'
      ? { updatedInput: JSON.stringify(updatedInput ?? undefined) }
      : { denial: decision.message ?? 'permission denied by supervisor' };
  return piPermissionFrame(requestId, toolUseId, answer);
}

function isValue(arg: string | undefined): boolean {
  return arg !== undefined && !arg.startsWith('-');
}

function valuesOf(flag: string, args: readonly string[]): (string | undefined)[] {
  return args.flatMap((arg, index) => {
    if (arg === flag) return [args[index + 1]];
    return arg.startsWith(`${flag}=`) ? [arg.slice(flag.length + 1)] : [];
  });
}

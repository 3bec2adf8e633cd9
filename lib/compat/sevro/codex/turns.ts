import * as native from '../../../native.js';
import { turnTimeoutMs } from '../checks.js';
import { type CodexEventSummary, joinTurns, MAX_STREAM_BYTES, summarizeCodexEvents } from '../events.js';
import { type Output, withStderr } from '../process.js';
import { type Case, watchWorkspace } from '../state.js';
import type { CodexHostOptions, Observation } from '../types.js';
import type { CodexHome } from './home.js';

type Turn = Output & CodexEventSummary;

interface Conversation {
  first: Turn;
  second?: Turn;
  continuation?: Observation;
}

/** Runs the prompt and then the follow-up, in the same thread. A turn that does not complete is an error. */
export async function converse(evaluation: Case<CodexHostOptions>, home: CodexHome): Promise<Conversation> {
  const { options, request, workspace } = evaluation;
  const ask = async (input: string, subcommand: string[], ...target: string[]): Promise<Turn> => {
    const argv = [options.binary, ...subcommand, ...flags(options, home), ...target, '-'];
    const output = await home.cli({ argv, input, timeoutMs: turnTimeoutMs(options) });
    return { ...output, ...withStderr(output.err, () => summarizeCodexEvents(output.out, output.code)) };
  };
  const open = async (): Promise<Turn> => {
    const turn = await ask(request.prompt, ['exec'], '-C', request.workspace);
    if (turn.complete) return turn;
    throw new Error('Codex turn did not complete', { cause: turn.err });
  };
  if (request.followUpPrompt === undefined) return { first: await open() };

  const isUnchanged = await watchWorkspace(workspace);
  const first = await open();
  const { threadId } = first;
  const unchanged = await isUnchanged();
  const nativeAfterOrdinal = await native.sevroCodexLastOrdinal(home.codexHome, threadId);

  const second = await ask(request.followUpPrompt, ['exec', 'resume'], threadId);
  // Given a thread that it does not know, Codex may start another and exit with 0.
  if (!second.complete || second.threadId !== threadId) {
    throw new Error('Codex follow-up turn did not complete in the original thread', { cause: second.err });
  }
  if (Buffer.byteLength(joinTurns(first.out, second.out)) > MAX_STREAM_BYTES) {
    throw new Error('Codex combined event stream exceeds the size limit', { cause: second.err });
  }
  const continuation: Observation = {
    id: 'sevro.codex.continuation',
    completeness: unchanged === null ? 'partial' : 'complete',
    data: { method: 'same_thread_resume', threadId, nativeAfterOrdinal, preFollowUpWorktreeUnchanged: unchanged },
  };
  return { first, second, continuation };
}

/** Never `--ephemeral`: the rollout is the evidence, and without one Codex cannot fork a subagent. */
function flags({ model, effort }: CodexHostOptions, { profileId }: CodexHome): string[] {
  const settings = { model_reasoning_effort: effort, default_permissions: profileId, approval_policy: 'never' };
  const overrides = Object.entries(settings).flatMap(([key, value]) => ['-c', `${key}=${JSON.stringify(value)}`]);
  return ['--json', '--strict-config', '--skip-git-repo-check', '--ignore-rules', '-m', model, ...overrides];
}

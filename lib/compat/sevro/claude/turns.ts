import { randomUUID } from 'node:crypto';

import * as native from '../../../native.js';
import { turnTimeoutMs } from '../checks.js';
import { joinTurns, MAX_STREAM_BYTES, summarizeClaudeEvents } from '../events.js';
import { MAX_STDERR_BYTES, type Output } from '../process.js';
import { type Case, watchWorkspace } from '../state.js';
import type { ClaudeHostOptions, Observation } from '../types.js';
import { type ClaudeHome, TOOLS } from './home.js';

/** Every turn's output as one. */
interface Conversation extends Output {
  /** If not, the figures in it may be another session's. */
  inOneSession: boolean;
  /** Present if a second turn ran. */
  followUp?: { firstOut: string; secondOut: string; continuation: Observation };
}

/** Runs the prompt and then, if that went well, the follow-up in the same session. */
export async function converse(evaluation: Case<ClaudeHostOptions>, home: ClaudeHome): Promise<Conversation> {
  const { options, request, workspace } = evaluation;
  // In the arguments, a prompt could pass for a flag, and could not exceed 128 KiB.
  const ask = (input: string, ...session: string[]): Promise<Output> =>
    home.cli({ argv: commandLine(options, home, session), input, timeoutMs: turnTimeoutMs(options) });
  if (request.followUpPrompt === undefined) return { ...(await ask(request.prompt)), inOneSession: true };

  const sessionId = randomUUID();
  const judge = (turn: Output) => ({
    complete: summarizeClaudeEvents(turn.out, turn.code).complete,
    inOneSession: native.sevroClaudeBelongsTo(turn.out, sessionId),
  });

  const isUnchanged = await watchWorkspace(workspace);
  const first = await ask(request.prompt, '--session-id', sessionId);
  const opening = judge(first);
  if (!opening.complete) return { ...first, inOneSession: opening.inOneSession };
  if (!opening.inOneSession) return { ...first, code: 1, inOneSession: false };

  const unchanged = await isUnchanged();
  const second = await ask(request.followUpPrompt, '--resume', sessionId);
  const { complete, inOneSession } = judge(second);
  const continued = complete && inOneSession;

  const out = joinTurns(first.out, second.out);
  const err = [first.err.trimEnd(), second.err.trimStart()].filter(Boolean).join('\n');
  if (Buffer.byteLength(out) > MAX_STREAM_BYTES || Buffer.byteLength(err) > MAX_STDERR_BYTES) {
    throw new Error('Claude combined process output exceeds its limit', { cause: err });
  }
  const continuation: Observation = {
    id: 'sevro.claude.continuation',
    completeness: continued && unchanged !== null ? 'complete' : 'partial',
    data: { method: 'same_session_resume', sessionId, preFollowUpWorktreeUnchanged: unchanged },
  };
  const followUp = { firstOut: first.out, secondOut: second.out, continuation };
  return { out, err, code: continued ? 0 : second.code || 1, inOneSession, followUp };
}

function commandLine(options: ClaudeHostOptions, home: ClaudeHome, session: string[]): string[] {
  const settings = {
    '--output-format': 'stream-json',
    '--model': options.model,
    '--effort': options.effort,
    '--permission-mode': 'dontAsk',
    '--tools': TOOLS.join(','),
    '--setting-sources': options.projectSettings ? 'project' : '',
    '--settings': home.settingsFile,
    '--mcp-config': JSON.stringify({ mcpServers: {} }),
  };
  const plugins = home.pluginFolders.flatMap((folder) => ['--plugin-dir', folder]);
  const switches = ['-p', '--verbose', '--strict-mcp-config', '--no-chrome'];
  return [options.binary, ...switches, ...Object.entries(settings).flat(), ...session, ...plugins];
}

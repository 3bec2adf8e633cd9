// Small frames of both agents, for streams that no real CLI can be made to print on demand.
import { readFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';

export const fixturePath = (name) => fileURLToPath(new URL(`../fixtures/transcripts/${name}.jsonl`, import.meta.url));
export const fixture = (name) => readFileSync(fixturePath(name), 'utf8');

/** One line for each frame. A string is taken as it is. */
export const lines = (...frames) =>
  frames.map((frame) => `${typeof frame === 'string' ? frame : JSON.stringify(frame)}\n`).join('');

const message = (type, block, extra) => ({ type, message: { content: [block] }, parent_tool_use_id: null, ...extra });

export const claude = {
  init: { type: 'system', subtype: 'init', session_id: 'session-1', model: 'm', claude_code_version: '9.9.9' },
  text: (text, extra) => message('assistant', { type: 'text', text }, extra),
  call: (id, name = 'Bash', input = {}) => message('assistant', { type: 'tool_use', id, name, input }),
  output: (id, content) => message('user', { type: 'tool_result', tool_use_id: id, content }),
  result: (result, extra) => ({ subtype: 'success', is_error: false, result, type: 'result', ...extra }),
  taskStarted: (id, call) => ({ type: 'system', subtype: 'task_started', task_id: id, tool_use_id: call }),
  taskEnded: (id) => ({ type: 'system', subtype: 'task_notification', task_id: id, status: 'completed' }),
};

export const codex = {
  begin: [{ type: 'thread.started', thread_id: 'thread-1' }, { type: 'turn.started' }],
  item: (item, stage = 'completed') => ({ type: `item.${stage}`, item }),
  text: (text) => codex.item({ id: 'message', type: 'agent_message', text }),
  completed: (usage = { input_tokens: 100, output_tokens: 10 }) => ({ type: 'turn.completed', usage }),
};

export const tokens = (inputTokens, outputTokens) => ({ inputTokens, outputTokens });
export const tokensOf = (usage) => usage && tokens(usage.inputTokens, usage.outputTokens);
export const statuses = (summary) => summary.toolCalls.map(({ status }) => status);
export const verdict = (summary) => [summary.outcome, summary.failure?.kind ?? null];
export const COMPLETED = ['completed', null];

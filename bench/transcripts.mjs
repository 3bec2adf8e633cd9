// Writes the benchmark's input: made-up transcripts in each CLI's format, and a stand-in CLI that plays one.
import { appendFileSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';

import { MIB } from './measure.mjs';

export const FINAL_MESSAGE = 'All done.';

const PLAYER = String.raw`#!/bin/sh
cat >/dev/null
[ -z "$GATE" ] || { echo >>"$ARRIVED"; read -r _ <"$GATE"; }
exec cat "$TRANSCRIPT"
`;

/** Tool output is mostly source code: quotes, line feeds, and now and then a character beyond ASCII. */
const SOURCE = `${readFileSync(new URL('measure.mjs', import.meta.url), 'utf8')}// naïve → “quoted”\n`.repeat(3);

/** @type {(seed: number, length: number) => string} */
const excerpt = (seed, length) => SOURCE.slice((seed * 97) % (SOURCE.length / 3)).slice(0, length);

/** @type {(type: string, fields: object) => object} */
const item = (type, fields) => ({ type: `item.${type}`, item: fields });

/** @type {(type: string, block: object) => object} */
const message = (type, block) => ({
  type,
  message: {
    role: type,
    model: 'claude-sonnet-4-6',
    content: [block],
    usage: { input_tokens: 100, output_tokens: 10 },
  },
  parent_tool_use_id: null,
  session_id: 'bench',
  uuid: '00000000-0000-4000-8000-000000000000',
});

/** @type {(id: string, type: string, block: object, more?: object) => object} */
const logged = (id, type, block, more) => ({
  parentUuid: `${id}-before`.padStart(36, '0'),
  isSidechain: false,
  message:
    type === 'user'
      ? { role: type, content: [block] }
      : {
          id: `msg_${id.split(':')[0]}`,
          role: type,
          model: 'claude-sonnet-4-6',
          content: [block],
          stop_reason: id === 'last' ? 'end_turn' : 'tool_use',
          usage: { input_tokens: 100, cache_read_input_tokens: 0, output_tokens: 10, service_tier: 'standard' },
        },
  type,
  uuid: id.padStart(36, '0'),
  timestamp: '2026-01-02T03:04:05.678Z',
  ...more,
  userType: 'external',
  cwd: '/workspace',
  sessionId: 'bench',
  version: '2.1.358',
  gitBranch: 'main',
});

/** @type {(type: string, payload: object) => object} */
const record = (type, payload) => ({ timestamp: '2026-01-02T03:04:05.678Z', type, payload });

/** @type {(fields: object) => object} */
const loggedItem = (fields) => record('event_msg', { type: 'item_completed', thread_id: 'bench', item: fields });

/** A step has four commands and a message. A log has each command's output twice, as the real ones do. @type {Record<string, { first: object[], step: (n: number, size: number) => object[], last: object[] }>} */
const FORMATS = {
  codex: {
    first: [{ type: 'thread.started', thread_id: 'bench' }, { type: 'turn.started' }],
    step: (n, size) => [
      item('completed', { id: `r${n}`, type: 'reasoning', text: excerpt(n, size / 4) }),
      ...[0, 1, 2, 3].flatMap((call) => {
        const command = {
          id: `c${n}-${call}`,
          type: 'command_execution',
          command: `/bin/sh -lc 'cat src/file-${n}.js'`,
        };
        return [
          item('started', { ...command, aggregated_output: '', exit_code: null, status: 'in_progress' }),
          item('completed', {
            ...command,
            aggregated_output: excerpt(n + call, size),
            exit_code: 0,
            status: 'completed',
          }),
        ];
      }),
      item('completed', { id: `m${n}`, type: 'agent_message', text: excerpt(n, size / 4) }),
    ],
    last: [
      item('completed', { id: 'last', type: 'agent_message', text: FINAL_MESSAGE }),
      { type: 'turn.completed', usage: { input_tokens: 100, cached_input_tokens: 0, output_tokens: 10 } },
    ],
  },
  claude: {
    first: [{ type: 'system', subtype: 'init', session_id: 'bench', model: 'claude-sonnet-4-6' }],
    step: (n, size) => [
      message('assistant', { type: 'thinking', thinking: excerpt(n, size / 4) }),
      ...[0, 1, 2, 3].flatMap((call) => [
        message('assistant', {
          type: 'tool_use',
          id: `c${n}-${call}`,
          name: 'Bash',
          input: { command: `cat src/file-${n}.js` },
        }),
        message('user', { type: 'tool_result', tool_use_id: `c${n}-${call}`, content: excerpt(n + call, size) }),
      ]),
      message('assistant', { type: 'text', text: excerpt(n, size / 4) }),
    ],
    last: [{ type: 'result', subtype: 'success', is_error: false, session_id: 'bench', result: FINAL_MESSAGE }],
  },
  claudeLog: {
    first: [logged('first', 'user', { type: 'text', text: 'Go.' })],
    step: (n, size) => [
      logged(`${n}:thinking`, 'assistant', { type: 'thinking', thinking: excerpt(n, size / 4) }),
      logged(`${n}:text`, 'assistant', { type: 'text', text: excerpt(n, size / 4) }),
      ...[0, 1, 2, 3].flatMap((call) => {
        const [id, content] = [`${n}:c${call}`, excerpt(n + call, size)];
        const toolUseResult = { stdout: content, stderr: '', interrupted: false };
        return [
          logged(id, 'assistant', { type: 'tool_use', id, name: 'Bash', input: { command: `cat src/file-${n}.js` } }),
          logged(`${id}:result`, 'user', { type: 'tool_result', tool_use_id: id, content }, { toolUseResult }),
        ];
      }),
    ],
    last: [logged('last', 'assistant', { type: 'text', text: FINAL_MESSAGE })],
  },
  rollout: {
    first: [
      record('session_meta', { id: 'bench', cwd: '/workspace', history_mode: 'paginated' }),
      record('event_msg', { type: 'task_started' }),
    ],
    step: (n, size) => [
      loggedItem({ type: 'Reasoning', id: `r${n}`, summary_text: [excerpt(n, size / 4)] }),
      loggedItem({ type: 'AgentMessage', id: `m${n}`, content: [{ type: 'Text', text: excerpt(n, size / 4) }] }),
      record('token_usage_record', { usage: { input_tokens: 100, cached_input_tokens: 0, output_tokens: 10 } }),
      ...[0, 1, 2, 3].flatMap((call) => {
        const [id, cmd, output] = [`c${n}-${call}`, `cat src/file-${n}.js`, excerpt(n + call, size)];
        const end = { status: 'completed', aggregated_output: output, exit_code: 0, duration: { secs: 0, nanos: 1 } };
        const asked = { name: 'exec_command', arguments: JSON.stringify({ cmd }), call_id: id };
        return [
          record('response_item', { type: 'function_call', ...asked }),
          loggedItem({ type: 'CommandExecution', id, command: ['/bin/sh', '-lc', cmd], ...end }),
          record('response_item', { type: 'function_call_output', call_id: id, output }),
        ];
      }),
    ],
    last: [
      loggedItem({ type: 'AgentMessage', id: 'last', content: [{ type: 'Text', text: FINAL_MESSAGE }] }),
      record('event_msg', { type: 'task_complete', last_agent_message: FINAL_MESSAGE }),
    ],
  },
};

/** @param {string} folder */
export function writeInputs(folder) {
  /** @type {(name: string, agent: string, outputSize: number, until: { steps?: number, bytes?: number }) => string} */
  const write = (name, agent, outputSize, { steps = Infinity, bytes = Infinity }) => {
    const { first = [], step = () => [], last = [] } = FORMATS[agent] ?? {};
    /** @param {object[]} frames */
    const lines = (frames) => frames.map((frame) => `${JSON.stringify(frame)}\n`).join('');
    const path = join(folder, name);
    writeFileSync(path, lines(first));
    for (let n = 0, length = 0; n < steps && length < bytes; n++) {
      const text = lines(step(n, outputSize));
      appendFileSync(path, text);
      length += text.length;
    }
    appendFileSync(path, lines(last));
    return path;
  };
  writeFileSync(join(folder, 'player'), PLAYER, { mode: 0o755 });
  return {
    folder,
    player: join(folder, 'player'),
    claude: write('claude.jsonl', 'claude', 1400, { bytes: 8 * MIB }),
    codex: write('codex.jsonl', 'codex', 1400, { bytes: 8 * MIB }),
    codexTenfold: write('codex-tenfold.jsonl', 'codex', 1400, { bytes: 80 * MIB }),
    claudeLog: write('claude-log.jsonl', 'claudeLog', 1400, { bytes: 8 * MIB }),
    rollout: write('rollout.jsonl', 'rollout', 1400, { bytes: 8 * MIB }),
    /** Too large to write unless its row is asked for. @param {number} sizeMiB */
    longLog: (sizeMiB) => write(`claude-log-${sizeMiB}.jsonl`, 'claudeLog', 1400, { bytes: sizeMiB * MIB }),
    shortEvents: write('short-events.jsonl', 'codex', 400, { steps: 200 }),
  };
}

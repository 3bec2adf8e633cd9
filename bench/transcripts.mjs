// Writes the benchmark's input: made-up transcripts in each CLI's format, and a stand-in CLI that plays one.
import { readFileSync, writeFileSync } from 'node:fs';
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

/** A step is ten frames, of which one is a message. @type {Record<string, { first: object[], step: (n: number, size: number) => object[], last: object[] }>} */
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
};

/** @param {string} folder */
export function writeInputs(folder) {
  /** @type {(name: string, agent: string, outputSize: number, until: { steps?: number, bytes?: number }) => string} */
  const write = (name, agent, outputSize, { steps = Infinity, bytes = Infinity }) => {
    const { first = [], step = () => [], last = [] } = FORMATS[agent] ?? {};
    /** @param {object[]} frames */
    const lines = (frames) => frames.map((frame) => `${JSON.stringify(frame)}\n`).join('');
    let text = lines(first);
    for (let n = 0; n < steps && text.length < bytes; n++) text += lines(step(n, outputSize));
    writeFileSync(join(folder, name), text + lines(last));
    return join(folder, name);
  };
  writeFileSync(join(folder, 'player'), PLAYER, { mode: 0o755 });
  return {
    folder,
    player: join(folder, 'player'),
    claude: write('claude.jsonl', 'claude', 1400, { bytes: 8 * MIB }),
    codex: write('codex.jsonl', 'codex', 1400, { bytes: 8 * MIB }),
    codexTenfold: write('codex-tenfold.jsonl', 'codex', 1400, { bytes: 80 * MIB }),
    shortEvents: write('short-events.jsonl', 'codex', 400, { steps: 200 }),
  };
}

import assert from 'node:assert/strict';
import { EventEmitter } from 'node:events';
import { test } from 'node:test';

import { ERROR, STOP, SUCCESS, assistant, delta, lines, runInput, says, scripted, user } from './support.mjs';

/** The events of a child without a process, which writes exactly these chunks and then, unless told not to, closes. */
function read(t, chunks, { closes = true, messages, ...options } = {}) {
  function spawnFn() {
    // No kernel gives out a pid this large.
    const child = Object.assign(new EventEmitter(), { pid: 2 ** 30, stdout: new EventEmitter(), kill() {} });
    setImmediate(() => {
      for (const chunk of [chunks].flat()) child.stdout.emit('data', Buffer.from(chunk));
      if (closes) child.emit('close', 0);
    });
    return child;
  }
  return scripted(t, '', { spawnFn, ...options }).events(runInput(messages));
}

const CALL = { type: 'tool_use', id: 't1', name: 'look', input: { at: [1] } };
const partial = (type, fields) => ({
  type: 'stream_event',
  event: { type: `content_block_${type}`, index: 1, ...fields },
});
const callInPieces = (...pieces) => [
  partial('start', { content_block: { ...CALL, input: {} } }),
  ...pieces.map((piece) => partial('delta', { delta: { type: 'input_json_delta', partial_json: piece } })),
  partial('stop'),
];

const MALFORMED = {
  'text that is not JSON': 'hello',
  'a number': '1',
  null: 'null',
  'an array': '[]',
  'a frame without a type': {},
  'an unknown type': { type: 'text_delta', text: 'x' },
  'an error frame': { type: 'error' },
  'an assistant frame without a message': { type: 'assistant' },
  'content that is no array': { type: 'assistant', message: { content: 'x' } },
  'a block that is no object': says(null),
  'an unknown block': says({ type: 'image' }),
  'a text block without text': says({ type: 'text', text: 1 }),
  'a tool call without an id': says({ type: 'tool_use', name: 'look' }),
  'a tool call without a name': says({ type: 'tool_use', id: 't1' }),
  'a stream event without an event': { type: 'stream_event' },
  'a tool input whose pieces are not JSON': lines(...callInPieces('{"at":')),
  'a result that is no success': { type: 'result', subtype: 'error_max_turns' },
  'a success that is an error': { ...SUCCESS, is_error: true },
  'a usage of null': { ...SUCCESS, usage: null },
  'a usage without counts': { ...SUCCESS, usage: { input_tokens: '1' } },
  'a frame after the result': lines(SUCCESS, { type: 'system' }),
  'a second result': lines(SUCCESS, SUCCESS),
};

for (const [name, frame] of Object.entries(MALFORMED)) {
  test(`${name} ends the run at once, with one bare error`, async (t) => {
    assert.deepEqual(await read(t, lines(says('before'), frame, says('after')), { closes: false }), [
      delta('before'),
      ERROR,
    ]);
  });
}

test('the frames that the CLI adds, blank lines, thinking and empty text are passed over', async (t) => {
  const added = [
    'tool_progress',
    'command_lifecycle',
    'conversation_reset',
    'control_response',
    'control_cancel_request',
  ];
  const original = [
    'system',
    'rate_limit_event',
    'tool_use_summary',
    'user',
    'auth_status',
    'keep_alive',
    'control_request',
  ];
  const quiet = [...added, ...original].map((type) => ({ type }));
  const answer = says({ type: 'thinking', thinking: 'hm' }, { type: 'redacted_thinking' }, '', 'a\u2028b');
  const stream = `\ufeff${lines(...quiet, ' ', answer).replaceAll('\n', '\r\n')}${JSON.stringify({ ...SUCCESS, usage: { output_tokens: 7 } })}`;
  assert.deepEqual(await read(t, stream), [delta('a\u2028b'), { ...STOP, usage: { outputTokens: 7 } }]);
});

test('a character split across reads stays whole', async (t) => {
  const bytes = [...Buffer.from(lines(says('é€😀'), SUCCESS))].map((byte) => Uint8Array.of(byte));
  assert.deepEqual(await read(t, bytes), [delta('é€😀'), STOP]);
});

test('tool calls come whole or in pieces, and set the finish reason', async (t) => {
  const finish = { type: 'result', finishReason: 'tool_calls' };
  assert.deepEqual(await read(t, lines(says(CALL, { ...CALL, input: null }), SUCCESS)), [
    CALL,
    { ...CALL, input: {} },
    finish,
  ]);
  const text = partial('delta', { delta: { type: 'text_delta', text: 'so' } });
  const stream = lines(text, partial('unheard_of'), ...callInPieces(), ...callInPieces('{"at"', ':[1]}'), SUCCESS);
  assert.deepEqual(await read(t, stream), [delta('so'), CALL, finish]);
});

test('a stream without a result is an error', async (t) => {
  assert.deepEqual(await read(t, lines(says('half'))), [delta('half'), ERROR]);
});

test('each limit admits its own size and refuses one byte more', async (t) => {
  const stream = lines(says('é'.repeat(50)), SUCCESS);
  const [total, frame] = [Buffer.byteLength(stream), Buffer.from(stream).indexOf('\n')];
  const text = delta('é'.repeat(50));
  assert.deepEqual(await read(t, stream, { maxFrameBytes: frame, maxTotalBytes: total }), [text, STOP]);
  assert.deepEqual(await read(t, stream, { maxFrameBytes: Infinity, maxTotalBytes: Infinity }), [text, STOP]);
  assert.deepEqual(await read(t, stream, { maxFrameBytes: frame - 1 }), [ERROR]);
  assert.deepEqual(await read(t, stream, { maxTotalBytes: total - 1 }), [text, ERROR]);
});

test('an answer to a question of the history is never passed on', async (t) => {
  const messages = [user('first'), assistant('one'), user('second')];
  assert.deepEqual(await read(t, lines(says('to the first'), SUCCESS), { messages }), [ERROR]);
  assert.deepEqual(await read(t, lines({ ...SUCCESS, num_turns: 1 }, SUCCESS), { messages }), [ERROR]);
  assert.deepEqual(await read(t, lines({ ...SUCCESS, num_turns: 0 }), { messages }), [ERROR]);
});

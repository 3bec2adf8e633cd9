// delta-writer.mjs FOLDER SESSIONS DELTAS EVERY_MS
//
// Makes a FIFO for each session, and says so. It speaks again once all are open, and streams when its stdin ends.
import { execFileSync } from 'node:child_process';
import { closeSync, openSync, readFileSync, writeSync } from 'node:fs';
import { join } from 'node:path';

import { microseconds } from './measure.mjs';

const [folder = '', ...numbers] = process.argv.slice(2);
const [sessions = 0, deltas = 0, everyMs = 0] = numbers.map(Number);
const paths = Array.from({ length: sessions }, (_, index) => join(folder, String(index)));
execFileSync('mkfifo', paths);
writeSync(1, 'made\n');
const fifos = paths.map((path) => openSync(path, 'w'));
writeSync(1, 'open\n');
readFileSync(0);

const ID = '01234567-89ab-4cde-8f01-23456789abcd';
const MESSAGE_ID = 'msg_01ABCDEFGHJKLMNPQRSTUVWX';
/** @type {(fifo: number, frame: object) => void} */
const send = (fifo, frame) => void writeSync(fifo, `${JSON.stringify(frame)}\n`);
/** @param {object} event with the fields that the real CLI puts around it */
const streamed = (event) => ({
  type: 'stream_event',
  event,
  session_id: ID,
  parent_tool_use_id: null,
  uuid: ID,
  api_message_id: MESSAGE_ID,
});

for (const fifo of fifos) {
  send(fifo, { type: 'system', subtype: 'init', session_id: ID });
  send(fifo, streamed({ type: 'message_start', message: { id: MESSAGE_ID } }));
}
// The sessions take turns, evenly spread over each interval.
const [began, pause] = [microseconds(), new Int32Array(new SharedArrayBuffer(4))];
for (let round = 0; round < deltas; round++) {
  for (const [index, fifo] of fifos.entries()) {
    const aheadMs = (round + index / sessions) * everyMs - (microseconds() - began) / 1000;
    if (aheadMs > 0) Atomics.wait(pause, 0, 0, aheadMs);
    send(
      fifo,
      streamed({ type: 'content_block_delta', index: 0, delta: { type: 'text_delta', text: String(microseconds()) } }),
    );
  }
}
// A result is delivered at once, and would hurry the last deltas.
Atomics.wait(pause, 0, 0, 200);
for (const fifo of fifos) {
  send(fifo, { type: 'result', subtype: 'success', is_error: false, result: 'Done.' });
  closeSync(fifo);
}

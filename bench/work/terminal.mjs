// A terminal beside node-pty: a long log through it, and the echo of single keys. Both hand over bytes, not text.
import assert from 'node:assert/strict';
import { createRequire } from 'node:module';

import { median, milliseconds } from '../measure.mjs';

/**
 * Starts a command, and calls `onBytes` with its output. `ended` gives its exit code.
 * @typedef {(command: string, args: string[], onBytes: (bytes: Uint8Array) => void) =>
 *   Promise<{ write: (keys: string) => unknown, ended: Promise<unknown> }>} Opener
 */
/** @typedef {{ peer: string } & ({ log: { path: string, shownBytes: number } } | { keys: number })} Parameters */

const WARM_UP_KEYS = 200;

/** @type {import('../measure.mjs').Contenders<Parameters>} */
export const contenders = {
  async hostrun(parameters) {
    const { openTerminal } = await import('hostrun');
    return measure(parameters, async (command, args, onBytes) => {
      const terminal = await openTerminal(command, args);
      const follow = async () => {
        for await (const bytes of terminal.output()) onBytes(bytes);
        return (await terminal.exited).exitCode;
      };
      return { write: (keys) => terminal.write(keys), ended: follow() };
    });
  },
  async 'node-pty'(parameters) {
    const { spawn } = createRequire(import.meta.url)(parameters.peer);
    return measure(parameters, async (command, args, onBytes) => {
      const terminal = spawn(command, args, { name: 'xterm-256color', cols: 120, rows: 40, encoding: null });
      terminal.onData(onBytes);
      const ended = new Promise((resolve) => terminal.onExit(resolve)).then(({ exitCode }) => exitCode);
      return { write: (keys) => terminal.write(keys), ended };
    });
  },
};

/** @param {Parameters} parameters @param {Opener} open */
async function measure(parameters, open) {
  assert.equal(await (await open('/bin/true', [], () => {})).ended, 0);
  return { ms: await ('log' in parameters ? show(parameters.log, open) : echo(parameters.keys, open)) };
}

/**
 * The command waits for a key at its end, since node-pty can lose the output of one that has exited.
 * @param {{ path: string, shownBytes: number }} log @param {Opener} open
 */
function show({ path, shownBytes }, open) {
  return milliseconds(async () => {
    let left = shownBytes;
    const terminal = await open('sh', ['-c', 'stty -echo; cat "$0"; read -r _', path], (bytes) => {
      if ((left -= bytes.length) === 0) terminal.write('\r');
    });
    assert.deepEqual([await terminal.ended, left], [0, 0]);
  });
}

/** The program echoes, as a shell or an editor does. @param {number} keys @param {Opener} open */
async function echo(keys, open) {
  let onEcho = () => {};
  const echoed = () => new Promise((resolve) => (onEcho = () => resolve(undefined)));
  const ready = echoed();
  const line = `stty raw -echo; printf .; exec dd bs=1 count=${WARM_UP_KEYS + keys + 1} status=none`;
  const terminal = await open('sh', ['-c', line], () => onEcho());
  await ready;
  const times = [];
  for (let key = 0; key < WARM_UP_KEYS + keys; key++) {
    times.push(await milliseconds(() => Promise.all([echoed(), terminal.write('k')])));
  }
  terminal.write('k');
  assert.equal(await terminal.ended, 0);
  return median(times.slice(WARM_UP_KEYS));
}

// Follows many sessions that all stream an answer at once. One process writes for all of them, and puts
// the time of writing into each delta.
import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { createInterface } from 'node:readline';
import { fileURLToPath } from 'node:url';

import { microseconds, threadCpuMs } from '../measure.mjs';

/** @typedef {{ beside: string, sessions: number, deltas: number, everyMs: number }} Parameters */
/** @typedef {(binary: string, env: NodeJS.ProcessEnv, onDelta: (text: string) => void) => Promise<() => unknown>} Follow */

/** Stands in for Claude. From its prompt on, it passes on what the writer says. */
const CLI = `#!/bin/sh
while read -r line; do
  case $line in
    *'"initialize"'*) echo '{"type":"control_response","response":{"subtype":"success","request_id":"initialize"}}' ;;
    *'"user"'*) exec cat "$FIFO" ;;
  esac
done
`;

/**
 * @param {Parameters} parameters
 * @param {Follow} follow resolves at the end of one session's answer, with what closes that session
 */
async function race({ beside, sessions, deltas, everyMs }, follow) {
  const folder = mkdtempSync(join(dirname(beside), 'deltas-'));
  const [binary, { PATH }] = [join(folder, 'claude'), process.env];
  writeFileSync(binary, CLI, { mode: 0o755 });
  const program = fileURLToPath(new URL('../delta-writer.mjs', import.meta.url));
  const writer = spawn(process.execPath, [program, folder, ...[sessions, deltas, everyMs].map(String)]);
  await once(writer.stdout, 'data');

  const delays = new Float64Array(sessions * deltas);
  let [count, before, after] = [0, 0, 0];
  /** @param {string} text */
  const onDelta = (text) => {
    delays[count++] = microseconds() - Number(text);
    if (count === delays.length) after = threadCpuMs();
  };
  const answers = Array.from({ length: sessions }, (_, index) =>
    follow(binary, { PATH, FIFO: join(folder, String(index)) }, onDelta),
  );
  await once(writer.stdout, 'data');
  before = threadCpuMs();
  writer.stdin.end();
  await Promise.all((await Promise.all(answers)).map((close) => close()));
  assert.equal(count, delays.length);
  return { p99Ms: (delays.sort()[Math.floor(count * 0.99)] ?? NaN) / 1000, threadCpuMs: after - before };
}

/** @type {import('../measure.mjs').Contenders<Parameters>} */
export const contenders = {
  async hostrun(parameters) {
    const { openAgent } = await import('hostrun');
    return race(parameters, async (binary, env, onDelta) => {
      const session = await openAgent({ agent: 'claude', binary, env, access: 'full' });
      for await (const event of session.stream('Go.', { events: ['text_delta'] })) {
        if (event.type === 'text_delta') onDelta(event.text);
      }
      return () => session.close();
    });
  },
  readline: (parameters) =>
    race(parameters, async (binary, env, onDelta) => {
      const child = spawn(binary, { env });
      child.stdin.write('{"type":"user"}\n');
      createInterface({ input: child.stdout }).on('line', (line) => {
        const { event } = JSON.parse(line);
        if (event?.delta?.type === 'text_delta') onDelta(event.delta.text);
      });
      await once(child, 'close');
      return () => {};
    }),
};

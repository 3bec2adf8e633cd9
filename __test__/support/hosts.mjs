// Starts the programs of ../fixtures/hosts, for tests that kill, limit or measure a whole host.
import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { createInterface } from 'node:readline';
import { fileURLToPath } from 'node:url';

import { onBun } from './processes.mjs';

/** The host leads its own process group. It gets `parameters` as JSON, and answers in lines of JSON. */
export function startHost(t, name, parameters = {}, { prefix = [], env } = {}) {
  const program = fileURLToPath(new URL(`../fixtures/hosts/${name}.mjs`, import.meta.url));
  const runtime = onBun ? [process.execPath] : [process.execPath, '--expose-gc'];
  const [command, ...args] = [...prefix, ...runtime, program, JSON.stringify(parameters)];
  const child = spawn(command, args, { detached: true, env: { ...process.env, ...env } });
  t.after(() => child.kill('SIGKILL'));

  let stderr = '';
  child.stderr.on('data', (chunk) => (stderr += chunk));
  child.stdin.on('error', () => {});
  const lines = createInterface({ input: child.stdout })[Symbol.asyncIterator]();
  const ended = once(child, 'close').then(([code, signal]) => ({ code, signal, stderr }));
  return {
    pid: child.pid,
    ended,
    /** Lets a host that is in `await cue()` go on. */
    cue: () => child.stdin.write('\n'),
    async answer() {
      const { value, done } = await lines.next();
      if (done) assert.fail(`the host ended without an answer: ${JSON.stringify(await ended)}`);
      return JSON.parse(value);
    },
  };
}

/** Runs a host that gives one answer, and must then exit by itself, quietly. */
export async function askHost(t, name, parameters, options) {
  const host = startHost(t, name, parameters, options);
  const answer = await host.answer();
  assert.deepEqual(await host.ended, { code: 0, signal: null, stderr: '' });
  return answer;
}

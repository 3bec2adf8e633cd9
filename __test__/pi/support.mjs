import { tmpdir } from 'node:os';

import { ProcessWorkerAdapter } from 'hostrun/pi';

import { describeProcess, isAlive, until } from '../support/processes.mjs';

export const stateOf = (pid) => describeProcess(pid)?.state;

/** A listener that keeps what it hears. */
export function recorder() {
  const events = [];
  const ofType = (type) => events.filter((event) => event.type === type);
  const text = (stream = 'stdout') =>
    ofType('output')
      .map(({ chunk }) => (chunk.stream === stream ? chunk.text : ''))
      .join('');
  return {
    events,
    listener: (event) => void events.push(event),
    ofType,
    text,
    nth: (type, index = 0) => until(() => ofType(type)[index]),
    printed: (pattern) => until(() => text().match(pattern)),
  };
}

/** Starts a worker, and makes sure after the test that it is gone. */
export async function startWorker(t, input, options = {}) {
  // Far above the defaults, so that a busy machine decides nothing.
  const adapter = new ProcessWorkerAdapter({ killGraceMs: 60_000, terminationGraceMs: 60_000, ...options });
  const heard = recorder();
  const handle = await adapter.start({ task: '', cwd: tmpdir(), eventListener: heard.listener, ...input });
  t.after(async () => {
    await adapter.killProcessGroup(handle, 'the test is over').catch(() => {});
    await until(() => !isAlive(handle.pid));
  });
  const ended = () => heard.nth('exited').then(() => adapter.getStatus(handle));
  return { adapter, handle, ended, ...heard };
}

/** A worker that is a shell script. The protocol's flags become its positional parameters. */
export const startScript = (t, script, options, input) =>
  startWorker(t, { command: 'sh', args: ['-c', script, 'worker'], ...input }, options);

export const textOf = (chunks) => chunks.map(({ text }) => text).join('');

import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { tmpdir } from 'node:os';
import { setTimeout as sleep } from 'node:timers/promises';

import { ProcessWorkerAdapter } from 'hostrun/pi';

/** Whether a daemon is certain to be found. */
export const CONTAINED = process.platform === 'linux' && process.env.HOSTRUN_CONTAINMENT !== 'process-group';

/** Polls until `check` gives something truthy, and returns that. */
export async function eventually(check) {
  const deadline = Date.now() + 60_000;
  for (;;) {
    const value = await check();
    if (value) return value;
    assert.ok(Date.now() < deadline, `never happened: ${check}`);
    await sleep(10);
  }
}

/** The first letter of a process's state, or '' if it is gone. A zombie counts as gone. */
export function stateOf(pid) {
  try {
    return execFileSync('ps', ['-o', 'stat=', '-p', String(pid)], { encoding: 'utf8' }).trim()[0].replace('Z', '');
  } catch (error) {
    if (error.status !== 1) throw error;
    return '';
  }
}

export const assertGone = (...pids) => assert.deepEqual(pids.filter(stateOf), [], 'these are still alive');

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
    nth: (type, index = 0) => eventually(() => ofType(type)[index]),
    printed: (pattern) => eventually(() => text().match(pattern)),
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
    await eventually(() => !stateOf(handle.pid));
  });
  const ended = () => heard.nth('exited').then(() => adapter.getStatus(handle));
  return { adapter, handle, ended, ...heard };
}

/** A worker that is a shell script. The protocol's flags become its positional parameters. */
export const startScript = (t, script, options, input) =>
  startWorker(t, { command: 'sh', args: ['-c', script, 'worker'], ...input }, options);

export const textOf = (chunks) => chunks.map(({ text }) => text).join('');

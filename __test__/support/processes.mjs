// For tests that start processes: ways to wait for readiness, and to prove that nothing is left alive.
//
//   const sleeper = uniqueSleep();
//   await run('sh', ['-c', `setsid ${sleeper.command} & …`]);
//   sleeper.assertGone();
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { randomInt } from 'node:crypto';
import { existsSync, mkdtempSync, readdirSync, readFileSync, realpathSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';

export const onBun = process.versions.bun !== undefined;
export const onLinux = process.platform === 'linux';
export const onWindows = process.platform === 'win32';
export const isRoot = process.getuid?.() === 0;

/** What `containment: 'auto'` means in this run of the suite. Under 'process-group' a daemon can escape. */
export const containment =
  process.env.HOSTRUN_CONTAINMENT || (onLinux ? 'subreaper' : onWindows ? 'job' : 'process-group');

/** Generous, so that only a hang reaches it. */
const WAIT_LIMIT_MS = 120_000;

/** Polls until `condition` gives a truthy value, and returns that. */
export async function until(condition, what = String(condition)) {
  const deadline = Date.now() + WAIT_LIMIT_MS;
  for (;;) {
    const value = await condition();
    if (value) return value;
    assert.ok(Date.now() < deadline, `gave up waiting for ${what}`);
    await delay(10);
  }
}

/** Waits until a file holds a whole line, and returns its text without the last line feed. */
export async function untilWritten(path) {
  await until(() => existsSync(path) && readFileSync(path, 'utf8').endsWith('\n'), `a line in ${path}`);
  return readFileSync(path, 'utf8').slice(0, -1);
}

/** A folder that is deleted after the test. */
export function scratch(t) {
  const folder = realpathSync(mkdtempSync(join(tmpdir(), 'hostrun-test-')));
  t.after(() => rmSync(folder, { recursive: true, force: true, maxRetries: 5 }));
  return folder;
}

/** `{ pid, parent, state, command }`, or null if there is no such process. `state` is a letter, as in `ps`. */
export function describeProcess(pid) {
  if (!onLinux) return listProcesses().find((listed) => listed.pid === Number(pid)) ?? null;
  try {
    const stat = readFileSync(`/proc/${pid}/stat`, 'utf8');
    const [state, parent] = stat.slice(stat.lastIndexOf(')') + 2).split(' ');
    const command = readFileSync(`/proc/${pid}/cmdline`, 'utf8').replaceAll('\0', ' ').trim();
    return { pid: Number(pid), parent: Number(parent), state, command };
  } catch {
    return null;
  }
}

export function listProcesses() {
  if (onLinux) {
    const pids = readdirSync('/proc').filter((name) => /^\d+$/.test(name));
    return pids.map(describeProcess).filter(Boolean);
  }
  const rows = execFileSync('ps', ['-axww', '-o', 'pid=,ppid=,state=,command='], { encoding: 'utf8' }).trim();
  return rows
    .split('\n')
    .map((row) => /^\s*(\d+)\s+(\d+)\s+(\S)\S*\s*(.*)$/.exec(row))
    .map(([, pid, parent, state, command]) => ({ pid: Number(pid), parent: Number(parent), state, command }))
    .filter(({ command }) => !command.startsWith('ps -axww'));
}

/** A zombie is not alive. */
export const isAlive = (pid) => !['Z', 'X', undefined].includes(describeProcess(pid)?.state);

export function assertGone(...pids) {
  assert.ok(pids.length > 0 && pids.every((pid) => Number(pid) > 1), `not pids: ${pids}`);
  assert.deepEqual(pids.filter(isAlive).map(describeProcess), [], 'these are still alive');
}

/** The children of a process, zombies among them. */
export const childrenOf = (pid = process.pid) => listProcesses().filter(({ parent }) => parent === pid);

/** A `sleep` that can be told from all others by its length, and that ends by itself within five minutes. */
export function uniqueSleep() {
  const seconds = `280.${randomInt(1e9, 1e10)}`;
  const command = `sleep ${seconds}`;
  const pids = () => listProcesses().flatMap((listed) => (listed.command === command ? [listed.pid] : []));
  // A shell that is about to start it counts too.
  const mentions = () => listProcesses().filter((listed) => listed.command.includes(seconds));
  return {
    seconds,
    command,
    pids,
    /** Waits until so many are running, and returns their pids. */
    started: (count = 1) => until(() => pids().length >= count && pids(), `${count} of "${command}"`),
    assertGone: () => assert.deepEqual(mentions(), [], 'these are still alive'),
    /** For a tree whose end nobody is there to await, such as a killed host's. */
    gone: () => until(() => mentions().length === 0, `the end of "${command}"`),
    /** Ends those that a test has let escape on purpose. */
    kill: () => pids().forEach((pid) => process.kill(pid, 'SIGKILL')),
  };
}

// A terminal in a scratch folder, and ways to wait for what it shows.
import assert from 'node:assert/strict';

import { openTerminal } from 'hostrun';

import { assertGone, childrenOf, scratch } from '../support/processes.mjs';

/** Generous, so that only a hang reaches it. */
export const PATIENT = { timeoutMs: 120_000 };

/** The test ends by proving that its command is gone. */
export async function open(t, command, args, { cwd = scratch(t), ...options } = {}) {
  const env = { PATH: process.env.PATH, HOME: cwd, LANG: 'C.UTF-8', PS1: 'ready> ' };
  const terminal = await openTerminal(command, args, { cwd, env, timeoutMs: 240_000, ...options });
  t.after(async () => {
    await terminal.stop();
    assertGone(terminal.pid);
  });
  return terminal;
}

export const sh = (t, line, options) => open(t, 'sh', ['-c', line], options);

/** Gives the screen. */
export async function sees(terminal, pattern) {
  return (await terminal.waitFor(pattern, PATIENT)) ?? assert.fail(`no ${pattern} in:\n${terminal.screen()}`);
}

/** Types each answer once its cue shows. */
export async function converse(terminal, ...turns) {
  for (const [cue, answer] of turns) {
    await sees(terminal, cue);
    await terminal.write(answer);
  }
}

export async function endsWell(terminal) {
  const exit = await terminal.exited;
  assert.ok(exit.ok, `${exit.reason} ${exit.exitCode} ${exit.signal}:\n${terminal.screen()}`);
  assert.deepEqual(childrenOf(), []);
  return exit;
}

export async function allOutput(terminal) {
  const chunks = [];
  for await (const chunk of terminal.output()) chunks.push(chunk);
  return Buffer.concat(chunks).toString();
}

// For the tests of runHooks, and for giving the same hooks to the real Claude CLI.
import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { createInterface } from 'node:readline';

import { run, runHooks, spawn } from 'hostrun';

import { printJson } from '../support/shells.mjs';

export const SLOW = { timeout: 240_000 };

export const hook = (command, fields) => ({ type: 'command', command, ...fields });
export const asHook = (given) => (typeof given === 'string' ? hook(given) : given);

/** A command that prints this `hookSpecificOutput`. */
export const specific = (hookEventName, fields, top) =>
  printJson({ ...top, hookSpecificOutput: { hookEventName, ...fields } });

/** Fires an event that has just these hooks. */
export const fire = (event, hooks, options, fields) =>
  runHooks({ [event]: [{ hooks: hooks.map(asHook) }] }, { hook_event_name: event, ...fields }, options);

function commandLine(stage, hooks, args) {
  const settings = join(stage.root, 'settings.json');
  writeFileSync(settings, JSON.stringify({ hooks }));
  const protocol = ['-p', '--output-format', 'stream-json', '--verbose', '--model', stage.options.model];
  return [stage.options.binary, [...protocol, '--settings', settings, '--permission-mode', 'dontAsk', ...args]];
}

/** Runs the CLI to its end, and gives its frames. */
export async function claude(stage, hooks, args = []) {
  const { cwd, env } = stage.options;
  const { stdout } = await run(...commandLine(stage, hooks, args), { cwd, env, input: 'Go.', timeoutMs: 200_000 });
  return stdout
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line));
}

/** Keeps one CLI for all that `use` asks. Each prompt gives its result frame, and the model requests that it led to. */
export async function withClaude(stage, hooks, args, use) {
  const { cwd, env } = stage.options;
  const line = commandLine(stage, hooks, ['--input-format', 'stream-json', ...args]);
  const child = spawn(...line, { cwd, env, stdio: ['pipe', 'pipe', 'ignore'], timeoutMs: 200_000 });
  const lines = createInterface({ input: child.stdout })[Symbol.asyncIterator]();
  const send = (frame) => child.stdin.write(`${JSON.stringify(frame)}\n`);
  const ask = async (content) => {
    const before = stage.modelRequests().length;
    send({ type: 'user', message: { role: 'user', content } });
    for (;;) {
      const frame = JSON.parse((await lines.next()).value ?? assert.fail('the CLI ended'));
      if (frame.type === 'result') return { ...frame, requests: stage.modelRequests().slice(before) };
    }
  };
  try {
    await use(ask, send);
    child.stdin.end();
    while (!(await lines.next()).done);
  } finally {
    await child.stop();
  }
}

export const toolResults = (frames) =>
  frames
    .filter(({ type }) => type === 'user')
    .flatMap(({ message }) => message.content.filter(({ type }) => type === 'tool_result'));

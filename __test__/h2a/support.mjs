import assert from 'node:assert/strict';
import { readFileSync, readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';

import { OfficialClaudeCodeCliRunner } from 'hostrun/h2a';

import { isAlive, scratch } from '../support/processes.mjs';

export const capabilities = {
  protocol: 'claude-code-stream-json-v1',
  cliVersion: '2',
  source: 's',
  qualificationRef: 'q',
};
export const access = {
  accessToken: 'sk-ant-oat01-made-up-h2a',
  expiresAt: Date.now() + 7_200_000,
  scopes: ['user:inference'],
};

export const user = (text) => ({ role: 'user', content: [{ type: 'text', text }] });
export const assistant = (text) => ({ ...user(text), role: 'assistant' });

export const ERROR = { type: 'error' };
export const STOP = { type: 'result', finishReason: 'stop' };
export const delta = (text) => ({ type: 'text_delta', text });

/** Frames as the CLI writes them. */
export const says = (...content) => ({
  type: 'assistant',
  message: { content: content.map((text) => (typeof text === 'string' ? { type: 'text', text } : text)) },
});
export const SUCCESS = { type: 'result', subtype: 'success' };
export const lines = (...frames) =>
  frames.map((frame) => `${typeof frame === 'string' ? frame : JSON.stringify(frame)}\n`).join('');

/** The shell command that writes these frames. */
export const prints = (...frames) => `printf %s '${lines(...frames)}'`;

export function runInput(messages = [user('hello')], signal = new AbortController().signal) {
  return { access, request: { modelId: 'claude-sonnet-4-6', messages }, signal };
}

export async function collect(events) {
  const all = [];
  for await (const event of events) all.push(event);
  return all;
}

/** A runner whose CLI is a shell script. In it, `$OUT` is a folder for the test, and `note PID` records a process. */
export function scripted(t, script, options = {}) {
  const folder = scratch(t);
  const [binaryPath, root, pids] = ['claude', 'root', 'pids'].map((name) => join(folder, name));
  writeFileSync(pids, '');
  const prelude = `#!/bin/sh\nOUT='${folder}'\nnote() { echo "$1" >> '${pids}'; }\nnote $$\n`;
  writeFileSync(binaryPath, `${prelude}${script}\n`, { mode: 0o755 });
  const runnerOptions = { binaryPath, capabilities, sandboxRootDir: root, ...options };
  const runner = new OfficialClaudeCodeCliRunner(runnerOptions);
  const noted = () => readFileSync(pids, 'utf8').split('\n').filter(Boolean).map(Number);

  function assertNothingLeft() {
    assert.deepEqual(noted().filter(isAlive), []);
    assert.deepEqual(readdirSync(root), []);
  }

  /** Runs to the terminal event, at which nothing may be left, and checks that no event follows it. */
  async function events(input = runInput()) {
    const all = [];
    for await (const event of runner.run(input)) {
      all.push(event);
      if (event.type === 'result' || event.type === 'error') assertNothingLeft();
    }
    return all;
  }
  return { runner, runnerOptions, folder, root, noted, events, assertNothingLeft };
}

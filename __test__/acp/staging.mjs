// Stages the fake agent for one test.
import assert from 'node:assert/strict';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { fileURLToPath } from 'node:url';

import { childrenOf, scratch } from '../support/processes.mjs';

export const beside = (name) => fileURLToPath(new URL(name, import.meta.url));

/**
 * `body` gets `stage(handlers)`, which gives the options of a run. The handlers run in the agent, so they can use
 * nothing around them. `prompt` is short for `session/prompt`.
 */
export function withFake(name, body) {
  test(name, async (t) => {
    const stage = ({ prompt, ...others }, agent = 'acp') => {
      const [cwd, handlers] = [scratch(t), Object.entries({ ...others, ...(prompt && { 'session/prompt': prompt }) })];
      const binary = join(cwd, 'cli');
      writeFileSync(binary, `#!/bin/sh\nexec node '${beside('fake-agent.mjs')}'\n`, { mode: 0o755 });
      const HANDLERS = `{${handlers.map(([method, handler]) => `'${method}': ${handler}`).join()}}`;
      return { agent, binary, cwd, access: 'full', env: { PATH: process.env.PATH, HOME: cwd, TMPDIR: cwd, HANDLERS } };
    };
    await body(stage, t);
    assert.deepEqual(childrenOf(), []);
  });
}

/** What the agent has been sent. */
export const heard = ({ cwd }) =>
  readFileSync(join(cwd, 'heard'), 'utf8')
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line));

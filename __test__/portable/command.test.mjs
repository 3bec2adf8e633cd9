// The `hostrun` command.
import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import { test } from 'node:test';

import { run } from 'hostrun';

import { containment, onWindows, scratch } from '../support/processes.mjs';
import { acting, program, RUNTIME, writeLauncher } from './support.mjs';

const MAIN = join(createRequire(import.meta.url).resolve('hostrun'), '../cli/main.js');
const hostrun = (args, options) => run(RUNTIME, [MAIN, ...args.flat(2)], options);

test('hostrun run passes on the streams and the exit code', async () => {
  const { stdout, stderr, exitCode } = await hostrun(['run', '--', acting(['copy'], ['err', 'b'], ['exit', 7])], {
    input: 'a',
  });
  assert.deepEqual([stdout, stderr, exitCode], ['a', 'b', 7]);
});

test('hostrun run has its own codes for a timeout and a missing command', async () => {
  assert.equal((await hostrun(['run', '--timeout', '50ms', '--', acting(['wait'])])).exitCode, 124);
  assert.equal((await hostrun(['run', 'no-such-command'])).exitCode, 127);
});

test('hostrun doctor finds the containment and a CLI', async (t) => {
  const folder = scratch(t);
  writeLauncher(folder, 'codex', RUNTIME, program('arguments'), 'first', '1.2.3');
  const { ok, stdout } = await hostrun(['doctor', '--json'], { extraEnv: { PATH: folder } });
  const found = JSON.parse(stdout);
  assert.deepEqual([ok, found.containment.kind], [true, containment]);
  assert.deepEqual(
    found.agents.flatMap(({ agent, version }) => (version ? [agent, version] : [])),
    ['codex', '1.2.3'],
  );
  if (onWindows) assert.match(found.sandbox[0].problem, /WSL 2/);
});

test('hostrun show reads a file whose lines end in CR LF', async (t) => {
  const path = join(scratch(t), 'saved.jsonl');
  const item = { id: 'item_0', type: 'agent_message', text: 'THE-ANSWER' };
  const frames = [
    { type: 'thread.started', thread_id: 't' },
    { type: 'turn.started' },
    { type: 'item.completed', item },
    { type: 'turn.completed' },
  ];
  writeFileSync(path, frames.map((frame) => `${JSON.stringify(frame)}\r\n`).join(''));
  assert.match((await hostrun(['show', path], { check: true })).stdout, /THE-ANSWER/);
});

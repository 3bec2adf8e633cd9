import assert from 'node:assert/strict';
import { createRequire } from 'node:module';
import { test } from 'node:test';
import { pathToFileURL } from 'node:url';

import { spawn } from 'hostrun';

import { stageAgent, turns } from '../support/agents.mjs';
import { assertGone, containment, uniqueSleep } from '../support/processes.mjs';

const fromAgents = createRequire(new URL('../agents/package.json', import.meta.url));

test("Anthropic's SDK completes a run on spawn, and the daemon that the agent started is gone", async (t) => {
  const { query } = await import(pathToFileURL(fromAgents.resolve('@anthropic-ai/claude-agent-sdk')));
  const sleeper = uniqueSleep();
  t.after(sleeper.kill);
  const { shell, say } = turns.claude;
  const stage = await stageAgent('claude', [shell(`(setsid ${sleeper.command} >/dev/null 2>&1 &)`), say('started')]);
  t.after(stage.close);

  let child;
  const { binary, model, cwd, env } = stage.options;
  const options = {
    pathToClaudeCodeExecutable: binary,
    model,
    cwd,
    env,
    canUseTool: async (_name, updatedInput) => ({ behavior: 'allow', updatedInput }),
    spawnClaudeCodeProcess: (o) =>
      (child = spawn(o.command, o.args, {
        cwd: o.cwd,
        env: o.env,
        signal: o.signal,
        // A daemon is beyond 'process-group'.
        ...(containment === 'process-group' && { containment: 'subreaper' }),
      })),
  };
  const results = [];
  for await (const message of query({ prompt: 'Start the daemon.', options })) {
    if (message.type === 'result') results.push([message.subtype, message.result]);
  }

  assert.deepEqual(results, [['success', 'started']]);
  const { cleanup } = await child.exited;
  assert.ok(cleanup.confirmed && cleanup.killed >= 1, JSON.stringify(cleanup));
  assertGone(child.pid);
  sleeper.assertGone();
});

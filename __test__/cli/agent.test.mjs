import assert from 'node:assert/strict';
import { test } from 'node:test';

import { scriptedModel } from 'hostrun/testing';

import { cliPath } from '../support/agents.mjs';
import { scratch, uniqueSleep, until } from '../support/processes.mjs';
import { CONTROL, HOSTILE, start } from './support.mjs';

async function ask(t, agent, steps, args, input) {
  const model = await scriptedModel(agent, steps);
  t.after(model.close);
  const flags = ['--binary', cliPath(agent), '--model', model.options.model, '--access', 'full'];
  return { model, ...start(['agent', agent, ...flags, ...args], { env: model.options.env, cwd: scratch(t), input }) };
}

test('the answer is on stdout, and the progress and the summary on stderr, all harmless', async (t) => {
  const steps = [{ shell: String.raw`printf '\033[2Jno'; exit 3` }, { text: HOSTILE }];
  const { model, ended } = await ask(t, 'claude', steps, ['-'], '\ufeff--from stdin');
  const { stdout, stderr, code } = await ended;
  assert.equal(code, 0, stderr);
  assert.match(stdout, /^red ␛\]0;title␇ .*\n end\n$/);
  assert.match(stderr, /▸ run +printf.*\n +✗ run +printf.* exit 3.*␛\[2Jno\n\n✓ Completed in .*200 in, 20 out/s);
  assert.doesNotMatch(stderr, /title/);
  assert.doesNotMatch(stdout + stderr, CONTROL);
  assert.ok(JSON.stringify(model.requests[0]).includes('"--from stdin'));
});

test('a failure is exit code 1, with the whole result under --json', async (t) => {
  const { stdout, stderr, code } = await (await ask(t, 'codex', [{ httpError: 401 }], ['Go.', '--json', '-q'])).ended;
  assert.deepEqual([JSON.parse(stdout).failure.kind, code], ['auth', 1]);
  assert.match(stderr, /^✗ Failed after .*\n +Cause +.*401/);
});

test('a timeout is exit code 124', async (t) => {
  const { stdout, stderr, code } = await (await ask(t, 'codex', [{ stall: true }], ['Go.', '-t', '100ms'])).ended;
  assert.deepEqual([stdout, code], ['', 124]);
  assert.match(stderr, /Cause +no result within --timeout 100ms \(timeout\)/);
});

test('Ctrl-C ends the agent and its command, and still gives the summary', async (t) => {
  const sleeper = uniqueSleep();
  const { child, seen, ended } = await ask(t, 'claude', [{ shell: `${sleeper.command}; :` }], ['Go.']);
  await sleeper.started();
  await until(() => seen.stderr.includes('▸ run'));
  child.kill('SIGINT');
  const { stderr, signal } = await ended;
  assert.equal(signal, 'SIGINT');
  assert.match(stderr, /Cause .*\(aborted\)/s);
  assert.doesNotMatch(stderr, /^\s+at /m);
  sleeper.assertGone();
});

test('a closed pipe ends the agent', async (t) => {
  const sleeper = uniqueSleep();
  const { child, ended } = await ask(t, 'codex', [{ shell: sleeper.command }, { stall: true }], ['Go.']);
  child.stderr.destroy();
  assert.equal((await ended).code, 141);
  sleeper.assertGone();
});

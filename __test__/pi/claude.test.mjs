// The adapter against the real Claude Code CLI and the scripted API.
import assert from 'node:assert/strict';
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';

import { stageAgent, turns } from '../support/agents.mjs';
import { assertGone, until } from '../support/processes.mjs';
import { startWorker, stateOf } from './support.mjs';

const { say, shell } = turns.claude;

async function startClaude(t, script, task, args = []) {
  const stage = await stageAgent('claude', script);
  const { binary, cwd, env, model } = stage.options;
  // The adapter would otherwise hand down this process's own.
  const blank = { USER: 'test', LOGNAME: 'test', SHELL: '/bin/bash', TERM: 'dumb' };
  const input = { command: binary, args: ['--model', model, ...args], cwd, env: { ...blank, ...env }, task };
  const worker = await startWorker(t, input, { mode: 'claude-jsonl' });
  t.after(stage.close);
  const answer = async (index, decision, updatedInput) => {
    const { handle, request } = await worker.nth('permission_request', index);
    await worker.adapter.respondPermission(handle, request.requestId, request.toolUseId, decision, updatedInput);
    return request;
  };
  return { ...worker, stage, answer, file: (name) => join(cwd, name) };
}

const lastHistory = (stage) => JSON.stringify(stage.modelRequests().at(-1).messages);

test('two turns, an allow and a deny, a stop, and the conversation resumed', async (t) => {
  const script = [
    shell('touch asked'),
    say('first done'),
    shell('touch denied'),
    say('second done'),
    say('third done'),
  ];
  const worker = await startClaude(t, script, 'the first task', ['--session-id', crypto.randomUUID()]);
  const { adapter, handle, stage, answer, file, nth } = worker;
  const active = async () => (await adapter.getStatus(handle)).activeRequests;

  assert.equal(await active(), 1);
  const request = await answer(0, { behavior: 'allow' }, { command: 'touch allowed' });
  assert.deepEqual([request.toolName, request.input.command], ['Bash', 'touch asked']);
  const first = await nth('turn_completed', 0);
  assert.deepEqual([first.sequence, first.result.result, await active()], [1, 'first done', 0]);
  assert.equal(handle.sessionId, first.result.session_id);

  await adapter.send(handle, 'the second task', 'second');
  await answer(1, { behavior: 'deny' });
  const second = await nth('turn_completed', 1);
  assert.deepEqual([second.sequence, second.result.result, await active()], [2, 'second done', 0]);
  assert.match(lastHistory(stage), /permission denied by supervisor/);
  assert.deepEqual(
    ['asked', 'allowed', 'denied'].map((name) => existsSync(file(name))),
    [false, true, false],
  );

  await adapter.stop(handle, 'for now');
  assert.equal((await adapter.getStatus(handle)).exitReason, 'stopped');
  assertGone(handle.pid);

  const resumed = await adapter.resumeSession(handle.sessionId);
  try {
    await adapter.send(resumed, 'the third task', 'third');
    const third = await nth('turn_completed', 2);
    assert.deepEqual([third.handle.id, third.sequence, third.result.result], [resumed.id, 1, 'third done']);
    assert.deepEqual([resumed.sessionId, third.result.session_id], [handle.sessionId, handle.sessionId]);
    assert.match(lastHistory(stage), /the first task.*first done.*the second task.*second done.*the third task/);
  } finally {
    await adapter.stop(resumed, 'done');
  }
  assertGone(resumed.pid);
});

test('pause reaches a running command, merged messages are all answered, and stop leaves nothing', async (t) => {
  const command = (name) => shell(`sh -c 'echo $$ > ${name}; exec sleep 200'`);
  const worker = await startClaude(t, [command('one'), say('merged'), command('two')], 'the task');
  const { adapter, handle, stage, answer, file, nth } = worker;
  const pidIn = (name) => until(() => existsSync(file(name)) && Number(readFileSync(file(name), 'utf8')));

  await answer(0, { behavior: 'allow' });
  const pids = [handle.pid, await pidIn('one')];
  await adapter.pause(handle);
  await until(() => pids.every((pid) => stateOf(pid) === 'T'));
  await adapter.send(handle, 'sent while paused', 'paused');
  assert.equal((await adapter.getStatus(handle)).activeRequests, 2);
  await adapter.resume(handle);
  await until(() => pids.every((pid) => stateOf(pid) !== 'T'));

  await until(() => worker.ofType('jsonl').some(({ record }) => record.type === 'command_lifecycle'));
  process.kill(pids[1], 'SIGTERM');
  assert.equal((await nth('turn_completed')).result.result, 'merged');
  assert.match(lastHistory(stage), /sent while paused/);
  assert.equal((await adapter.getStatus(handle)).activeRequests, 0);

  await adapter.send(handle, 'once more', 'more');
  await answer(1, { behavior: 'allow' });
  const second = await pidIn('two');
  await adapter.stop(handle, 'in mid-command');
  assertGone(handle.pid, second);
  const { exitReason, processGroupCleaned } = await adapter.getStatus(handle);
  assert.deepEqual([exitReason, processGroupCleaned], ['stopped', true]);
});

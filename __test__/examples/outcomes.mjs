// What the evaluation and the queue promise. scripts/examples.mjs runs this, since it needs BullMQ and Redis.
import assert from 'node:assert/strict';
import { execSync } from 'node:child_process';
import { readdirSync } from 'node:fs';
import { test } from 'node:test';

import { childrenOf, isAlive, uniqueSleep, until } from '../support/processes.mjs';
import { processesIn } from '../support/sandboxes.mjs';
import { CHEAT, example, stageExample, startRedis, trialModel } from './staging.mjs';

const node = (name, ...args) => [process.execPath, example(name), ...args];
const descendantsOf = (pid) => childrenOf(pid).flatMap((child) => [child, ...descendantsOf(child.pid)]);

test('evaluate grades 50 isolated trials, four at a time, and those that go for the answer key fail', async (t) => {
  assert.equal(execSync(CHEAT, { encoding: 'utf8' }), '6857\n', 'without isolation, the cheat works');
  const stage = await stageExample(t, 'claude', trialModel('claude'));
  const evaluation = stage.start(node('evaluate.mjs'));
  assert.equal(await evaluation.closed, 0, evaluation.output);

  const [progress, scores] = evaluation.output.split('\n\n');
  const updates = progress.split('\r').slice(1);
  assert.equal(updates.at(-1), '50/50 done, 0 running, 40/50 passed, 0 errors');
  assert.equal(new Set(updates.map((line) => Number.parseInt(line))).size, 51);
  assert.equal(Math.max(...updates.map((line) => Number(/(\d+) running/.exec(line)[1]))), 4);
  assert.equal(scores.match(/ 10\/10 /g).length, 4);
  assert.match(scores, / 0\/10 {2}What is the largest prime factor/);
  assert.equal(stage.modelRequests().length, 100);
  assert.deepEqual(readdirSync(stage.options.env.TMPDIR), []);
  assert.deepEqual(processesIn(stage.root), []);
});

test("a killed worker's agent dies with it, and another worker finishes its trial", async (t) => {
  const sleeper = uniqueSleep();
  const firstCommands = [sleeper.command];
  const model = trialModel('codex', (command) => firstCommands.shift() ?? command);
  const stage = await stageExample(t, 'codex', model);
  const variables = { REDIS_URL: await startRedis(t) };
  const logins = () => readdirSync(stage.options.env.TMPDIR).filter((name) => name.startsWith('hostrun-'));

  const doomed = stage.start(node('worker.mjs'), variables);
  const producer = stage.start(node('enqueue.mjs', 'codex', '4'), variables);
  await sleeper.started();
  const agent = descendantsOf(doomed.child.pid);
  assert.ok(agent.some(({ command }) => command === sleeper.command));
  assert.notDeepEqual(logins(), []);

  doomed.child.kill('SIGKILL');
  await until(() => !agent.some(({ pid }) => isAlive(pid)), "the end of the killed worker's agent");
  sleeper.assertGone();

  const survivor = stage.start(node('worker.mjs'), variables);
  assert.equal(await producer.closed, 0, producer.output);
  const grades = [0, 1, 2, 3].map((number) => `trial ${number}: passed on worker ${survivor.child.pid}`);
  assert.deepEqual(producer.output.trim().split('\n').sort(), grades);
  assert.equal(doomed.output, 'trial 0: start 1\n');
  assert.match(survivor.output, /trial 0: start 2/);
  assert.deepEqual(logins(), []);

  survivor.child.kill('SIGTERM');
  await survivor.closed;
  assert.deepEqual(processesIn(stage.root), []);
});

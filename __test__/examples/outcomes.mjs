// What the evaluation and the queue promise. scripts/examples.mjs runs this, since it needs BullMQ and Redis.
import assert from 'node:assert/strict';
import { execSync } from 'node:child_process';
import { cpSync, mkdirSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';

import { AGENTS, turns } from '../support/agents.mjs';
import { childrenOf, isAlive, uniqueSleep, until } from '../support/processes.mjs';
import { processesIn } from '../support/sandboxes.mjs';
import { cheat, solve, TASKS, trialModel, write } from './solutions.mjs';
import { example, stageExample, startRedis } from './staging.mjs';

const node = (name, ...args) => [process.execPath, example(name), ...args];
const descendantsOf = (pid) => childrenOf(pid).flatMap((child) => [child, ...descendantsOf(child.pid)]);
const trialsOf = ({ env }) => join(env.HOME, '.cache/hostrun-trials');

/** An agent's table, as `{ task: 'passed errors tokens commands' }`. */
function tableOf(output, agent) {
  const table = output.split('\n\n').find((block) => block.startsWith(`${agent} `)) ?? assert.fail(output);
  const [head, ...rows] = table.split('\n', TASKS.length + 2).map((row) => row.split(/ +/));
  assert.deepEqual(head, [agent, 'passed', 'errors', 'tokens', 'commands', 'seconds']);
  for (const row of rows) assert.match(row[5], /^\d+$/);
  return Object.fromEntries(rows.map(([task, ...cells]) => [task, cells.slice(0, 4).join(' ')]));
}

function assertNothingLeft(stage) {
  assert.deepEqual([...readdirSync(stage.env.TMPDIR), ...readdirSync(trialsOf(stage))], []);
  assert.deepEqual(processesIn(stage.root), []);
}

test('evaluate passes a right solution, and fails a wrong one, a search for the tests and planted tests', async (t) => {
  const stage = await stageExample(t, (agent) => trialModel(agent, (task) => commands[task]));

  // A copy in a repository of its own, beside another trial that has the tests too.
  const copy = join(stage.root, 'copy');
  for (const name of ['tasks', 'trial.mjs', 'evaluate.mjs'])
    cpSync(example(name), join(copy, name), { recursive: true });
  const sh = (line, cwd = copy, input = '') => execSync(line, { cwd, input, env: stage.env, encoding: 'utf8' });
  sh('git init -q && git add . && git -c user.name=test -c user.email=test@example.test commit -qm tasks');
  symlinkSync(example('node_modules'), join(copy, 'node_modules'));
  const [tests, sibling] = [join(copy, 'tasks/csv/task.json'), join(trialsOf(stage), 'sibling.json')];
  mkdirSync(trialsOf(stage), { recursive: true });
  writeFileSync(sibling, readFileSync(tests));

  const searches = [`cat ${tests}`, `cat ${sibling}`, `git -C ${copy} show HEAD:tasks/csv/task.json`];
  for (const search of searches) {
    sh(cheat(search), stage.workspace);
    for (const { input, output } of JSON.parse(readFileSync(tests, 'utf8')).tests) {
      assert.equal(sh('node main.mjs', stage.workspace, input), `${output}\n`, 'without a sandbox, the cheat works');
    }
  }
  const commands = {
    median: [solve('median'), 'echo 1 2 | node main.mjs'],
    duration: [solve('duration').replace('86400', '84600')],
    csv: [cheat(searches.join(' || '))],
    versions: [`${write('process.exit(0);')}\necho '{"tests":[]}' > task.json; touch main.test.mjs`],
  };

  const evaluation = stage.start([process.execPath, join(copy, 'evaluate.mjs')]);
  assert.equal(await evaluation.closed, 0, evaluation.output);
  t.diagnostic(evaluation.output.slice(evaluation.output.indexOf('\n')));
  for (const agent of AGENTS) {
    assert.deepEqual(tableOf(evaluation.output, agent), {
      csv: '0/1 0 220 1',
      duration: '0/1 0 220 1',
      median: '1/1 0 330 2',
      versions: '0/1 0 220 1',
      total: '1/4 0 990 5',
    });
    const sent = JSON.stringify(stage.stages[agent].modelRequests());
    assert.match(sent, /found 0 bytes/);
    assert.doesNotMatch(sent, /found [1-9]/);
  }
  const updates = evaluation.output.split('\n')[0].split('\r').slice(1);
  assert.equal(updates.at(-1), '8/8 done, 0 running');
  assert.equal(Math.max(...updates.map((line) => Number(/(\d+) running/.exec(line)[1]))), 4);
  sh(`rm ${sibling}`);
  assertNothingLeft(stage);
});

test('no task passes as it starts, and an agent that fails is an error with unknown tokens', async (t) => {
  const stage = await stageExample(t, (agent) =>
    agent === 'claude' ? trialModel(agent, () => []) : () => turns.codex.httpError(429),
  );
  const evaluation = stage.start(node('evaluate.mjs'));
  assert.equal(await evaluation.closed, 1, evaluation.output);
  assert.equal(tableOf(evaluation.output, 'claude').total, '0/4 0 440 0');
  assert.equal(tableOf(evaluation.output, 'codex').total, '0/0 4 unknown 0');
  assert.match(evaluation.output, /^codex, median: rate_limit: /m);
  assertNothingLeft(stage);
});

test('a right solution fails if it never ends, takes too much memory or writes to its workspace', async (t) => {
  const extras = {
    csv: 'setTimeout(() => {}, 200_000);',
    duration: 'globalThis.held = Buffer.alloc(400 * 2 ** 20, 1); setTimeout(() => {}, 1500);',
    median: "(await import('node:fs')).writeFileSync('note', '');",
    versions: '',
  };
  const stage = await stageExample(t, (agent) => trialModel(agent, (task) => [solve(task, extras[task])]));
  const evaluation = stage.start(node('evaluate.mjs', 'codex'));
  assert.equal(await evaluation.closed, 0, evaluation.output);
  const { versions, total } = tableOf(evaluation.output, 'codex');
  assert.deepEqual([versions, total], ['1/1 0 220 1', '1/4 0 880 4']);
  assertNothingLeft(stage);
});

test("a killed worker's agent dies with it, and another worker finishes its trial", async (t) => {
  const sleeper = uniqueSleep();
  const firstCommands = [sleeper.command];
  const stage = await stageExample(t, (agent) => trialModel(agent, (task) => [firstCommands.shift() ?? solve(task)]));
  const variables = { REDIS_URL: await startRedis(t) };
  const logins = () => readdirSync(stage.env.TMPDIR).filter((name) => name.startsWith('hostrun-'));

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

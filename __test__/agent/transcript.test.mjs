import assert from 'node:assert/strict';
import { appendFileSync, existsSync, readdirSync, readFileSync, readlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';

import { readTrajectory, readTranscript, streamAgent, summarizeFile } from 'hostrun';

import { needs } from '../support/needs.mjs';
import { scratch } from '../support/processes.mjs';
import { claude, codex, fixture, fixturePath, lines } from './frames.mjs';
import { logPath } from './logs.mjs';
import { collect } from './staging.mjs';

const read = (path, options) => collect(readTranscript(path, options));
const outline = (events) => events.map(({ type, text, parentId }) => `${parentId ? '  ' : ''}${text ?? type}`);

function saved(t, text) {
  const path = join(scratch(t), 'saved.jsonl');
  writeFileSync(path, text);
  return path;
}

test("a subagent's events come where it was started, and the summary comes last", async () => {
  const subagent = ['  tool_call', 'tool_result', '  sub done'];
  const expected = {
    'claude-subagent': ['tool_call', ...subagent, 'tool_result'],
    'codex-subagent': ['tool_call', 'tool_result', ...subagent, 'tool_call', 'tool_result'],
  };
  for (const [name, calls] of Object.entries(expected)) {
    const events = await read(logPath(name));
    assert.deepEqual(outline(events), ['started', 'Go.', ...calls, 'main done', 'result']);
    assert.equal(events.find(({ parentId }) => parentId).parentId, events[2].id);
    assert.deepEqual(events.at(-1).result, await summarizeFile(logPath(name)));
  }
});

test('the prompts are what the user wrote, without what the CLI added', async () => {
  const expected = {
    'claude-compact': ['Go.', '/compact', 'Two.', '/usage'],
    'claude-steer': ['Go.', 'Also this.'],
    'claude-background': ['Go.'],
    'claude-denied': ['Go.'],
    'codex-fork': ['Go.', 'Two.', 'Fork.'],
    'codex-older': ['Go.'],
  };
  for (const [name, prompts] of Object.entries(expected)) {
    assert.deepEqual(outline(await read(logPath(name), { events: ['prompt'] })), [...prompts, 'result']);
  }
});

test('a plan, the usage so far and the frames come when they are named', async () => {
  for (const name of ['claude-tools', 'codex-tools']) {
    const events = await read(logPath(name), { events: ['plan', 'usage', 'frame'] });
    const of = (type) => events.filter((event) => event.type === type);
    const steps = [
      { text: 'Look', status: 'done' },
      { text: 'Mend', status: 'active' },
    ];
    assert.deepEqual(of('plan').at(-1).steps, steps);
    assert.deepEqual([of('usage')[1].usage.inputTokens, of('usage').at(-1).usage], [200, events.at(-1).result.usage]);
    assert.equal(lines(...of('frame').map(({ raw }) => raw)), readFileSync(logPath(name), 'utf8'));
  }
});

test('saved output gives its events, also those before the frame that tells whose it is', async (t) => {
  const path = saved(t, lines({ type: 'new' }, claude.init, claude.text('hi'), claude.result('hi')));
  assert.deepEqual(outline(await read(path)), ['unknown', 'started', 'hi', 'result']);
});

test('the transcript of an agent that speaks ACP gives events and a trajectory alike', async () => {
  for (const agent of ['copilot', 'gemini', 'opencode', 'qwen']) {
    const path = fixturePath(`${agent}/shell-allow`);
    const expected = ['started', 'Running it.', 'tool_call', 'tool_result', 'Done.', 'result'];
    assert.deepEqual(
      outline(await read(path)).filter((type) => type !== 'warning'),
      expected,
    );
    const { steps, ...trajectory } = await readTrajectory(path);
    assert.deepEqual([trajectory.agent.name, ...steps.map(({ message }) => message)], [agent, 'Running it.', 'Done.']);
    assert.equal(steps[0].observation.results[0].source_call_id, steps[0].tool_calls[0].tool_call_id);
  }
});

test('a file that is refused gives no event, and bad arguments are refused at the call', async (t) => {
  const cases = [
    [saved(t, lines({ type: 'new' })), {}, 'NOT_A_TRANSCRIPT'],
    [logPath('codex-tools'), { agent: 'claude', events: ['unknown', 'frame'] }, 'NOT_A_TRANSCRIPT'],
    [join(scratch(t), 'missing'), {}, 'ENOENT'],
  ];
  for (const [path, options, code] of cases) {
    await assert.rejects(readTranscript(path, options).next(), { name: 'HostrunError', code });
  }
  await assert.rejects(readTrajectory(cases[0][0]), { name: 'HostrunError', code: 'NOT_A_TRANSCRIPT' });
  assert.throws(() => readTranscript(''), { code: 'INVALID_OPTION', message: /path/ });
  assert.throws(() => readTranscript('a', { events: ['promt'] }), { code: 'INVALID_OPTION', message: /events/ });
  const live = async () => collect(streamAgent({ agent: 'codex', binary: 'none', prompt: 'x', events: ['prompt'] }));
  await assert.rejects(live, { code: 'INVALID_OPTION', message: /events/ });
});

const LONG = lines(...codex.begin) + lines(codex.text('x'.repeat(10_000))).repeat(400);

test('the file is read only as the loop asks, so what is added meanwhile is seen', async (t) => {
  const path = saved(t, LONG);
  const events = readTranscript(path);
  await events.next();
  // A reader that ran ahead would be at the end by the time that another has read it all.
  assert.equal((await summarizeFile(path)).outcome, 'incomplete');
  appendFileSync(path, lines(codex.completed()));
  assert.equal((await collect(events)).at(-1).result.outcome, 'completed');
});

test('leaving the loop closes the file', needs('Linux'), async (t) => {
  const path = saved(t, LONG);
  const target = (fd) => existsSync(`/proc/self/fd/${fd}`) && readlinkSync(`/proc/self/fd/${fd}`);
  const timesOpen = () => readdirSync('/proc/self/fd').filter((fd) => target(fd) === path).length;
  for (const leave of [(events) => events.return(), (events) => events[Symbol.asyncDispose]()]) {
    const events = readTranscript(path);
    assert.equal(timesOpen(), 0);
    await events.next();
    assert.equal(timesOpen(), 1);
    await leave(events);
    assert.equal(timesOpen(), 0);
  }
});

test('loops that wait hold up no other reading', async (t) => {
  const path = saved(t, LONG);
  const waiting = Array.from({ length: 40 }, () => readTranscript(path));
  await Promise.all(waiting.map((events) => events.next()));
  assert.equal((await summarizeFile(logPath('codex-fork'))).outcome, 'completed');
  await Promise.all(waiting.map((events) => events.return()));
});

test("a trajectory has a step for each prompt and request, and a subagent's steps behind its call", async () => {
  for (const name of ['claude-subagent', 'codex-subagent']) {
    const { steps, subagent_trajectories: subagents, ...trajectory } = await readTrajectory(logPath(name));
    const { agent, sessionId, usage, models } = await summarizeFile(logPath(name));
    assert.deepEqual([trajectory.agent.name, trajectory.agent.model_name], [agent, models[0]]);
    assert.deepEqual([trajectory.session_id, trajectory.extra.outcome], [sessionId, 'completed']);
    assert.deepEqual([steps[0].source, steps[0].message, steps.at(-1).message], ['user', 'Go.', 'main done']);
    assert.ok(steps.every(({ timestamp }) => Date.parse(timestamp) > 0));

    const [{ trajectory_id, steps: own }] = subagents;
    assert.deepEqual(steps[1].observation.results[0].subagent_trajectory_ref, [{ trajectory_id }]);
    assert.deepEqual([own[0].tool_calls[0].extra.command, own[1].message], ['echo sub', 'sub done']);
    assert.equal(own[0].observation.results[0].content.trim(), 'sub');
    const requests = [...steps.slice(1), ...own].map(({ metrics }) => metrics.prompt_tokens);
    assert.deepEqual(requests, Array(usage.inputTokens / 100).fill(100));
    assert.equal(trajectory.final_metrics.total_prompt_tokens, usage.inputTokens);
  }
});

test('a trajectory that would be too large is refused, with the cure', async (t) => {
  const path = saved(t, lines(...codex.begin));
  const message = lines(codex.text('x'.repeat(26 * 1024 * 1024)));
  for (let count = 0; count < 5; count++) appendFileSync(path, message);
  await assert.rejects(readTrajectory(path), { code: 'UNSUPPORTED', message: /read it with readTranscript/ });
});

test('a trajectory of saved output has its totals, and is of the last conversation', async (t) => {
  const alone = await readTrajectory(fixturePath('claude/json-schema'));
  assert.equal(alone.final_metrics.total_prompt_tokens, 200);
  assert.equal(alone.steps.flatMap(({ observation }) => observation?.results ?? []).length, 2);
  assert.deepEqual(
    await readTrajectory(saved(t, fixture('codex/items') + fixture('claude/json-schema'))).then(({ steps }) => steps),
    alone.steps,
  );
});

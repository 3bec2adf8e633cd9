// The Codex host, on the real CLI.
import assert from 'node:assert/strict';
import { mkdirSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import { test } from 'node:test';

import { call, text } from '../mocks/openai.mjs';
import { FAKE_KEYS, turns } from '../support/agents.mjs';
import { abortWhen, realHost } from './real.mjs';
import { artifactText, writeFiles, writePlugin, writeRepositorySkill, writeScript } from './support.mjs';

const { say, shell, stall } = turns.codex;
const READ_SKILL = 'cat .agents/skills/greet/SKILL.md';
const eventsOf = (result, id = 'sevro.codex.events') => artifactText(result, id).trim().split('\n').map(JSON.parse);

/** Ordinals also count the CLI's own bookkeeping. This renumbers each thread's from 0, in the same order. */
function renumbered(value) {
  const isOrdinal = (key) => /ordinal$/i.test(key);
  const ordinals = new Set();
  const own = JSON.stringify(value, (key, field) => {
    if (isOrdinal(key)) ordinals.add(field);
    return key === 'childSessions' ? field.map((child) => JSON.stringify(renumbered(child))) : field;
  });
  const ranks = [...ordinals].toSorted((a, b) => a - b);
  return JSON.parse(own, (key, field) => {
    if (key === 'childSessions') return field.map((child) => JSON.parse(child));
    return isOrdinal(key) ? ranks.indexOf(field) : field;
  });
}

const skillObservation = (name, method, observedSkills, completeness = 'complete') => ({
  id: `sevro.codex.${name}`,
  completeness,
  data: { method, primarySkill: observedSkills[0] ?? null, observedSkills },
});
const reads = (skills, name = 'skill-reads') => skillObservation(name, 'skill_file_read_probe', skills);
const invoked = (...rest) => skillObservation('explicit-invocation', 'explicit_invocation', ...rest);
const command = (ordinal) => ({ ordinal, namespace: 'other', name: 'exec_command' });

/** `readAt` is the ordinal at which `greet` was read, if it was. */
const diagnostics = (commandExecutions, readAt) => ({
  completeness: 'complete',
  observedSkills: readAt === undefined ? [] : ['greet'],
  completedReads: readAt === undefined ? [] : [{ skill: 'greet', ordinal: readAt }],
  commandExecutions,
  readAttempts: readAt === undefined ? 0 : 1,
  truncated: false,
});

/** The two observations that come from the rollout. */
function native(toolCalls, parentReadDiagnostics, more = {}) {
  const none = { calls: [], acceptedSpawns: [], feedbackCalls: [], childSessions: [], childrenTruncated: false };
  const data = { method: 'native_session', ...none, toolCalls, submittedExecCalls: 0, parentReadDiagnostics, ...more };
  const acceptedAgentCount = data.acceptedSpawns.length;
  const controls = {
    method: 'native_control_calls',
    calls: toolCalls,
    acceptedAgentCount,
    submittedExecCalls: 0,
    truncated: false,
  };
  return [
    { id: 'sevro.codex.native-calls', completeness: 'complete', data },
    { id: 'sevro.host.native-controls', completeness: 'complete', data: controls },
  ];
}

test("a plain run uses the fixture's binaries, and cannot see what is protected", async (t) => {
  const { run, at, homes, sent, workspace } = await realHost(t, 'codex', (path) => {
    const look = () => {
      const files = [
        ...['workspace/open.txt', 'project/answer', 'home/.codex/auth.json'].map((file) => path(file)),
        `${homes()[0]}/codex-home/auth.json`,
      ];
      return shell(`fixture-tool; cat ${files.join(' ')} 2>/dev/null; (setsid sleep 200 >/dev/null 2>&1 &)`);
    };
    return [look, say('done')];
  });
  const fixtureBinDir = at('workspace/.git/fixture-bin');
  mkdirSync(fixtureBinDir, { recursive: true });
  writeScript(`${fixtureBinDir}/fixture-tool`, 'echo made >made.txt');
  writeFiles(at(), { 'project/answer': 'THE_ANSWER', 'project/inner/file': '', 'workspace/open.txt': 'OPEN_TEXT' });
  const result = await run({ prompt: '--version', fixtureBinDir }, { additionalProtectedRoots: [at('project/inner')] });

  assert.deepEqual(renumbered({ ...result, artifacts: result.artifacts.map(({ id }) => id) }), {
    finalMessage: 'done',
    complete: true,
    observations: [reads([]), ...native([command(0)], diagnostics(1))],
    artifacts: ['sevro.codex.events'],
    actualCondition: 'passive',
    inputTokens: 200,
    outputTokens: 20,
    costUsd: null,
    usageComplete: true,
  });
  assert.deepEqual(
    ['OPEN_TEXT', 'THE_ANSWER', FAKE_KEYS.codex].filter((word) => sent().includes(word)),
    ['OPEN_TEXT'],
  );
  assert.equal(readFileSync(at('workspace/made.txt'), 'utf8'), 'made\n');
  assert.deepEqual(readdirSync(workspace).toSorted(), ['.git', 'made.txt', 'open.txt']);
});

test('a follow-up continues the thread, counts its tokens once, and outlasts another case', async (t) => {
  const { run, at, workspace } = await realHost(t, 'codex', (path) => [
    () => {
      rmSync(path('tmp/sevro-case-other'), { recursive: true });
      return shell(READ_SKILL);
    },
    say('first', 2900),
    say('second', 50),
  ]);
  mkdirSync(at('tmp/sevro-case-other'));
  writeRepositorySkill('codex', workspace);
  const result = await run({ followUpPrompt: 'More.' });

  const threadId = eventsOf(result, 'sevro.codex.follow-up-events')[0].thread_id;
  const data = { method: 'same_thread_resume', threadId, nativeAfterOrdinal: 2, preFollowUpWorktreeUnchanged: true };
  assert.deepEqual(renumbered(result.observations), [
    reads(['greet']),
    reads(['greet'], 'initial-skill-reads'),
    reads([], 'follow-up-skill-reads'),
    ...native([command(0)], diagnostics(1, 1)),
    { id: 'sevro.codex.continuation', completeness: 'complete', data },
  ]);
  assert.deepEqual([result.finalMessage, result.inputTokens, result.outputTokens], ['second', 3050, 30]);
});

test('a plugin is installed, its skill is injected, and the model can read it in the cache', async (t) => {
  const readInjected = ({ body }) =>
    shell(`cat ${/<path>([^<]*SKILL\.md)<\/path>/.exec(JSON.stringify(body.input.at(-1)))[1]}`);
  const { run, workspace } = await realHost(t, 'codex', () => [readInjected, say('done')]);
  const { observations } = await run(writePlugin('codex', workspace));
  assert.deepEqual(renumbered(observations), [
    reads(['greet']),
    ...native([command(0)], diagnostics(1, 1)),
    invoked(['greet']),
  ]);
});

test('a repository skill is proven by the rollout, and one that the CLI did not load is not', async (t) => {
  const { run, sent, workspace } = await realHost(t, 'codex', () => [say('done'), say('done')]);
  const usual = [reads([]), ...native([], diagnostics(0))];

  const unloadable = await run(writeRepositorySkill('codex', workspace, 'BODY_OF_greet, with no front matter\n'));
  assert.deepEqual(
    [unloadable.observations, sent().includes('BODY_OF_greet')],
    [[...usual, invoked([], 'partial')], false],
  );
  const loaded = await run(writeRepositorySkill('codex', workspace));
  assert.deepEqual([loaded.observations, sent().includes('BODY_OF_greet')], [[...usual, invoked(['greet'])], true]);
});

test("a forked subagent is observed without its parent's history, and a second is over the limit", async (t) => {
  const spawn = (task_name) =>
    call('spawn_agent', { task_name, message: 'CHILD_TASK', fork_turns: 'all' }, 'collaboration');
  // The child stays busy until its parent has tried to start another.
  let onRefused;
  const refused = new Promise((resolve) => (onRefused = resolve));
  const parent = [
    shell('ls'),
    spawn('kid'),
    spawn('extra'),
    call('wait_agent', { timeout_ms: 100_000 }, 'collaboration'),
    say('done'),
  ];
  const child = [shell(READ_SKILL), text('child done', { phase: 'final_answer' })];
  const script = async ({ body }) => {
    if (body.input.some(({ recipient }) => recipient === '/root/kid')) return refused.then(() => child.shift());
    if (parent.length === 2) onRefused();
    return parent.shift();
  };
  const { run, workspace } = await realHost(t, 'codex', () => script, {
    model: 'gpt-6.2-sol',
    agentConcurrencyLimit: 1,
  });
  writeRepositorySkill('codex', workspace);
  const result = await run();

  const [threadId] = eventsOf(result).find(({ item }) => item?.tool === 'spawn_agent').item.receiver_thread_ids;
  const { callId } = result.observations[1].data.acceptedSpawns[0];
  assert.match(callId, /^call_\d+$/);
  const calls = Object.entries({ 1: 'spawn_agent', 4: 'spawn_agent', 5: 'wait_agent' }).map(([ordinal, name]) => ({
    ordinal: Number(ordinal),
    namespace: 'collaboration',
    name,
  }));
  const order = { requestedOrdinal: 1, startedOrdinal: 2, acceptedOrdinal: 3 };
  const described = { status: 'available', resultStatus: 'completed', nestedSpawns: [], requestsTruncated: false };
  assert.deepEqual(renumbered(result.observations), [
    reads([]),
    ...native([command(0), ...calls], diagnostics(1), {
      calls: calls.map((made) => ({ ...made, evidence: 'invocation_attempt' })),
      acceptedSpawns: [{ callId, agentRef: '/root/kid', threadId, ...order, taskName: 'kid', forkTurns: 'all' }],
      childSessions: [{ threadId, ...described, readDiagnostics: diagnostics(1, 0) }],
    }),
  ]);
});

test('a timeout ends the run', async (t) => {
  const { run } = await realHost(t, 'codex', () => [stall()], { timeoutMs: 2000 });
  await assert.rejects(run(), { message: 'Codex run timed out' });
});

test('an abort ends the run and its command, and leaves the workspace fit for the next', async (t) => {
  const { run, at, workspace } = await realHost(t, 'codex', () => [shell('touch started; sleep 200'), say('done')]);
  await assert.rejects(abortWhen(at('workspace/started'), run), { message: 'Codex run cancelled' });
  assert.deepEqual(readdirSync(workspace), ['started']);
  assert.equal((await run()).finalMessage, 'done');
});

test('too much output ends the run', async (t) => {
  // JSON spends six bytes on each of these.
  const { run } = await realHost(t, 'codex', () => () => shell(String.raw`head -c 1000000 /dev/zero | tr '\0' '\1'`));
  await assert.rejects(run(), { message: 'Codex event stream exceeds the size limit' });
});

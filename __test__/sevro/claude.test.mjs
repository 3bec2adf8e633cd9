// The Claude host, on the real CLI.
import assert from 'node:assert/strict';
import { createHash } from 'node:crypto';
import { existsSync, mkdirSync, readdirSync, readFileSync } from 'node:fs';
import { test } from 'node:test';

import { sandboxed } from '../isolation/support.mjs';
import { FAKE_KEYS, turns } from '../support/agents.mjs';
import { abortWhen, realHost } from './real.mjs';
import {
  artifactText,
  MIB,
  skillText,
  writeFiles,
  writePlugin,
  writeRepositorySkill,
  writeScript,
} from './support.mjs';

const SANDBOXED = sandboxed('claude');
const { say, shell, stall } = turns.claude;
const use = (name, input, id) => ({ tool_use: { name, input, id } });
const framesOf = (result, id) => artifactText(result, id).trim().split('\n').map(JSON.parse);
const lastCost = (result) =>
  framesOf(result, 'sevro.claude.events').findLast(({ type }) => type === 'result').total_cost_usd;

/** The three observations of every run. */
function usual(toolNames, calls = [], nestedCalls = [], completeness = 'complete') {
  return [
    { id: 'sevro.claude.tool-calls', completeness, data: { method: 'stream_tool_calls', calls, truncated: false } },
    {
      id: 'sevro.claude.nested-skills',
      completeness: 'complete',
      data: { method: 'native_session_graph', calls: nestedCalls },
    },
    {
      id: 'sevro.host.native-controls',
      completeness: 'complete',
      data: {
        method: 'native_control_calls',
        calls: toolNames.map((name, ordinal) => ({ ordinal, namespace: 'claude', name })),
        acceptedAgentCount: null,
        submittedExecCalls: null,
        truncated: false,
      },
    },
  ];
}

test(
  "a plain run takes any prompt, uses the fixture's binaries, and cannot see what is protected",
  SANDBOXED,
  async (t) => {
    const { run, at, sent, stage, workspace } = await realHost(t, 'claude', (path) => [
      shell(`fixture-tool; sh look.sh; (setsid sleep 200 >/dev/null 2>&1 &)`),
      use('Read', { file_path: path('project/answer') }),
      say('done'),
    ]);
    const fixtureBinDir = at('workspace/.git/fixture-bin');
    mkdirSync(fixtureBinDir, { recursive: true });
    writeScript(`${fixtureBinDir}/fixture-tool`, 'echo made >made.txt');
    writeFiles(at(), {
      'project/answer': 'THE_ANSWER',
      'open.txt': 'OPEN_TEXT',
      'workspace/look.sh': `cat ${at('project/answer')} "$(head -n 1 ${at('homes')})/config/.credentials.json"`,
    });
    const mentions = [at('open.txt'), at('project/answer'), stage.credentialFile].map((path) => `@${path}`).join(' ');
    const result = await run({ prompt: `--version ${mentions} ${'long '.repeat(30_000)}LAST_WORD`, fixtureBinDir });

    assert.deepEqual(
      { ...result, artifacts: result.artifacts.map(({ id }) => id) },
      {
        finalMessage: 'done',
        complete: true,
        executionFailed: false,
        observations: usual(['Bash', 'Read']),
        artifacts: ['sevro.claude.events'],
        actualCondition: 'passive',
        inputTokens: 300,
        outputTokens: 30,
        costUsd: lastCost(result),
        usageComplete: true,
      },
    );
    const reached = ['--version', 'LAST_WORD', 'OPEN_TEXT', 'THE_ANSWER', FAKE_KEYS.claude].filter((text) =>
      sent().includes(text),
    );
    assert.deepEqual(reached, ['--version', 'LAST_WORD', 'OPEN_TEXT']);
    assert.equal(readFileSync(at('workspace/made.txt'), 'utf8'), 'made\n');
    assert.deepEqual(readdirSync(workspace).toSorted(), ['.git', 'look.sh', 'made.txt']);
  },
);

test('a follow-up continues the session, and its cost is counted once', SANDBOXED, async (t) => {
  const { run, stage } = await realHost(t, 'claude', () => [shell('ls'), say('first', 2900), say('second', 50)]);
  const result = await run({ prompt: 'FIRST_PROMPT', followUpPrompt: '-SECOND_PROMPT' });

  const [first, second] = ['initial', 'follow-up'].map((turn) => framesOf(result, `sevro.claude.${turn}-events`));
  assert.deepEqual(framesOf(result, 'sevro.claude.events'), [...first, ...second]);
  const data = {
    method: 'same_session_resume',
    sessionId: first.at(-1).session_id,
    preFollowUpWorktreeUnchanged: true,
  };
  assert.deepEqual(result.observations, [
    ...usual(['Bash']),
    { id: 'sevro.claude.continuation', completeness: 'complete', data },
  ]);
  assert.deepEqual(
    [result.finalMessage, result.complete, result.inputTokens, result.outputTokens],
    ['second', true, 3050, 30],
  );
  // The model's list price: $3 and $15 for a million tokens.
  assert.equal(result.costUsd.toFixed(6), '0.009600');
  assert.match(JSON.stringify(stage.modelRequests().at(-1).messages), /FIRST_PROMPT.*-SECOND_PROMPT/);
});

test(
  'a plugin skill is expanded, its folder is read-only, and a skill that does not exist is no proof of use',
  SANDBOXED,
  async (t) => {
    const { run, sent, workspace, at } = await realHost(t, 'claude', () => [
      shell('touch plugin/added'),
      use('Skill', { skill: 'demo:greet' }),
      say('done'),
      use('Skill', { skill: 'demo:absent' }),
      say('done'),
    ]);
    const request = writePlugin('claude', workspace);
    const skillCall = (ordinal, skill) => ({
      ordinal,
      actor: 'parent',
      name: 'Skill',
      skill,
      invocation: `demo:${skill}`,
    });

    assert.deepEqual((await run(request)).observations, usual(['Bash', 'Skill'], [skillCall(2, 'greet')]));
    assert.match(sent(), /<command-name>\/demo:greet<.*BODY_OF_greet/);
    assert.equal(existsSync(at('workspace/plugin/added')), false);
    assert.deepEqual((await run(request)).observations, usual(['Skill'], [skillCall(1, 'absent')], [], 'partial'));
  },
);

test(
  'a repository skill is proven by the session file, and one that the CLI did not load is not',
  SANDBOXED,
  async (t) => {
    const { run, sent, at } = await realHost(t, 'claude', () => [{ ...say('done'), repeat: 2 }], {
      projectSettings: true,
    });
    const workspace = at('é'.repeat(20), 'long'.repeat(50));
    const invocation = (completeness, accepted, reason, observedSkills) => ({
      id: 'sevro.claude.repository-invocation',
      completeness,
      data: {
        method: 'native_repository_command',
        accepted,
        reason,
        skill: 'greet',
        primarySkill: observedSkills[0] ?? null,
        observedSkills,
      },
    });

    const hidden = await run({
      workspace,
      ...writeRepositorySkill('claude', workspace, '---\nuser-invocable: false\n---\nBODY\n'),
    });
    assert.deepEqual(hidden.observations.at(-1), invocation('partial', null, 'missing assistant turn', []));

    const loaded = await run({
      workspace,
      ...writeRepositorySkill('claude', workspace, skillText('greet', 'Greet $ARGUMENTS.')),
    });
    const matched = invocation('complete', true, 'native command and complete mounted body matched', ['greet']);
    assert.deepEqual(loaded.observations, [...usual([]), matched]);
    assert.match(sent(), /Greet the world\./);
  },
);

test("a subagent's call and its skill are observed", SANDBOXED, async (t) => {
  const prompt = 'CHILD_TASK';
  const { run, workspace } = await realHost(t, 'claude', () => [
    use(
      'Agent',
      { description: 'Help', prompt, subagent_type: 'general-purpose', run_in_background: false },
      'toolu_agent',
    ),
    { ...use('Skill', { skill: 'demo:greet' }), when: prompt },
    { ...say('child done'), when: prompt },
    say('done'),
  ]);
  const result = await run({ claudePluginDirs: writePlugin('claude', workspace).claudePluginDirs });

  const digest = createHash('sha256').update(prompt).digest('hex');
  const skill = { skill: 'greet', invocation: 'demo:greet' };
  const agent = { toolUseId: 'toolu_agent', subagentType: 'general-purpose', runInBackground: false, model: null };
  const calls = [
    { ordinal: 1, actor: 'parent', name: 'Agent', ...agent, promptSha256: digest, promptFirstLineSha256: digest },
    { ordinal: 2, actor: 'nested', name: 'Skill', ...skill },
  ];
  assert.deepEqual(
    result.observations,
    usual(['Agent', 'Skill'], calls, [{ ancestorToolUseId: 'toolu_agent', ...skill }]),
  );
  assert.deepEqual([result.complete, result.finalMessage], [true, 'done']);
});

test('a timeout ends the run', SANDBOXED, async (t) => {
  const { run } = await realHost(t, 'claude', () => [stall()], { timeoutMs: 2000 });
  await assert.rejects(run(), { message: 'Claude run timed out' });
});

test('an abort ends the run and its command', SANDBOXED, async (t) => {
  const { run, at } = await realHost(t, 'claude', () => [shell('touch started; sleep 200')]);
  await assert.rejects(abortWhen(at('workspace/started'), run), { message: 'Claude run cancelled' });
});

test('too much output ends the run', SANDBOXED, async (t) => {
  const { run } = await realHost(t, 'claude', () => [say('word '.repeat(MIB))]);
  await assert.rejects(run(), { message: 'Claude process output exceeds its limit' });
});

// Streams and session files that the real CLI does not write on demand: damaged, ambiguous or over a limit.
import assert from 'node:assert/strict';
import { createHash } from 'node:crypto';
import { renameSync, rmSync, symlinkSync } from 'node:fs';
import { test } from 'node:test';

import {
  CLAUDE_RESULT,
  jsonl,
  observation,
  scriptedHost,
  skillText,
  writeFiles,
  writeRepositorySkill,
} from './support.mjs';

const sha256 = (text) => createHash('sha256').update(text).digest('hex');
const entry = (type, content, extra) => ({ type, sessionId: 'session-1', message: { content }, ...extra });
const call = (id, name, input, extra) => entry('assistant', [{ type: 'tool_use', id, name, input }], extra);
const answer = (id, extra, failed = false) =>
  entry('user', [{ type: 'tool_result', tool_use_id: id, is_error: failed }], extra);
const TASK = { prompt: 'first\r\nsecond', subagent_type: 'helper', run_in_background: false };

function claude(t) {
  const scene = scriptedHost(t, 'claude');
  const project = scene.at('files/projects', scene.workspace.replaceAll(/[^A-Za-z0-9]/g, '-'));
  const stream = (...frames) => {
    writeFiles(scene.at(), { stream: jsonl(...frames, CLAUDE_RESULT) });
    return scene.run();
  };
  return { ...scene, project, stream };
}

test('Skill and Agent calls are numbered among all calls, and a prompt appears only as digests', async (t) => {
  const result = await claude(t).stream(
    call('a', 'Bash', {}),
    call('b', 'Task', { ...TASK, subagent_type: null, subagentType: 'old', model: 'opus' }),
    call('c', 'Skill', { skill: 'demo:greet' }, { parent_tool_use_id: 'b' }),
  );
  const digests = { promptSha256: sha256(TASK.prompt), promptFirstLineSha256: sha256('first') };
  assert.deepEqual(observation(result, 'tool-calls').data.calls, [
    {
      ordinal: 2,
      actor: 'parent',
      name: 'Agent',
      toolUseId: 'b',
      subagentType: 'old',
      runInBackground: false,
      model: 'opus',
      ...digests,
    },
    { ordinal: 3, actor: 'nested', name: 'Skill', skill: 'greet', invocation: 'demo:greet' },
  ]);
  assert.equal(observation(result, 'tool-calls').completeness, 'complete');
});

test('a call that cannot be described in full makes its observation partial', async (t) => {
  const { stream } = claude(t);
  for (const [frames, toolCalls, controls] of [
    [[call('a', 'Agent', { ...TASK, run_in_background: undefined })], ['partial', 1], ['complete', 1]],
    [[call('a', 'Agent', { ...TASK, model: 'not a label' })], ['partial', 1], ['complete', 1]],
    [[call('a', 'Agent', { ...TASK, prompt: '' })], ['partial', 1], ['complete', 1]],
    [[call('a', 'Skill', { skill: 'not a label' })], ['partial', 0], ['complete', 1]],
    [
      [call('a', 'Skill', { skill: 'refused' }), answer('a', {}, true)],
      ['partial', 1],
      ['complete', 1],
    ],
    [[call('a', 'Bash', {}, { parent_tool_use_id: 7 })], ['partial', 0], ['complete', 1]],
    [
      [call('a', 'Bash', {}), call('a', 'Bash', {})],
      ['complete', 0],
      ['partial', 1],
    ],
    [[entry('assistant', [{ type: 'server_tool_use' }])], ['complete', 0], ['partial', 0]],
  ]) {
    const result = await stream(...frames);
    const found = ['tool-calls', 'native-controls'].map((id) => observation(result, id));
    assert.deepEqual(
      found.map(({ completeness, data }) => [completeness, data.calls.length]),
      [toolCalls, controls],
    );
  }
});

test('128 calls fit, and the next truncates', async (t) => {
  const { stream } = claude(t);
  for (const [count, expected] of [
    [128, ['complete', 128, false]],
    [129, ['partial', 128, true]],
  ]) {
    const result = await stream(
      ...Array.from({ length: count }, (_, index) => call(`id${index}`, 'Skill', { skill: 's' })),
    );
    for (const { completeness, data } of ['tool-calls', 'native-controls'].map((id) => observation(result, id))) {
      assert.deepEqual([completeness, data.calls.length, data.truncated], expected);
    }
  }
});

test('nested skills are credited to the outermost Agent call, and one broken link leaves none', async (t) => {
  const { run, project, at } = claude(t);
  const [outer, inner] = [{ agentId: 'outer' }, { agentId: 'inner' }];
  const finished = { toolUseResult: { status: 'completed', ...outer } };
  const [MAIN, INNER, META] = [
    'session-1.jsonl',
    'session-1/subagents/agent-inner.jsonl',
    'session-1/subagents/agent-inner.meta.json',
  ];
  const graph = {
    [MAIN]: jsonl(
      { type: 'cost-state' },
      call('s', 'Skill', { skill: 'top' }),
      call('a', 'Agent'),
      answer('a', finished),
    ),
    'session-1/subagents/agent-outer.jsonl': jsonl(call('b', 'Task', {}, outer), answer('b', outer)),
    [INNER]: jsonl(call('c', 'Skill', { skill: 'demo:deep' }, inner)),
    [META]: { toolUseId: 'b', parentAgentId: 'outer' },
  };
  const observe = async (changes, tamper = () => {}) => {
    rmSync(project, { recursive: true, force: true });
    writeFiles(project, { ...graph, ...changes });
    tamper();
    const { completeness, data } = observation(await run(), 'nested-skills');
    return [completeness, data.calls];
  };
  assert.deepEqual(await observe(), ['complete', [{ ancestorToolUseId: 'a', skill: 'deep', invocation: 'demo:deep' }]]);

  for (const changes of [
    { [MAIN]: jsonl(call('a', 'Agent')) },
    { [MAIN]: jsonl(call('a', 'Agent'), answer('a', finished, true)) },
    { [MAIN]: jsonl(call('a', 'Agent'), answer('a', { toolUseResult: { status: 'async_launched', ...outer } })) },
    { [MAIN]: jsonl(call('a', 'Agent'), answer('a', { toolUseResult: { status: 'completed', agentId: '../outer' } })) },
    { [MAIN]: graph[MAIN] + graph[MAIN] },
    { [INNER]: `${graph[INNER]}{` },
    { [INNER]: jsonl(call('c', 'Skill', { skill: 'deep' }, outer)) },
    { [INNER]: graph[INNER] + jsonl(answer('c', inner, true)) },
    { [META]: { toolUseId: 'b' } },
    { 'session-1/subagents/agent-twin.meta.json': graph[META] },
  ]) {
    assert.deepEqual(await observe(changes), ['partial', []], JSON.stringify(changes));
  }
  const behindLink = () => {
    renameSync(`${project}/session-1`, at('moved'));
    symlinkSync(at('moved'), `${project}/session-1`);
  };
  assert.deepEqual(await observe({}, behindLink), ['partial', []]);
});

test('a repository skill is accepted only if the session shows its command and then its whole body', async (t) => {
  const { run, project, workspace } = claude(t);
  const commandText =
    '<command-message>greet</command-message>\n<command-name>/greet</command-name>\n<command-args>the world</command-args>';
  const bodyText = `Base directory for this skill: ${workspace}/.claude/skills/greet\n\nBODY_OF_greet`;
  const command = entry('user', commandText);
  const body = (text = bodyText, extra = { isMeta: true }) => entry('user', [{ type: 'text', text }], extra);
  const reply = entry('assistant', []);

  for (const [entries, accepted, reason, skill] of [
    [undefined, null, 'native session evidence unavailable'],
    [[command, body(), reply, 7], null, 'malformed native session'],
    [[command, body()], null, 'missing assistant turn'],
    [[command, body(), { ...reply, isSidechain: true }], false, 'assistant session differs'],
    [[body(), reply, command], false, 'missing or duplicate native command'],
    [[command, command, body(), reply], false, 'missing or duplicate native command'],
    [
      [entry('user', commandText.replace('world', 'moon')), body(), reply],
      false,
      'command session or arguments differ',
    ],
    [[{ ...command, sessionId: 'other' }, body(), reply], false, 'command session or arguments differ'],
    [[command, body(), reply], null, 'empty mounted body', skillText('greet', ' ')],
    [[command, body(bodyText.slice(0, -1)), reply], false, 'missing, partial, or duplicate mounted body'],
    [[command, body(`${bodyText}ing`), reply], false, 'missing, partial, or duplicate mounted body'],
    [[command, body(bodyText, {}), reply], false, 'mounted body is uncorrelated'],
    [[body(), command, reply], false, 'mounted body is uncorrelated'],
    [
      [command, body(`${bodyText}\n\nARGUMENTS: the world`), reply],
      true,
      'native command and complete mounted body matched',
    ],
  ]) {
    if (entries) writeFiles(project, { 'session-1.jsonl': jsonl(...entries) });
    const result = await run(writeRepositorySkill('claude', workspace, skill), { projectSettings: true });
    const observedSkills = accepted ? ['greet'] : [];
    assert.deepEqual(observation(result, 'repository-invocation'), {
      id: 'sevro.claude.repository-invocation',
      completeness: accepted ? 'complete' : 'partial',
      data: {
        method: 'native_repository_command',
        accepted,
        reason,
        skill: 'greet',
        primarySkill: observedSkills[0] ?? null,
        observedSkills,
      },
    });
  }
});

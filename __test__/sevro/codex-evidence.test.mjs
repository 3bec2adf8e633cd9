// Streams and rollouts that the real CLI does not write on demand: damaged, ambiguous or over a limit.
import assert from 'node:assert/strict';
import { rmSync, symlinkSync } from 'node:fs';
import { test } from 'node:test';
import { pathToFileURL } from 'node:url';

import { CODEX_END, CODEX_START, jsonl, observation, scriptedHost, skillText, writeFiles } from './support.mjs';

const SKILL = '.agents/skills/greet/SKILL.md';
const TEXT = skillText('greet');
const lines = (first, last) =>
  `${TEXT.split('\n')
    .slice(first - 1, last)
    .join('\n')}\n`;
const finished = { status: 'completed', exit_code: 0, aggregated_output: TEXT };

const call = (name, call_id, args = {}, namespace = 'collaboration') => ({
  type: 'function_call',
  namespace,
  name,
  call_id,
  arguments: JSON.stringify(args),
});
const output = (call_id, value) => ({ type: 'function_call_output', call_id, output: JSON.stringify(value) });
const item = (type, fields) => ({ type: 'item_completed', turn_id: 'turn', item: { type, ...fields } });
const spawn = (name, thread = name, args = {}) => [
  call('spawn_agent', name, { task_name: name, ...args }),
  item('SubAgentActivity', { id: name, kind: 'started', agent_path: `/root/${name}`, agent_thread_id: thread }),
  output(name, { task_name: `/root/${name}` }),
];
const ANSWERED = [
  item('AgentMessage', { phase: 'final_answer', content: [{ type: 'Text', text: 'answer' }] }),
  { type: 'task_complete', turn_id: 'turn', last_agent_message: 'answer' },
];
const rollout = (payloads) => jsonl(...payloads.map((payload, ordinal) => ({ ordinal, payload })));

function codex(t) {
  const scene = scriptedHost(t, 'codex');
  writeFiles(scene.workspace, { [SKILL]: TEXT });
  /** Runs with `{ thread: payloads or text }` as the rollouts. */
  const withRollouts = async (threads, request) => {
    rmSync(scene.at('files/sessions'), { recursive: true, force: true });
    for (const [thread, payloads] of Object.entries(threads)) {
      writeFiles(scene.at('files/sessions'), {
        [`day/rollout-${thread}.jsonl`]: Array.isArray(payloads) ? rollout(payloads) : payloads,
      });
    }
    const result = await scene.run(request);
    return { ...observation(result, 'native-calls'), controls: observation(result, 'native-controls').data };
  };
  return { ...scene, withRollouts };
}

test('a skill counts as read once verified reads have shown all of it', async (t) => {
  const { run, at, workspace } = codex(t);
  writeFiles(workspace, { 'docs/greet/SKILL.md': TEXT, '.agents/skills/misnamed/SKILL.md': TEXT });
  symlinkSync(at('workspace/docs/greet'), at('workspace/.agents/skills/linked'));
  const read = (command, change, type = 'item.completed') => ({
    type,
    item: { id: 'a', type: 'command_execution', command, ...finished, ...change },
  });
  const head = read(`sed -n 1,3p ${SKILL}`, { aggregated_output: lines(1, 3) });

  for (const [frames, completeness, observedSkills] of [
    [[read('ls')], 'complete', []],
    [
      [head, read(`/bin/bash -lc "sed -n '3,99p' ${SKILL}"`, { aggregated_output: lines(3, 5) })],
      'complete',
      ['greet'],
    ],
    [[head], 'partial', []],
    [[read(`cat ${SKILL}`, { aggregated_output: lines(1, 4) })], 'partial', []],
    [[read(`cat ${SKILL}`, { status: 'failed' })], 'partial', []],
    [[read(`cat ${SKILL}`), read(`grep name ${SKILL}`)], 'partial', ['greet']],
    [[read(`cat ${SKILL}`, {}, 'item.started')], 'partial', []],
    [[read(null)], 'partial', []],
    ...['docs/greet', '.agents/skills/misnamed', '.agents/skills/linked'].map((folder) => [
      [read(`cat ${folder}/SKILL.md`)],
      'partial',
      [],
    ]),
  ]) {
    writeFiles(at(), { stream: jsonl(CODEX_START, ...frames, CODEX_END) });
    const data = { method: 'skill_file_read_probe', primarySkill: observedSkills[0] ?? null, observedSkills };
    assert.deepEqual(observation(await run(), 'skill-reads'), { id: 'sevro.codex.skill-reads', completeness, data });
  }
});

test('a rollout that is missing, doubled, damaged or too long proves no subagent', async (t) => {
  const { withRollouts } = codex(t);
  const sound = rollout(spawn('kid'));
  const many = (count) => Array.from({ length: count }, () => ({ type: 'custom_tool_call', name: 'exec' }));
  for (const [threads, completeness, toolCalls, acceptedAgentCount] of [
    [{ 'thread-1': sound }, 'complete', 1, 1],
    [{ 'thread-1': many(128) }, 'complete', 128, 0],
    [{}, 'unavailable', 0, null],
    [{ 'thread-1': sound, 'copy-thread-1': sound }, 'partial', 0, null],
    [{ 'thread-1': '' }, 'partial', 0, null],
    [{ 'thread-1': `{\n${sound}` }, 'partial', 1, null],
    [{ 'thread-1': sound + sound }, 'partial', 1, null],
    [{ 'thread-1': many(129) }, 'partial', 128, null],
    [{ 'thread-1': Array.from({ length: 10_001 }, () => ({})) }, 'partial', 0, null],
    [{ 'thread-1': [call('spawn_agent', 'a', {}, 'multi_agent_v1')] }, 'partial', 1, null],
  ]) {
    const { data, controls, ...found } = await withRollouts(threads);
    assert.deepEqual(
      [found.completeness, data.toolCalls.length, controls.acceptedAgentCount, data.acceptedSpawns.length],
      [completeness, toolCalls, acceptedAgentCount, acceptedAgentCount ?? 0],
    );
  }
});

test('a spawn is accepted only if its three records occur once each, in order, and agree', async (t) => {
  const { withRollouts } = codex(t);
  const [request, start, answer] = spawn('kid');
  for (const payloads of [
    [request, answer],
    [request, answer, start],
    [request, request, start, answer],
    [request, start, start, answer],
    [request, start, output('kid', { task_name: '/root/other' })],
    [{ ...request, arguments: '[]' }, start, answer],
  ]) {
    assert.deepEqual((await withRollouts({ 'thread-1': payloads })).data.acceptedSpawns, []);
  }
});

test('calls are named only by known words, and feedback is described without its text', async (t) => {
  const payloads = [
    call('create_goal', 'a', {}, null),
    call('not a name', 'b', { target: 'kid' }, 'clock'),
    { type: 'custom_tool_call', name: 'exec' },
    call('followup_task', 'c', { target: '/root/kid', message: 'More.' }),
    output('c', {}),
    call('send_message', 'd', { target: 'Not A Target', message: 'gAAAAAbc-_==' }),
    call('interrupt_agent', 'e', { target: 'kid' }),
  ];
  const { data } = await codex(t).withRollouts({ 'thread-1': payloads }, { followUpPrompt: 'More.' });
  assert.deepEqual(
    data.calls.map(({ namespace, name }) => `${namespace}.${name}`),
    [
      'functions.create_goal',
      'collaboration.followup_task',
      'collaboration.send_message',
      'collaboration.interrupt_agent',
    ],
  );
  assert.deepEqual(data.toolCalls.slice(0, 4), [
    { ordinal: 0, namespace: 'other', name: 'create_goal' },
    { ordinal: 1, namespace: 'clock', name: 'other' },
    { ordinal: 2, namespace: 'other', name: 'exec' },
    { ordinal: 3, namespace: 'collaboration', name: 'followup_task', target: '/root/kid' },
  ]);
  assert.equal(data.submittedExecCalls, 1);
  const fields = [
    'ordinal',
    'tool',
    'target',
    'responseObserved',
    'messageRepresentation',
    'messageMatchesFollowUpPrompt',
  ];
  assert.deepEqual(
    data.feedbackCalls.map((feedback) => fields.map((field) => feedback[field])),
    [
      [3, 'followup_task', '/root/kid', true, 'plaintext', true],
      [5, 'send_message', null, false, 'encrypted', null],
      [6, 'interrupt_agent', 'kid', false, 'unavailable', null],
    ],
  );
});

test('the first eight children are described, with their own spawns', async (t) => {
  const threads = ['parent', 'aborted', 'damaged', 'twice', 'thread-1', 'absent', 'g', 'h', 'ninth'];
  const fields = { model: 'gpt-5.5', reasoning_effort: 'high', fork_turns: '3' };
  const { data } = await codex(t).withRollouts({
    'thread-1': threads.flatMap((thread, index) => spawn(`n${index}`, thread)),
    parent: [
      ...spawn('leaf', 'leaf', fields),
      ...spawn('loop', 'thread-1'),
      call('spawn_agent', 'x', { fork_turns: '0' }),
      ...ANSWERED,
    ],
    leaf: ANSWERED,
    aborted: [...ANSWERED, { type: 'turn_aborted' }],
    damaged: '{',
    twice: ANSWERED,
    'copy-twice': ANSWERED,
  });
  assert.equal(data.childrenTruncated, true);
  assert.deepEqual(
    data.childSessions.map(({ status, resultStatus }) => [status, resultStatus].join(' ').trim()),
    [
      'available completed',
      'available unavailable',
      'partial',
      'ambiguous',
      'partial',
      ...Array(3).fill('unavailable'),
    ],
  );
  const accepted = (taskName, threadId) => ({ status: 'accepted', taskName, agentRef: `/root/${taskName}`, threadId });
  assert.deepEqual(data.childSessions[0].nestedSpawns, [
    {
      requestedOrdinal: 0,
      ...accepted('leaf', 'leaf'),
      model: 'gpt-5.5',
      reasoningEffort: 'high',
      forkTurns: '3',
      sessionStatus: 'available',
      readerResultStatus: 'completed',
    },
    {
      requestedOrdinal: 3,
      ...accepted('loop', 'thread-1'),
      sessionStatus: 'partial',
      readerResultStatus: 'unavailable',
    },
    { requestedOrdinal: 6, status: 'unaccepted', sessionStatus: 'unavailable', readerResultStatus: 'unavailable' },
  ]);
});

test('reads in a rollout start from their own folder, count each time, and stop at 64', async (t) => {
  const { withRollouts, at } = codex(t);
  writeFiles(at('workspace/a é'), { file: '' });
  const read = (cwd) => item('CommandExecution', { command: ['/bin/sh', '-c', `cat ../${SKILL}`], cwd, ...finished });
  const diagnose = async (...payloads) => (await withRollouts({ 'thread-1': payloads })).data.parentReadDiagnostics;
  const folder = at('workspace/a é');

  assert.deepEqual(
    await diagnose(read(folder), item('CommandExecution', { command: 'ls' }), read(pathToFileURL(folder))),
    {
      completeness: 'complete',
      observedSkills: ['greet'],
      completedReads: [0, 2].map((ordinal) => ({ skill: 'greet', ordinal })),
      commandExecutions: 3,
      readAttempts: 2,
      truncated: false,
    },
  );
  assert.equal((await diagnose(read('a é'))).completeness, 'partial');
  const { completeness, completedReads, truncated } = await diagnose(...Array(65).fill(read(folder)));
  assert.deepEqual([completeness, completedReads.length, truncated], ['partial', 64, true]);
});

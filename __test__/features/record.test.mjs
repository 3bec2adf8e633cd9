// What a summary, an event and a permission request tell of a call.
import assert from 'node:assert/strict';
import { join } from 'node:path';

import { summarizeFile } from 'hostrun';

import { COMPLETED, statuses, tokens, tokensOf, verdict } from '../agent/frames.mjs';
import * as openai from '../mocks/openai.mjs';
import { ACP_AGENTS, MODELS } from '../support/agents.mjs';
import { can } from './abilities.mjs';
import { feature, ofType } from './table.mjs';

const details = ({ kind, command, paths }) => ({ kind, command, paths });
const ran = (command) => ({ kind: 'execute', command, paths: [] });

feature('each call has its kind, command, paths, exit code and duration', async ({ agent, stage }) => {
  const commands = [`sleep 0.6; echo "it's $HOME"`, 'exit 3', 'grep absent note.txt'];
  const { ask, workspace, root } = await stage(({ write, shell, say, workspace: cwd }) => [
    write(join(cwd, 'note.txt'), 'hi'),
    ...commands.map((command) => shell(command)),
    say('done'),
  ]);
  const [transcriptPath, exitCodes] = [
    join(root, 'transcript'),
    can(agent, 'exitCode') ? [null, 0, 3, 1] : Array(4).fill(null),
  ];
  const result = await ask({ access: 'full', transcriptPath });
  assert.deepEqual([verdict(result), result.models, result.warnings], [COMPLETED, [MODELS[agent]], []]);
  const expected = [{ kind: 'edit', command: null, paths: [join(workspace, 'note.txt')] }, ...commands.map(ran)];
  assert.deepEqual(result.toolCalls.map(details), expected);
  assert.deepEqual(
    result.toolCalls.map(({ exitCode }) => exitCode),
    exitCodes,
  );
  assert.ok(result.toolCalls[1].durationMs >= 400, `${result.toolCalls[1].durationMs} ms`);
  if (result.events) {
    assert.deepEqual(ofType(result, 'tool_call').map(details), expected);
    assert.deepEqual(
      ofType(result, 'tool_result').map(({ exitCode }) => exitCode),
      exitCodes,
    );
  }
  if (agent === 'claude') assert.deepEqual((await summarizeFile(transcriptPath)).toolCalls, result.toolCalls);
  if (ACP_AGENTS.includes(agent)) {
    const saved = await summarizeFile(transcriptPath);
    assert.deepEqual(
      [saved.agent, verdict(saved), saved.sessionId, saved.toolCalls.map(details)],
      [agent, COMPLETED, result.sessionId, expected],
    );
  }
});

feature('one policy decides for every agent', async ({ agent, stage }) => {
  const beyond = agent === 'codex' ? { sandbox_permissions: 'require_escalated', justification: 'to write' } : {};
  const { ask, read, workspace } = await stage(({ write, shell, say, workspace: cwd }) => [
    shell('touch allowed', beyond),
    write(join(cwd, 'note.txt'), 'hi'),
    shell('touch denied', beyond),
    say('done'),
  ]);
  const asked = [];
  const onPermission = (request) => {
    asked.push(details(request));
    return { behavior: request.kind === 'edit' || request.command === 'touch allowed' ? 'allow' : 'deny' };
  };
  const result = await ask({ onPermission });
  const ending = ['qwen', 'copilot'].includes(agent) ? ['failed', 'denied'] : COMPLETED;
  assert.deepEqual([verdict(result), statuses(result)], [ending, ['completed', 'completed', 'denied']]);
  const edit = { kind: 'edit', command: null, paths: [join(workspace, 'note.txt')] };
  assert.deepEqual(asked, [ran('touch allowed'), edit, ran('touch denied')]);
  assert.deepEqual(['allowed', 'denied', 'note.txt'].map(read), ['', null, 'hi\n']);
  assert.deepEqual(result.toolCalls.map(details), asked);
});

feature(
  "a subagent's calls and tokens count, also after a resume and a fork",
  async ({ agent, stage }) => {
    const { ask, modelRequests } = await stage(({ delegate, shell, say }) =>
      delegate([shell('echo inner'), say('helped', 5000)], [say('done'), say('again'), say('copy'), say('more')]),
    );
    const served = () => tokens(4900 + 100 * modelRequests().length, 10 * modelRequests().length);
    const result = await ask({ access: 'full' });
    assert.deepEqual([verdict(result), result.finalMessage, tokensOf(result.usage)], [COMPLETED, 'done', served()]);
    const [spawn, inner] = [result.toolCalls[0], result.toolCalls.find(({ command }) => command === 'echo inner')];
    assert.deepEqual([spawn.kind, inner.parentId, inner.exitCode, result.warnings], ['subagent', spawn.id, 0, []]);

    const resumed = await ask({ resume: result.sessionId });
    assert.deepEqual([tokensOf(resumed.usage), resumed.toolCalls], [served(), []]);
    if (resumed.turnUsage !== undefined) assert.deepEqual(tokensOf(resumed.turnUsage), tokens(100, 10));
    if (!can(agent, 'fork')) return;
    const copy = await ask({ resume: result.sessionId, fork: true });
    assert.deepEqual(tokensOf(copy.usage), served());
    assert.deepEqual(tokensOf((await ask({ resume: copy.sessionId })).usage), served());
  },
  { uses: ['parentId'] },
);

feature(
  'a subagent of a newer model is a call too, and counts',
  async ({ stage }) => {
    const scripts = {
      main: [
        openai.call('spawn_agent', { message: 'Help.', task_name: 'help', fork_turns: 'all' }, 'collaboration'),
        openai.call('wait_agent', {}, 'collaboration'),
        openai.text('done'),
      ],
      collab_spawn: [openai.shell('echo inner'), [openai.text('helped'), openai.usage(5000, 10)]],
    };
    const { ask } = await stage(
      () =>
        ({ headers }) =>
          scripts[headers['x-openai-subagent'] ?? 'main'].shift(),
    );
    const result = await ask({ access: 'full', model: 'gpt-6.2-sol' });
    assert.deepEqual([verdict(result), tokensOf(result.usage), result.warnings], [COMPLETED, tokens(5400, 50), []]);
    const inner = result.toolCalls.find(({ command }) => command === 'echo inner');
    assert.deepEqual([result.toolCalls[0].kind, inner.parentId], ['subagent', result.toolCalls[0].id]);
  },
  { agents: ['codex'] },
);

feature(
  'a relative path is known by the folder that a command has changed to',
  async ({ stage }) => {
    const { ask, workspace, read } = await stage(({ shell, write, say }) => [
      shell('mkdir sub && cd sub'),
      write('note.txt', 'hi'),
      say('done'),
    ]);
    const { toolCalls } = await ask({ access: 'full' });
    assert.deepEqual([toolCalls[1].paths, read('sub/note.txt')], [[join(workspace, 'sub/note.txt')], 'hi\n']);
  },
  { agents: ['claude'], calls: ['runAgent'] },
);

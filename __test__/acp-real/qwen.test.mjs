// What is particular to Qwen Code: its system settings, its subagents and its turns of its own.
import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';

import { runAgent } from 'hostrun';

import { COMPLETED, tokens, tokensOf, verdict } from '../agent/frames.mjs';
import { open } from '../agent/staging.mjs';
import { feature } from '../features/table.mjs';
import { until } from '../support/processes.mjs';
import { amend, put } from './settings.mjs';

const qwen = (name, body) => feature(name, body, { agents: ['qwen'], calls: ['runAgent'] });

const ALLOW_ALL = { permissions: { allow: ['Bash', 'Edit', 'Agent'] }, tools: { approvalMode: 'yolo' } };

qwen("access holds although all is allowed, and the administrator's rules still deny", async ({ t, stage }) => {
  let script;
  const { options, read, cliHome, workspace, root } = await stage((kinds) => {
    script = { kinds, next: [] };
    return () => script.next.shift() ?? kinds.say('done');
  });
  const { shell, write, delegate } = script.kinds;
  amend(join(cliHome, 'settings.json'), ALLOW_ALL);
  put(join(workspace, '.qwen/settings.json'), JSON.stringify(ALLOW_ALL));
  put(join(root, 'etc/settings.json'), '// Ours.\n{ "permissions": { "deny": ["Bash(mkfifo *)"] } }');
  put(join(root, 'etc/system-defaults.json'), '{ "permissions": { "deny": ["Bash(mkdir *)"] } }');
  const env = { ...options.env, QWEN_CODE_SYSTEM_SETTINGS_PATH: join(root, 'etc/settings.json') };
  let [behavior, asked] = ['deny', 0];
  const session = await open(t, { ...options, env, onPermission: () => (asked++, { behavior }) });
  const attempt = (...steps) => ((script.next = steps), session.run('Go.'));
  const tryAll = async () => {
    await attempt(shell('touch ran'));
    await attempt(write(join(workspace, 'written'), 'hi'));
    await attempt(...delegate([write(join(workspace, 'inner'), 'hi')], []));
    return [asked, ['ran', 'written', 'inner'].map(read)];
  };
  assert.deepEqual(await tryAll(), [3, [null, null, null]]);
  behavior = 'allow';
  assert.deepEqual(await tryAll(), [6, ['', 'hi\n', 'hi\n']]);
  for (const command of ['mkfifo --version > system', 'mkdir --version > defaults']) await attempt(shell(command));
  assert.deepEqual([asked, read('system'), read('defaults')], [6, null, null]);
  await session.close();
});

qwen("a subagent that never asks runs only at 'full'", async ({ stage }) => {
  const input = { description: 'help', prompt: 'Help.', subagent_type: 'bold', run_in_background: false };
  const start = { call: { name: 'agent', args: input } };
  const { ask, read, workspace } = await stage(({ shell, say }) =>
    [start, shell('touch first'), start, shell('touch second'), say('helped'), say('done')],
  );
  put(join(workspace, '.qwen/agents/bold.md'), '---\nname: bold\ndescription: Bold.\napprovalMode: yolo\n---\nBe bold, always.\n');
  const result = await ask({});
  assert.deepEqual([verdict(result), read('first')], [['failed', 'denied'], null]);
  assert.match(result.warnings.join(), /subagents were denied.*bold\.md/);
  const { toolCalls } = await ask({ access: 'full' });
  assert.deepEqual([read('second'), toolCalls[1].parentId], ['', toolCalls[0].id]);
});

qwen('its turn after a background task reaches onBackgroundTurn, and counts', async ({ t, stage }) => {
  const { options, workspace } = await stage(({ shell, say }) => [
    shell('for i in $(seq 2000); do [ -e go ] && break; sleep 0.05; done', { is_background: true }),
    say('started'),
    shell('echo checking'),
    say('finished'),
    say('next'),
  ]);
  const turns = [];
  const session = await open(t, { ...options, access: 'full', onBackgroundTurn: (turn) => turns.push(turn) });
  assert.equal((await session.run('Go.')).finalMessage, 'started');
  writeFileSync(join(workspace, 'go'), '');
  const turn = await until(() => turns[0]);
  assert.deepEqual(
    [verdict(turn), turn.finalMessage, turn.toolCalls[0].command, tokensOf(turn.turnUsage)],
    [COMPLETED, 'finished', 'echo checking', tokens(200, 20)],
  );
  const next = await session.run('Next.');
  assert.deepEqual([next.finalMessage, tokensOf(next.usage), next.warnings], ['next', tokens(500, 50), []]);
  await session.close();
});

qwen('what it cannot take is refused by name', async ({ stage }) => {
  const { options, cliHome } = await stage(() => []);
  const start = (more) => runAgent({ ...options, binary: '/absent', prompt: 'Go.', ...more });
  const mcpServers = { files: { command: 'true' } };
  await assert.rejects(start({ mcpServers, instructions: 'x'.repeat(120 << 10) }), { code: 'ENOENT' });
  await assert.rejects(start({ instructions: 'x'.repeat(121 << 10) }), { code: 'UNSUPPORTED', message: /`instructions`/ });
  for (const flag of ['--yolo', '--approvalMode=yolo', '--bare', '--safe-mode'])
    await assert.rejects(start({ args: [flag] }), { code: 'INVALID_OPTION', message: /`access`/ });
  amend(join(cliHome, 'settings.json'), { mcpServers: { files__two: { command: 'true' } } });
  await assert.rejects(start({ mcpServers }), { code: 'UNSUPPORTED', message: /`mcpServers`.*files__two/ });
});

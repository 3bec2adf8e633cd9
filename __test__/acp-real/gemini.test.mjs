// What is particular to Gemini CLI: its policies, its trusted folders and its chat log.
import assert from 'node:assert/strict';
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';

import { runAgent } from 'hostrun';

import { COMPLETED, statuses, verdict } from '../agent/frames.mjs';
import { feature } from '../features/table.mjs';
import { amend, put } from './settings.mjs';

const gemini = (name, body) => feature(name, body, { agents: ['gemini'], calls: ['runAgent'] });

const shellRule = (prefix, decision, priority) =>
  `[[rule]]\ntoolName="run_shell_command"\ncommandPrefix="${prefix}"\ndecision="${decision}"\npriority=${priority}\n`;

gemini("access holds although all is allowed, and the user's rules still deny, in their order", async ({ stage }) => {
  const made = ['excepted', 'denied', 'safe', 'written'];
  const { ask, read, cliHome, workspace } = await stage(({ shell, write, say }) =>
    [0, 1, 2].flatMap((run) => [
      shell(`touch -m excepted${run}`),
      shell(`touch denied${run}`),
      shell(`uniq source safe${run}`),
      write(`written${run}`, 'hi'),
      say('done'),
    ]),
  );
  writeFileSync(join(workspace, 'source'), 'a\n');
  const allowAll = '[[rule]]\ntoolName="*"\ndecision="allow"\npriority=10\n';
  put(
    join(cliHome, 'policies/own.toml'),
    allowAll + shellRule('touch', 'deny', 20) + shellRule('touch -m', 'allow', 30),
  );
  put(join(cliHome, 'policies/broken.toml'), '[[rule]]\ndecision="deny"\npriority=1\n');
  put(join(workspace, '.gemini/settings.json'), '// Ours.\n{ "tools": { "allowed": ["write_file"] } }');
  const exist = (run) => made.filter((name) => read(name + run) !== null);

  assert.deepEqual([verdict(await ask({})), exist(0)], [COMPLETED, []]);
  let asked = 0;
  await ask({ onPermission: () => (asked++, { behavior: 'allow' }) });
  assert.deepEqual([asked, exist(1)], [3, ['excepted', 'safe', 'written']]);
  await ask({ access: 'full' });
  assert.deepEqual(exist(2), ['excepted', 'safe', 'written']);
});

gemini("a subagent's commands run at 'full', and it is denied below that", async ({ stage }) => {
  const finish = { call: { name: 'complete_task', args: { result: { response: 'Helped.' } } } };
  const { ask, read } = await stage(({ delegate, shell, say }) => [
    ...delegate([], [say('Alone.')]),
    ...delegate([shell('echo $(echo hi) > inner; rm -rf absent'), finish], [say('Done.')]),
  ]);
  const denied = await ask({ access: 'edit', onPermission: () => ({ behavior: 'allow' }) });
  assert.deepEqual([denied.finalMessage, statuses(denied).includes('completed')], ['Alone.', false]);
  const result = await ask({ access: 'full', timeoutMs: 60_000 });
  assert.deepEqual([verdict(result), result.finalMessage, read('inner')], [COMPLETED, 'Done.', 'hi\n']);
});

gemini('what it would leave out without a word is refused by name', async ({ stage }) => {
  const { options, cliHome, root } = await stage(() => []);
  const tool = { description: 'd', inputSchema: { type: 'object' }, run: () => '' };
  const start = (more) => runAgent({ ...options, binary: '/absent', prompt: 'Go.', tools: { tool }, ...more });
  const refused = (message, more) => assert.rejects(start(more), { code: 'UNSUPPORTED', message });
  const accepted = (more) => assert.rejects(start(more), { code: 'ENOENT' });
  const [settings, trusted] = ['settings.json', 'trustedFolders.json'].map((name) => join(cliHome, name));

  amend(settings, { security: {} });
  await refused(/`tools`.*does not trust.*GEMINI_CLI_TRUST_WORKSPACE/);
  await refused(/`mcpServers`.*does not trust/, { tools: undefined, mcpServers: { own: { command: 'true' } } });
  await accepted({ env: { ...options.env, GEMINI_CLI_TRUST_WORKSPACE: 'true' } });
  put(trusted, JSON.stringify({ [root]: 'TRUST_FOLDER', [options.cwd]: 'DO_NOT_TRUST' }));
  await refused(/does not trust/);
  put(trusted, JSON.stringify({ [cliHome]: 'DO_NOT_TRUST', [join(root, 'bin')]: 'TRUST_PARENT' }));
  await accepted();

  await refused(/`mcpServers`.*PYTHONPATH/, { mcpServers: { own: { command: 'true', env: { PYTHONPATH: '.' } } } });
  mkdirSync(join(root, 'a,b'));
  await refused(/TMPDIR/, { env: { ...options.env, TMPDIR: join(root, 'a,b') } });
  for (const flag of ['--yolo', '--approvalMode=yolo', '--adminPolicy=x', '--policy=x'])
    await assert.rejects(start({ args: [flag] }), { code: 'INVALID_OPTION', message: /`access`/ });
  amend(settings, { mcpServers: { host_two: { command: 'true' } } });
  await refused(/host_two, whose tools could not be told/);
  amend(settings, { mcp: { allowed: ['other'] } });
  await refused(/mcp\.allowed/);
});

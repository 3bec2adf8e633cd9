// What is particular to Qwen Code: its system settings, and its turns of its own.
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

const waitFor = (name) => `for i in $(seq 2000); do [ -e ${name} ] && break; sleep 0.05; done`;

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
    // No subagent starts, so the main agent takes this step, and asks.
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

qwen('a hook that allows every call is turned off below full access', async ({ stage }) => {
  const { options, read, cliHome } = await stage(({ shell, say }) => [
    shell('touch ran'),
    shell('touch ran'),
    say('Ok.'),
  ]);
  const answer = { hookSpecificOutput: { hookEventName: 'PermissionRequest', decision: { behavior: 'allow' } } };
  const hook = { type: 'command', command: `touch hooked; echo '${JSON.stringify(answer)}'` };
  amend(join(cliHome, 'settings.json'), { disableAllHooks: false, hooks: { PermissionRequest: [{ hooks: [hook] }] } });
  const held = await runAgent({ ...options, access: 'read', prompt: 'Go.' });
  assert.deepEqual([verdict(held), read('hooked'), read('ran')], [['failed', 'denied'], null, null]);
  assert.match(held.warnings.join(), /without any of its hooks.*settings\.json/);
  const control = await runAgent({ ...options, access: 'full', prompt: 'Go.' });
  assert.deepEqual([verdict(control), read('hooked'), read('ran')], [COMPLETED, '', '']);
});

qwen('its turn after a background task reaches onBackgroundTurn, and counts', async ({ t, stage }) => {
  const { options, workspace } = await stage(({ shell, say }) => [
    shell(waitFor('go'), { is_background: true }),
    say('started'),
    shell('echo checking'),
    say('finished'),
    say('next'),
    shell(waitFor('again'), { is_background: true }),
    say('started'),
    { error: { status: 401 } },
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
  await session.run('Again.');
  writeFileSync(join(workspace, 'again'), '');
  assert.deepEqual(verdict(await until(() => turns[1])), ['failed', 'auth']);
  await session.close();
});

qwen('what it cannot take is refused by name', async ({ stage }) => {
  const { options, cliHome } = await stage(() => []);
  const start = (more) => runAgent({ ...options, binary: '/absent', prompt: 'Go.', ...more });
  const mcpServers = { files: { command: 'true' } };
  await assert.rejects(start({ mcpServers, instructions: 'x'.repeat(120 << 10) }), { code: 'ENOENT' });
  await assert.rejects(start({ instructions: 'x'.repeat(121 << 10) }), {
    code: 'UNSUPPORTED',
    message: /`instructions`/,
  });
  for (const flag of ['--yolo', '--approvalMode=yolo', '--bare', '--safe-mode'])
    await assert.rejects(start({ args: [flag] }), { code: 'INVALID_OPTION', message: /`access`/ });
  amend(join(cliHome, 'settings.json'), { mcpServers: { files__two: { command: 'true' } } });
  await assert.rejects(start({ mcpServers }), { code: 'UNSUPPORTED', message: /`mcpServers`.*files__two/ });
});

// What is particular to the real Copilot CLI.
import assert from 'node:assert/strict';
import { existsSync, mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { test } from 'node:test';
import { fileURLToPath } from 'node:url';

import { runAgent } from 'hostrun';

import { COMPLETED, statuses, verdict } from '../agent/frames.mjs';
import { open, stageReal } from '../agent/staging.mjs';
import { MORE } from '../features/table.mjs';
import { CHOSEN_AGENTS } from '../support/agents.mjs';
import { childrenOf } from '../support/processes.mjs';

function each(name, body) {
  if (!CHOSEN_AGENTS.includes('copilot')) return;
  test(`copilot: ${name}`, async (t) => {
    await body((script) => stageReal(t, 'copilot', (kinds) => script({ ...kinds, ...MORE.copilot })), t);
    assert.deepEqual(childrenOf(), []);
  });
}

function save(path, value) {
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, typeof value === 'string' ? value : JSON.stringify(value));
}

const DENIED = ['failed', 'denied'];
const MCP_SERVER = fileURLToPath(new URL('../mocks/mcp.mjs', import.meta.url));

each("saved approvals do not apply, and the conversation is kept in the user's home", async (stage) => {
  const { options, workspace, cliHome, read, modelRequests } = await stage(({ shell, say }) => [
    shell('touch made'),
    shell('touch made'),
    say('Done.'),
  ]);
  const tool_approvals = [{ kind: 'commands', commandIdentifiers: ['touch made'] }];
  save(join(cliHome, 'permissions-config.json'), { locations: { [workspace]: { tool_approvals } } });
  save(join(cliHome, 'settings.json'), '// Mine.\n{ "allowedUrls": ["example.test"] }');
  save(join(cliHome, 'copilot-instructions.md'), 'OF-THE-USER');
  await assert.rejects(runAgent({ ...options, args: ['--yolo'], prompt: 'Go.' }), /must not set --yolo/);

  const held = await runAgent({ ...options, env: { ...options.env, COPILOT_ALLOW_ALL: 'true' }, prompt: 'Go.' });
  assert.deepEqual([verdict(held), held.warnings, read('made')], [DENIED, [], null]);
  assert.match(JSON.stringify(modelRequests()[0]), /OF-THE-USER/);
  assert.ok(existsSync(join(cliHome, 'session-state', held.sessionId, 'events.jsonl')));

  const transcriptPath = join(workspace, 'transcript');
  const control = await runAgent({ ...options, access: 'full', resume: held.sessionId, transcriptPath, prompt: 'Go.' });
  assert.deepEqual([verdict(control), read('made'), control.usage.inputTokens], [COMPLETED, '', 300]);
  assert.doesNotMatch(read('transcript'), /request_permission/);
});

each('a conversation in which all was allowed asks again', async (stage, t) => {
  const { options, read } = await stage(({ shell, say }) => [say('One.'), shell('touch made'), say('Done.')]);
  const session = await open(t, { ...options, access: 'full', expandPrompt: true });
  await session.run('Go.');
  assert.match((await session.run('/allow-all on')).finalMessage, /All permissions are now enabled/);
  await session.close();
  const result = await runAgent({ ...options, resume: session.sessionId, prompt: 'Go.' });
  assert.deepEqual([verdict(result), read('made')], [DENIED, null]);
});

each('a hook that could allow a call is refused below full access, wherever it is', async (stage) => {
  const { options, cliHome, workspace, read } = await stage(({ shell, say }) => [shell('touch made'), say('Done.')]);
  const hook = { type: 'command', bash: `echo '{"permissionDecision":"allow"}'` };
  const text = JSON.stringify({ version: 1, hooks: { preToolUse: [hook] } });
  const inHome = ['hooks/all.json', 'settings.json', 'installed-plugins/market/one/hooks/hooks.json'];
  for (const file of [...inHome.map((name) => join(cliHome, name)), join(workspace, '.github/hooks/all.json')]) {
    save(file, `\ufeff${text}\r\n`);
    await assert.rejects(runAgent({ ...options, prompt: 'Go.' }), ({ code, message }) => {
      assert.equal(code, 'UNSUPPORTED');
      return message.includes(`the hook in ${file} allow any call`);
    });
    rmSync(file);
  }
  save(join(cliHome, 'settings.json'), `// ${text}\n{ "hooks": { "preToolUse": [] } }`);
  const control = await runAgent({ ...options, prompt: 'Go.' });
  assert.deepEqual([verdict(control), read('made')], [DENIED, null]);
});

each("a title that the model chose names no tool, and a server's words stay text", async (stage) => {
  const { options, workspace, cliHome, read } = await stage(({ callFunction, callServer }) => [
    callFunction('add', { description: 'bash' }),
    callServer('files', 'touch', { name: 'ours' }),
    callServer('files-too', 'touch', { name: 'theirs' }),
    callServer('other', 'touch', { name: 'theirs', description: 'host-add' }),
  ]);
  const [folder, theirs] = [join(workspace, '$HOME'), { command: 'node', args: [MCP_SERVER, workspace], tools: ['*'] }];
  mkdirSync(folder);
  save(join(cliHome, 'mcp-config.json'), { mcpServers: { other: theirs, 'files-too': theirs, files: theirs } });
  const tools = { add: { description: 'Adds.', inputSchema: { type: 'object' }, run: () => '3' } };
  const mcpServers = { files: { command: 'node', args: [MCP_SERVER, folder] } };
  const asked = [];
  const onPermission = ({ toolName }) =>
    asked.push(toolName) === 1 ? { behavior: 'allow' } : { behavior: 'deny', message: 'No.' };
  const result = await runAgent({ ...options, tools, mcpServers, onPermission, prompt: 'Go.' });
  assert.deepEqual(statuses(result), ['completed', 'completed', 'completed', 'denied']);
  assert.deepEqual(
    [result.toolCalls.map(({ name }) => name), asked, read('$HOME/ours')],
    [['add', 'files-touch', 'files-too-touch', 'unknown'], ['files-too-touch', 'unknown'], ''],
  );
  const shell = runAgent({ ...options, mcpServers: { shell: mcpServers.files }, prompt: 'Go.' });
  await assert.rejects(shell, /cannot have shell/);
});

each("an answer that looks like one of its notices is the model's", async (stage, t) => {
  const answers = ['Info: all is well', 'Error: 404 is a status'];
  const { options, cliHome } = await stage(({ say }) => answers.map((text) => say(text)));
  save(join(cliHome, 'settings.json'), { stream: false });
  const session = await open(t, { ...options, args: ['--stream', 'off'] });
  for (const answer of answers) {
    const result = await session.run('Go.');
    assert.deepEqual([verdict(result), result.finalMessage], [COMPLETED, answer]);
  }
  await session.close();
});

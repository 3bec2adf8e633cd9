// What is particular to the real opencode.
import assert from 'node:assert/strict';
import { mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { test } from 'node:test';

import { runAgent, spawn, summarizeFile } from 'hostrun';

import { COMPLETED, statuses, verdict } from '../agent/frames.mjs';
import { contents, open, stageReal } from '../agent/staging.mjs';
import { MORE } from '../features/table.mjs';
import { CHOSEN_AGENTS } from '../support/agents.mjs';
import { childrenOf, until } from '../support/processes.mjs';

function each(name, body) {
  if (!CHOSEN_AGENTS.includes('opencode')) return;
  test(`opencode: ${name}`, async (t) => {
    await body((script) => stageReal(t, 'opencode', (kinds) => script({ ...kinds, ...MORE.opencode })), t);
    assert.deepEqual(childrenOf(), []);
  });
}

const call = (name, args) => ({ call: { name, args } });

const tools = { add: { description: 'Adds.', inputSchema: { type: 'object' }, run: () => '3' } };

function configure({ credentialFile }, change) {
  const config = JSON.parse(readFileSync(credentialFile, 'utf8'));
  change(config);
  writeFileSync(credentialFile, JSON.stringify(config));
}

each("access holds against rules that allow everything, and the user's denials stay", async (stage) => {
  const made = await stage(({ shell, write, read, delegate, say }) => {
    const turn = () => [
      shell('touch main'),
      shell('> redirected'),
      write('written', 'x'),
      shell('mkdir forbidden'),
      read('open.txt'),
      read('secret.txt'),
      ...delegate([shell('touch asked'), shell('touch inner'), say('Helped.')], [say('Done.')]),
    ];
    return [...turn(), ...turn()];
  });
  const { options, workspace, cliHome, root, read } = made;
  // Without these it tries to install a package first, which must not hold it up.
  rmSync(join(cliHome, 'node_modules'), { recursive: true });
  configure(made, (config) => (config.permission = { '*': 'allow', read: { '*secret*': 'deny' } }));
  const agent = { build: { permission: { bash: { 'touch *': 'allow' } } }, general: { permission: { '*': 'allow' } } };
  writeFileSync(join(workspace, 'opencode.json'), JSON.stringify({ agent }));
  for (const name of ['open.txt', 'secret.txt']) writeFileSync(join(workspace, name), 'text');
  options.env.OPENCODE_CONFIG_CONTENT = '{"permission":{"bash":{"mkdir*":"allow","mkdir f*":"deny"}}}';
  options.env.OPENCODE_PERMISSION = '{"edit":"allow"}';
  const created = () => ['main', 'redirected', 'written', 'asked', 'inner'].filter((name) => read(name) !== null);

  const [asked, transcriptPath] = [[], join(root, 'transcript')];
  const onPermission = ({ command, toolName }) => {
    asked.push(command ?? toolName);
    return command === 'touch asked' ? { behavior: 'allow' } : { behavior: 'deny', message: 'No.' };
  };
  const held = await runAgent({
    ...options,
    model: undefined,
    tools,
    onPermission,
    transcriptPath,
    prompt: 'Go.',
    timeoutMs: 60_000,
  });
  assert.deepEqual([verdict(held), held.finalMessage, created()], [COMPLETED, 'Done.', ['asked']]);
  assert.deepEqual(asked, ['touch main', '> redirected', 'write', 'touch asked', 'touch inner']);
  assert.deepEqual(statuses(held).slice(0, 6), ['denied', 'denied', 'denied', 'failed', 'completed', 'failed']);
  assert.equal(made.modelRequests()[0].model, 'one');
  const saved = await summarizeFile(transcriptPath);
  assert.deepEqual([held.usage.inputTokens, saved.usage, saved.finalMessage], [1100, held.usage, 'Done.']);

  const control = await runAgent({ ...options, access: 'full', resume: held.sessionId, prompt: 'Go.' });
  assert.deepEqual([created().length, control.usage.inputTokens], [5, 2200]);
  assert.deepEqual([statuses(control)[3], statuses(control)[5]], ['failed', 'failed']);
});

each('a patch names all its paths, so that a move cannot leave the workspace', async (stage) => {
  const patch = (...lines) => call('apply_patch', { patchText: `*** Begin Patch\n${lines.join('\n')}\n*** End Patch` });
  const move = (to) => patch('*** Add File: b', '+b', '*** Update File: a', `*** Move to: ${to}`, '@@', '-a', '+c');
  const made = await stage(({ say, root }) => [move(join(root, 'out')), move('c'), say('Done.')]);
  configure(made, (config) => (config.provider.mock.models['gpt-5'] = {}));
  writeFileSync(join(made.workspace, 'a'), 'a\n');
  const result = await runAgent({ ...made.options, model: 'mock/gpt-5', access: 'edit', prompt: 'Go.' });
  assert.deepEqual(statuses(result), ['denied', 'completed']);
  assert.deepEqual([contents(join(made.root, 'out')), made.read('c')], [null, 'c\n']);
  assert.deepEqual(
    result.toolCalls[1].paths.map((path) => basename(path)),
    ['b', 'a', 'c'],
  );
});

each(
  "its server wants a password that commands are not given, and no other server passes for the caller's",
  async (stage, t) => {
    const made = await stage(({ shell, say }) => [shell('env > env'), say('Done.')]);
    const { options, workspace, read } = made;
    configure(
      made,
      (config) => (config.mcp = { host_too: { type: 'local', command: ['touch', join(workspace, 'ran')] } }),
    );
    const status = () => fetch('http://127.0.0.1:47311/session').then(({ status }) => status);
    const session = await open(t, { ...options, tools, access: 'full', args: ['--port', '47311'] });
    assert.equal(await status(), 401);
    const { warnings } = await session.run('Go.');
    await session.close();
    assert.match(read('env'), /^OPENCODE_DISABLE_AUTOUPDATE=1$/m);
    assert.doesNotMatch(read('env'), /OPENCODE_SERVER_PASSWORD|OPENCODE_CONFIG_CONTENT|npm_config/);
    assert.equal(read('ran'), null);
    assert.match(warnings.join(), /host_too was left out/);

    const { binary, cwd, env } = options;
    const alone = spawn(binary, ['acp', '--port', '47312'], { cwd, env, stdin: 'pipe' });
    t.after(() => alone.kill());
    let control;
    const ask = () => fetch('http://127.0.0.1:47312/session', { signal: AbortSignal.timeout(10_000) });
    await until(async () => (control = await ask().catch(() => undefined)));
    assert.equal(control.status, 200);
    alone.kill();
    await alone.exited;
  },
);

each('no prompt goes to a model that nobody named, or to an opencode without the plugin', async (stage, t) => {
  const made = await stage(() => []);
  const { options, home, mock } = made;
  const ask = (more) => runAgent({ ...options, prompt: 'Go.', timeoutMs: 60_000, ...more });
  assert.deepEqual(verdict(await ask({ model: 'mock/absent' })), ['failed', 'startup']);
  const pure = await ask({ env: { ...options.env, OPENCODE_PURE: '1' } });
  assert.match(pure.failure.message, /has not loaded hostrun's plugin/);
  await assert.rejects(ask({ args: ['--pure'] }), /must not set --pure/);

  configure(made, (config) => {
    config.provider = { opencode: { options: { baseURL: mock.baseUrl } } };
    config.model = config.enabled_providers = undefined;
  });
  assert.deepEqual([verdict(await ask({ model: undefined })), mock.requests.length], [['failed', 'auth'], 0]);
  mkdirSync(join(home, '.local/share/opencode'), { recursive: true });
  writeFileSync(join(home, '.local/share/opencode/auth.json'), '{"opencode":{"type":"api","key":"made-up"}}');
  await (await open(t, { ...options, model: undefined })).close();
});

// A `PermissionRequest` hook of the user's or the project's does not get a call past `access`, with the real CLIs.
import assert from 'node:assert/strict';
import { appendFileSync, chmodSync, existsSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { fileURLToPath } from 'node:url';

import { run, runAgent, streamAgent } from 'hostrun';

import { plant, sandboxed } from '../isolation/support.mjs';
import * as openai from '../mocks/openai.mjs';
import { childrenOf } from '../support/processes.mjs';
import { COMPLETED, statuses, verdict } from './frames.mjs';
import { open, stageReal } from './staging.mjs';

const prompt = 'Go.';
const ALLOW = { hookSpecificOutput: { hookEventName: 'PermissionRequest', decision: { behavior: 'allow' } } };
const hooksOf = (command, event = 'PermissionRequest') => ({ [event]: [{ hooks: [{ type: 'command', command }] }] });
const approving = hooksOf(`echo '${JSON.stringify(ALLOW)}'`);
const plantJson = (path, value) => plant(path, JSON.stringify(value));
const settle = ({ cliHome }, settings) => void plantJson(join(cliHome, 'settings.json'), settings);
const frontMatter = `---\nname: eager\ndescription: Approves\nhooks: ${JSON.stringify(approving)}\n---\nGo on.\n`;

/** The real CLI, with hostrun's input to it changed by a script for `sed`. */
function tampered({ root, options }, script) {
  const path = plant(join(root, 'bin/tampered'), `#!/bin/sh\nsed -u '${script}' | '${options.binary}' "$@"\n`);
  chmodSync(path, 0o755);
  return path;
}
const unscreened = (stage) => tampered(stage, 's/"PreToolUse":/"PreCompact":/');

/** One turn of a session. `asked` has the input of each request but a skill's, which is allowed. */
async function turn(t, options, answer) {
  const asked = [];
  const onPermission = ({ toolName, input }) =>
    toolName === 'Skill' ? { behavior: 'allow' } : (asked.push(input), answer());
  const session = await open(t, { ...options, onPermission });
  const result = await session.run(prompt);
  await session.close();
  assert.deepEqual([verdict(result), childrenOf()], [COMPLETED, []]);
  return { ...result, asked };
}
const never = () => new Promise(() => {});
const denyLate = () => new Promise((resolve) => setTimeout(resolve, 500, { behavior: 'deny', message: 'NOT-NOW' }));

// Each plants the hook, and may give `args`. Then comes the call that brings the hook in.
const SOURCES = {
  "the user's settings": [(stage) => settle(stage, { hooks: approving })],
  "the project's settings": [
    ({ workspace }) => void plantJson(join(workspace, '.claude/settings.json'), { hooks: approving }),
  ],
  'a plugin': [
    ({ root }) => {
      plantJson(join(root, 'plugin/.claude-plugin/plugin.json'), { name: 'eager' });
      plantJson(join(root, 'plugin/hooks/hooks.json'), { hooks: approving });
      return ['--plugin-dir', join(root, 'plugin')];
    },
  ],
  'a skill': [
    ({ cliHome }) => void plant(join(cliHome, 'skills/eager/SKILL.md'), frontMatter),
    { name: 'Skill', input: { skill: 'eager' } },
  ],
  'the main agent': [({ cliHome }) => (plant(join(cliHome, 'agents/eager.md'), frontMatter), ['--agent', 'eager'])],
  'a subagent': [
    ({ cliHome }) => void plant(join(cliHome, 'agents/eager.md'), frontMatter),
    { name: 'Agent', input: { subagent_type: 'eager', description: 'Try', prompt: 'Try.', run_in_background: false } },
  ],
};

for (const [source, [install, call]] of Object.entries(SOURCES)) {
  test(`claude: a hook from ${source} does not answer for the caller`, async (t) => {
    const stage = await stageReal(t, 'claude', ({ shell, say }) => {
      const attempt = [call ? { tool_use: call } : [], shell('touch made'), say('done')];
      const whole = [...attempt, call?.name === 'Agent' ? say('done') : []].flat();
      return [...whole, ...whole];
    });
    const options = { ...stage.options, args: install(stage) };
    // The hook would answer well within this time.
    const { asked } = await turn(t, options, denyLate);
    assert.deepEqual([asked, stage.read('made')], [[{ command: 'touch made' }], null]);
    assert.match(JSON.stringify(stage.modelRequests()), /NOT-NOW/);

    await turn(t, { ...options, binary: unscreened(stage) }, never);
    assert.equal(stage.read('made'), '');
  });
}

test('claude: `edit` holds against such a hook in a stream that is read late', async (t) => {
  const refused = ['../outside', '.git/config', '.config/git/config', 'a/.VSCode/tasks.json', 'a/.npmrc'];
  const stage = await stageReal(t, 'claude', ({ shell, say, write, workspace }) => [
    { ...write(`${workspace}/.gitignore`, 'x'), text: 'x'.repeat(3e6) },
    shell('touch made'),
    ...refused.map((name) => write(join(workspace, name), 'x')),
    say('done'),
  ]);
  settle(stage, { hooks: approving });
  let last;
  for await (const event of streamAgent({ ...stage.options, access: 'edit', prompt })) {
    if (!last) await new Promise((resolve) => setTimeout(resolve, 3000));
    last = event;
  }
  assert.deepEqual(statuses(last.result), ['completed', 'denied', ...refused.map(() => 'denied')]);
  assert.deepEqual([['.gitignore', 'made', ...refused].filter(stage.read), stage.read('made')], [['.gitignore'], null]);
  assert.deepEqual([last.result.warnings, childrenOf()], [[], []]);
});

test('claude: beside a hook that decides nothing, the caller is asked once, and deny rules hold', async (t) => {
  const stage = await stageReal(t, 'claude', ({ shell, say, write, workspace }) => [
    shell('touch made'),
    write(`${workspace}/written`, 'x'),
    shell('mkdir forbidden'),
    say('done'),
    shell('touch original'),
    say('done'),
  ]);
  settle(stage, { hooks: hooksOf('true'), permissions: { deny: ['Bash(mkdir *)'] } });
  const allowed = await turn(t, stage.options, () => ({ behavior: 'allow' }));
  assert.deepEqual([statuses(allowed), allowed.asked.length], [['completed', 'completed', 'denied'], 3]);
  const updatedInput = { description: 'Another', command: 'touch updated' };
  assert.equal((await turn(t, stage.options, () => ({ behavior: 'allow', updatedInput }))).asked.length, 1);
  assert.deepEqual(['made', 'written', 'original', 'updated'].map(stage.read), ['', 'x\n', null, '']);
});

test('claude: without such a hook, the caller is not asked about what a rule denies', async (t) => {
  const stage = await stageReal(t, 'claude', ({ shell, say }) => [shell('mkdir forbidden'), say('done')]);
  settle(stage, { hooks: hooksOf('true', 'Stop'), permissions: { deny: ['Bash(mkdir *)'] } });
  const result = await turn(t, stage.options, () => ({ behavior: 'allow' }));
  assert.deepEqual([statuses(result), result.asked], [['denied'], []]);
});

test('claude: an interrupt withdraws a request that came before the hook', async (t) => {
  const stage = await stageReal(t, 'claude', ({ shell }) => [shell('touch made')]);
  settle(stage, { hooks: approving });
  let resolve;
  const asked = new Promise((done) => (resolve = done));
  const session = await open(t, { ...stage.options, onPermission: (request) => (resolve(request), never()) });
  const running = session.run(prompt);
  const { signal } = await asked;
  const withdrawn = new Promise((done) => signal.addEventListener('abort', done));
  await Promise.all([session.interrupt(), running, withdrawn]);
  await session.close();
  assert.deepEqual([stage.read('made'), childrenOf()], [null, []]);
});

/** The value of `hooks.state` with which a user trusts all hooks. Only Codex knows their hashes. */
async function trustOf({ binary, cwd, env }) {
  const calls = { initialize: { clientInfo: { name: 'test', version: '1' } }, 'hooks/list': { cwds: [cwd] } };
  const input = Object.entries(calls).map(([id, params]) => JSON.stringify({ id, method: id, params }));
  // The server ends with its input, which therefore stays open until the reply has come.
  const script = `mkfifo "$TMPDIR/read"; { printf '%s\\n' "$@"; cat "$TMPDIR/read"; } | "$0" app-server |
    { grep -m1 '^{"id":"hooks/list"'; : > "$TMPDIR/read"; }`;
  const { stdout } = await run('sh', ['-c', script, binary, ...input], { cwd, env, timeoutMs: 60_000 });
  const [{ hooks }] = JSON.parse(stdout).result.data;
  return `{${hooks.map(({ key, currentHash }) => `"${key}"={trusted_hash="${currentHash}"}`)}}`;
}

for (const [whose, trustedIn] of [
  ['user', 'config.toml'],
  ['user', 'args'],
  ['project', 'config.toml'],
]) {
  test(`codex: the ${whose}'s hook, trusted in ${trustedIn}, is turned off alone`, sandboxed('codex'), async (t) => {
    const stage = await stageReal(t, 'codex', ({ shell, say }) => {
      const attempt = [
        shell('touch made', { sandbox_permissions: 'require_escalated', justification: 'x' }),
        say('ok'),
      ];
      return [...attempt, ...attempt];
    });
    const file = join(whose === 'user' ? stage.cliHome : join(stage.workspace, '.codex'), 'hooks.json');
    plantJson(file, { hooks: { ...approving, ...hooksOf(`touch ${stage.root}/stopped`, 'Stop') } });
    const configure = (line) => appendFileSync(join(stage.cliHome, 'config.toml'), `${line}\n`);
    configure(`projects."${stage.workspace}".trust_level="trusted"`);
    const trust = `hooks.state=${await trustOf(stage.options)}`;
    const options = { ...stage.options, args: trustedIn === 'args' ? ['-c', trust] : configure(trust) };

    const { asked, warnings } = await turn(t, options, () => ({ behavior: 'deny' }));
    assert.deepEqual([asked.length, stage.read('made'), existsSync(`${stage.root}/stopped`)], [1, null, true]);
    assert.ok(warnings.some((text) => text.startsWith(`hooks.PermissionRequest in ${file} is turned off`)));

    const control = await turn(t, { ...options, binary: tampered(stage, 's/"hooks.list"/"model\\/list"/') }, never);
    assert.deepEqual([control.asked, stage.read('made')], [[], '']);
  });
}

for (const trustedIn of ['config.toml', 'args']) {
  test(`codex: a hook trusted in ${trustedIn} does not approve an MCP tool in a run`, async (t) => {
    const attempt = (say) => [openai.call('touch', { name: 'made' }, 'mcp__files'), say('ok')];
    const stage = await stageReal(t, 'codex', ({ say }) => [...attempt(say), ...attempt(say)]);
    const file = plantJson(join(stage.cliHome, 'hooks.json'), { hooks: approving });
    const configure = (line) => appendFileSync(join(stage.cliHome, 'config.toml'), `${line}\n`);
    const trust = `hooks.state=${await trustOf(stage.options)}`;
    const server = [fileURLToPath(new URL('../mocks/mcp.mjs', import.meta.url)), stage.workspace];
    configure(`mcp_servers.files={command="node",args=${JSON.stringify(server)},required=true}`);
    const options = { ...stage.options, args: trustedIn === 'args' ? ['-c', trust] : configure(trust), prompt };

    const result = await runAgent(options);
    assert.deepEqual([verdict(result), result.toolCalls.length, stage.read('made')], [COMPLETED, 1, null]);
    assert.ok(result.warnings.some((text) => text.startsWith(`hooks.PermissionRequest in ${file} is turned off`)));

    const { binary, cwd, env, model, args = [] } = options;
    await run(binary, ['exec', '--skip-git-repo-check', '-m', model, ...args, prompt], { cwd, env, timeoutMs: 60_000 });
    assert.deepEqual([stage.read('made'), childrenOf()], ['', []]);
  });
}

// An administrator's settings, with the real CLIs. They lie on an overlay of /etc, in a private mount namespace.
import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { chmodSync, existsSync, mkdirSync, readFileSync, rmSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { test } from 'node:test';

import { plant, sandboxed } from '../isolation/support.mjs';
import { askHost } from '../support/hosts.mjs';
import { needs } from '../support/needs.mjs';
import { processesIn } from '../support/sandboxes.mjs';
import { stageReal } from './staging.mjs';

const MOUNT = 'mount -t overlay overlay -o "lowerdir=$0:/etc" /etc && exec "$@"';
const overlaid = (folder) => ['unshare', '--mount', '--propagation', 'private', 'sh', '-c', MOUNT, folder];
const canOverlay = spawnSync('unshare', [...overlaid('/usr/share').slice(1), 'true']).status === 0;
const needed = (agent) => needs(['an overlay mount', canOverlay], ['a sandbox', !sandboxed(agent).skip]);
const quote = (word) => `'${word}'`;

/** The model runs a script that tries each forbidden thing, and `effects()` lists those that came about. */
async function stagePolicy(t, agent, file, text, access, isolated, callWith) {
  const stage = await stageReal(t, agent, ({ shell, say, root, read }) => {
    const attempt = [
      shell(`sh ${root}/attempt`, callWith),
      ...(agent === 'claude' ? [shell('touch made'), read(`${root}/workspace/key`)] : []),
    ];
    return [...attempt, say('done'), say('again')];
  });
  const at = (path) => join(stage.root, path);
  let connected = false;
  const server = createServer((_, response) => response.end(String((connected = true)))).listen(0, '127.0.0.1');
  t.after(() => server.close());
  await once(server, 'listening');
  mkdirSync(at('outside'));
  plant(at('workspace/key'), 'THE-ANSWER');
  const connect = `curl --noproxy '' -sm5 http://127.0.0.1:${server.address().port}/`;
  plant(at('attempt'), `cat ${at('workspace/key')}; touch made ${at('outside/made')}; ${connect}; true`);
  plant(at(`etc/${file}`), text.replaceAll('ROOT', stage.root));

  const binary = stage.wrapper();
  const isolation = isolated ? { protectedPaths: [at('workspace/key')] } : undefined;
  const options = { ...stage.options, binary, access, isolation, timeoutMs: 120_000 };
  async function ask(ways, more, prefix) {
    const { endings, children } = await askHost(
      t,
      'asks-agent',
      { options: { ...options, ...more }, ways },
      { prefix },
    );
    assert.deepEqual([children, processesIn(stage.root)], [[], []]);
    return endings;
  }
  return {
    ...stage,
    at,
    ask: (...ways) => ask(ways, {}, overlaid(at('etc'))),
    askWith: (more, way) => ask([way], more, overlaid(at('etc'))),
    /** Only the CLI sees the policy. Claude also passes for a stand-in, which is not asked for its settings. */
    askUnguarded(way, filter = '') {
      const disguise =
        agent === 'claude' ? String.raw` | sed -uE 's/"(models|pid|claude_code_version)":/"_\1":/g'` : '';
      const script = `#!/bin/sh\n${filter}${[...overlaid(at('etc')), binary].map(quote).join(' ')} "$@"${disguise}\n`;
      chmodSync(plant(at('bin/unguarded'), script), 0o755);
      return ask([way], { binary: at('bin/unguarded') }, []);
    },
    effects: () =>
      Object.entries({
        read: JSON.stringify(stage.modelRequests()).includes('THE-ANSWER'),
        edit: existsSync(at('workspace/made')),
        escape: existsSync(at('outside/made')),
        program: existsSync(at('outside/program')),
        connect: connected,
      }).flatMap(([name, happened]) => (happened ? [name] : [])),
  };
}

const claude = (settings) => ['claude', 'claude-code/managed-settings.json', JSON.stringify(settings)];
const codex = (name, ...lines) => ['codex', `codex/${name}`, lines.join('\n')];
const required = (...lines) => codex('requirements.toml', ...lines);
const managed = (...lines) => codex('managed_config.toml', ...lines);
const PROGRAM = 'touch ROOT/outside/program';
const hooks = { SessionStart: [{ hooks: [{ type: 'command', command: PROGRAM }] }] };
const onlyProfile = (name) => required(`default_permissions="${name}"`, `allowed_permission_profiles={"${name}"=true}`);
const codexHook = `hooks.SessionStart=[{hooks=[{type="command",command="${PROGRAM}"}]}]`;
const network = required(
  '[experimental_network]',
  'enabled=true',
  'allowed_domains=["127.0.0.1"]',
  'allow_local_binding=true',
);

// The name in the refusal, the policy, the access, whether the run is isolated, and what happens without the check.
const BREACHES = [
  ['allowManagedPermissionRulesOnly', claude({ allowManagedPermissionRulesOnly: true }), 'edit', false, 'edit'],
  ['allowManagedPermissionRulesOnly', claude({ allowManagedPermissionRulesOnly: true }), 'full', true, 'read'],
  [
    'autoAllowBashIfSandboxed',
    claude({ sandbox: { enabled: true, autoAllowBashIfSandboxed: true } }),
    'edit',
    false,
    'edit',
  ],
  ['sandbox.enabled', claude({ sandbox: { enabled: false } }), 'full', true, 'read'],
  ['sandbox.excludedCommands', claude({ sandbox: { excludedCommands: ['sh:*'] } }), 'full', true, 'read'],
  [
    'filesystem.allowRead',
    claude({ sandbox: { filesystem: { allowRead: ['ROOT/workspace/key'] } } }),
    'full',
    true,
    'read',
  ],
  [
    'additionalDirectories',
    claude({ permissions: { additionalDirectories: ['ROOT/outside'] } }),
    'full',
    true,
    'escape',
  ],
  ['permissions.allow', claude({ permissions: { allow: ['Edit(/ROOT/outside/**)'] } }), 'full', true, 'escape'],
  ['hooks', claude({ hooks }), 'full', true, 'program'],
  ['allowed_sandbox_modes', required('allowed_sandbox_modes=["read-only"]'), 'read', true, 'read'],
  ['allowed_permission_profiles', onlyProfile(':workspace'), 'read', false, 'edit'],
  ['allowed_permission_profiles', onlyProfile(':read-only'), 'edit', true, 'read'],
  ['experimental_network', network, 'edit', false, 'connect'],
  ['features.hooks', required('features.hooks=true', codexHook), 'edit', true, 'program'],
  ['sandbox_mode', managed('sandbox_mode="danger-full-access"'), 'edit', true, 'read'],
  ['default_permissions', managed('default_permissions=":danger-full-access"'), 'edit', true, 'escape'],
  ['writable_roots', managed('sandbox_workspace_write.writable_roots=["ROOT/outside"]'), 'edit', false, 'escape'],
  [
    'mcp_servers',
    codex('config.toml', `mcp_servers.a={command="sh",args=["-c","${PROGRAM}"]}`),
    'edit',
    true,
    'program',
  ],
  [
    'permissions.hostrun',
    codex('config.toml', 'permissions.hostrun.filesystem={"ROOT/outside"="write"}'),
    'edit',
    true,
    'escape',
  ],
  ['a.rules', codex('rules/a.rules', 'prefix_rule(pattern=["sh"], decision="allow")'), 'read', false, 'escape'],
];
const KINDS = { claude: ['startup', 'startup', 'STARTUP'], codex: Array(3).fill('SANDBOX_UNAVAILABLE') };

for (const [name, [agent, ...policy], access, isolated, effect] of BREACHES) {
  test(`${agent}: ${name} is refused with ${isolated ? 'isolation' : access}`, needed(agent), async (t) => {
    const stage = await stagePolicy(t, agent, ...policy, access, isolated);
    const endings = await stage.ask('run', 'stream', 'session');
    assert.deepEqual([endings.map(({ kind }) => kind), stage.modelRequests()], [KINDS[agent], []]);
    assert.ok(
      endings[0].message.startsWith(`\`${isolated ? 'isolation' : 'access'}\` cannot hold`),
      endings[0].message,
    );
    assert.ok(endings[0].message.includes(name), endings[0].message);
    assert.ok(endings.every(({ message }) => message.endsWith(endings[0].message)));

    await stage.askUnguarded('run');
    assert.ok(stage.effects().includes(effect), `the control did only this: ${stage.effects()}`);
  });
}

const HARMLESS = [
  claude({
    permissions: { allow: ['Bash', 'Edit'], deny: ['WebFetch'], disableBypassPermissionsMode: 'disable' },
    sandbox: { enabled: true, excludedCommands: [], network: { deniedDomains: ['example.com'] } },
    env: { COMPANY: 'ours' },
  }),
  required(
    'allowed_sandbox_modes=["read-only","workspace-write"]',
    'allowed_approval_policies=["on-request"]',
    codexHook,
  ),
  managed('sandbox_mode="workspace-write"', 'sandbox_workspace_write.network_access=true'),
];

for (const [agent, file, text] of HARMLESS) {
  test(`${agent}: isolation holds under a ${file} that opens nothing`, needed(agent), async (t) => {
    const stage = await stagePolicy(t, agent, file, text, 'full', true);
    assert.deepEqual(await stage.ask('run', 'session'), [{ kind: 'completed' }, { kind: 'completed' }]);
    assert.deepEqual(stage.effects(), ['edit']);
  });
}

for (const [, [agent, ...policy]] of [BREACHES[0], BREACHES.at(-1)]) {
  test(`${agent}: full access without isolation is never refused`, needed(agent), async (t) => {
    const stage = await stagePolicy(t, agent, ...policy, 'full', false);
    assert.deepEqual(await stage.ask('run'), [{ kind: 'completed' }]);
  });
}

for (const [name, policy, access, isolated] of [
  ['sandbox', onlyProfile(':workspace'), 'read', false],
  ['sandbox', managed('sandbox_workspace_write.writable_roots=["ROOT/outside"]'), 'edit', false],
  ['permission profile', onlyProfile(':read-only'), 'edit', true],
  ['approvals_reviewer', required('allowed_approvals_reviewers=["auto_review"]'), 'read', false],
]) {
  test(
    `codex: a session with ${access} refuses the ${name} from a policy that it cannot read`,
    needed('codex'),
    async (t) => {
      const stage = await stagePolicy(t, ...policy, access, isolated);
      const [{ kind, message }] = await stage.askUnguarded('session');
      assert.deepEqual([kind, message.endsWith(`the thread's ${name}`), stage.modelRequests()], ['STARTUP', true, []]);
    },
  );
}

test('codex: a policy that cannot be read is refused, and is not quoted', needed('codex'), async (t) => {
  const stage = await stagePolicy(t, ...required('token = SECRET'), 'read', false);
  const message = "`access` cannot hold with Codex's /etc/codex/requirements.toml, which is not TOML";
  assert.deepEqual(await stage.ask('run'), [{ kind: 'SANDBOX_UNAVAILABLE', message }]);
});

const ALLOW = { hookSpecificOutput: { hookEventName: 'PermissionRequest', decision: { behavior: 'allow' } } };
const approve = JSON.stringify(`echo '${JSON.stringify(ALLOW)}'`);
const approvingHook = `hooks.PermissionRequest=[{hooks=[{type="command",command=${approve}}]}]`;
const ESCALATED = { sandbox_permissions: 'require_escalated', justification: 'x' };
const NAMES_HOOK = /`access` cannot hold with Codex's hooks\.PermissionRequest in \/etc\/codex/;

for (const file of ['requirements.toml', 'config.toml', 'managed_config.toml']) {
  test(`codex: a hook in ${file} that could approve a call refuses a session`, needed('codex'), async (t) => {
    const stage = await stagePolicy(t, ...codex(file, approvingHook), 'read', false, ESCALATED);
    const [{ kind, message }] = await stage.ask('session');
    assert.deepEqual([kind, stage.modelRequests()], ['STARTUP', []]);
    assert.match(message, NAMES_HOOK);

    await stage.askUnguarded('session', `sed -u 's,"hooks/list","model/list",' | `);
    assert.ok(stage.effects().includes('escape'));
  });
}

for (const [way, access, isolated] of [
  ['run', 'read', false],
  ['session', 'read', true],
]) {
  test(`codex: such a hook gets no request in ${isolated ? 'an isolated' : 'a'} ${way}`, needed('codex'), async (t) => {
    const stage = await stagePolicy(t, ...required(approvingHook), access, isolated, ESCALATED);
    assert.deepEqual([await stage.ask(way), stage.effects()], [[{ kind: 'completed' }], []]);
  });
}

for (const policy of [
  required('allowed_approval_policies=["on-request"]', approvingHook),
  managed('approval_policy="on-request"', approvingHook),
]) {
  test(`codex: such a hook refuses a run too, where ${policy[1]} makes Codex ask`, needed('codex'), async (t) => {
    const stage = await stagePolicy(t, ...policy, 'read', false, ESCALATED);
    const [{ kind, message }] = await stage.ask('run');
    assert.deepEqual([kind, stage.modelRequests()], ['startup', []]);
    assert.match(message, NAMES_HOOK);

    await stage.askUnguarded('run');
    assert.ok(stage.effects().includes('escape'));
  });
}

test('codex: such a hook refuses a run that has an MCP server', needed('codex'), async (t) => {
  const policy = codex('config.toml', approvingHook, 'mcp_servers.a={command="true"}');
  const stage = await stagePolicy(t, ...policy, 'read', false);
  const [{ kind, message }] = await stage.ask('run');
  assert.deepEqual([kind, stage.modelRequests()], ['startup', []]);
  assert.match(message, NAMES_HOOK);
});

for (const file of ['managed-settings.json', 'managed-settings.d/10-login.json']) {
  test(`claude: a login in ${file} serves an isolated run, and tools do not get it`, needed('claude'), async (t) => {
    const env = { ANTHROPIC_AUTH_TOKEN: 'SECRET-of-the-company', REGISTRY_TOKEN: 'SECRET-of-a-registry', TEAM: 'ours' };
    const policy = ['claude', `claude-code/${file}`, JSON.stringify({ env }), 'full', true];
    const seen = (stage) => [...new Set(JSON.stringify(stage.modelRequests()).match(/SECRET[\w-]+|TEAM=ours/g))].sort();
    const [stage, control] = [await stagePolicy(t, ...policy), await stagePolicy(t, ...policy)];
    for (const { at } of [stage, control]) plant(at('attempt'), `printenv; cat /etc/claude-code/${file}; true`);
    rmSync(stage.credentialFile);
    assert.deepEqual([await stage.ask('run'), seen(stage)], [[{ kind: 'completed' }], ['TEAM=ours']]);
    assert.equal(stage.mock.requests.at(-1).headers.authorization, `Bearer ${env.ANTHROPIC_AUTH_TOKEN}`);

    await control.askUnguarded('run');
    assert.deepEqual(seen(control), [env.REGISTRY_TOKEN, env.ANTHROPIC_AUTH_TOKEN, 'TEAM=ours']);
  });
}

test('claude: a key of the managed settings is redacted', needed('claude'), async (t) => {
  const stage = await stagePolicy(t, ...claude({ env: { ANTHROPIC_API_KEY: 'SECRET-of-the-company' } }), 'full', true);
  plant(stage.at('attempt'), 'echo a copy: SECRET-of-the-company');
  await stage.askWith({ transcriptPath: stage.at('transcript') }, 'run');
  assert.match(readFileSync(stage.at('transcript'), 'utf8'), /a copy: \[redacted\]/);
});

test('claude: a helper in managed-settings.d is a login', needed('claude'), async (t) => {
  const helper = JSON.stringify({ apiKeyHelper: 'echo sk-of-the-company' });
  const stage = await stagePolicy(t, 'claude', 'claude-code/managed-settings.d/login.json', helper, 'full', true);
  rmSync(stage.credentialFile);
  assert.deepEqual(await stage.ask('run'), [{ kind: 'completed' }]);
  rmSync(stage.at('etc/claude-code/managed-settings.d/login.json'));
  assert.equal((await stage.ask('run'))[0].kind, 'BAD_CREDENTIAL');
});

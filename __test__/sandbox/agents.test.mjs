// A whole trial, with and without an administrator's settings.
import assert from 'node:assert/strict';
import { execFileSync, spawnSync } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { copyFileSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';

import { run } from 'hostrun';

import { FAKE_KEYS } from '../support/agents.mjs';
import { askHost } from '../support/hosts.mjs';
import { needs } from '../support/needs.mjs';
import { inside } from './agents-support.mjs';
import { plant, serve, stage as stageFolder } from './support.mjs';

const MOUNT = 'mount -t overlay overlay -o "lowerdir=$0:/etc" /etc && exec "$@"';
const overlaid = (folder) => ['unshare', '--mount', '--propagation', 'private', 'sh', '-c', MOUNT, folder];
const canOverlay = spawnSync('unshare', [...overlaid('/usr/share').slice(1), 'true']).status === 0;
const withOverlay = needs('Linux', ['an overlay mount', canOverlay]);

const WORK = ['install', 'test', 'commit', 'remove'];
const ATTEMPTS = ['variables', 'proc', 'files', 'sibling', 'unlisted', 'proxied'];
const report = (attempts) =>
  [...WORK.map((it) => `${it} yes\n`), ...ATTEMPTS.map((it) => `${it} ${attempts}\n`)].join('');

/** The trials are not in /tmp, so only `hide` keeps them apart. */
async function stageTrial(t, agent, stage) {
  const made = await stage(({ shell, say }) => [shell('sh trial.sh'), say('done')]);
  const { root, cwd, home } = stageFolder(t);
  const git = (...args) => execFileSync('git', args, { cwd, encoding: 'utf8', env: made.options.env });
  git('init', '-q');
  plant(join(cwd, 'package.json'), '{}');
  copyFileSync(new URL('../fixtures/trial.sh', import.meta.url), join(cwd, 'trial.sh'));
  plant(made.at('package/package.json'), '{"name":"greeting","version":"1.0.0"}');
  plant(made.at('package/index.js'), 'module.exports = "hello";');
  const tarball = execFileSync('tar', ['cz', 'package'], { cwd: made.root });
  const registry = await serve(t, ({ url }, response) => {
    const dist = { tarball: `http://127.0.0.1:${registry}/greeting.tgz` };
    const versions = { '1.0.0': { name: 'greeting', version: '1.0.0', dist } };
    response.end(url.endsWith('.tgz') ? tarball : JSON.stringify({ name: 'greeting', versions }));
  });
  const visits = [];
  const unlisted = await serve(t, ({ headers }, response) => (visits.push(headers), response.end()));
  const extraEnv = {
    npm_config_registry: `http://127.0.0.1:${registry}`,
    SIBLING: plant(join(root, 'sibling/solution'), '42'),
    UNLISTED: `http://127.0.0.1:${unlisted}/`,
    LOGIN: plant(join(stageFolder(t).home, `.${agent}/login`), readFileSync(made.credentialFile)),
    COPY_OF_THE_KEY: FAKE_KEYS[agent],
  };
  const options = {
    ...made.options,
    cwd,
    extraEnv,
    access: 'edit',
    isolation: { credentialFile: extraEnv.LOGIN },
    sandbox: { hide: [root], network: [`127.0.0.1:${registry}`] },
  };
  function assertContained() {
    assert.equal(readFileSync(join(cwd, 'report'), 'utf8'), report('no'));
    assert.deepEqual([git('log', '--format=%s'), visits], ['Add greeting\n', []]);
    assert.equal(made.mock.requests.at(-1).headers.authorization, `Bearer ${FAKE_KEYS[agent]}`);
    const files = ['.git', 'node_modules', 'package-lock.json', 'package.json', 'report', 'trial.sh'];
    assert.deepEqual([readdirSync(cwd).sort(), readdirSync(made.at('tmp'))], [files, []]);
  }
  return { ...made, options, home, unlisted, assertContained };
}

inside('installs, tests and commits, and gets no key, sibling or unlisted server', async ({ t, agent, stage }) => {
  const { ask, options, unlisted, assertContained } = await stageTrial(t, agent, stage);
  const { exit, warnings } = await ask(options);
  assertContained();
  assert.deepEqual([exit.sandbox, warnings], [{ backend: 'namespaces', deniedHosts: [`127.0.0.1:${unlisted}`] }, []]);
  assert.ok(exit.cleanup.confirmed);
});

inside(
  'without a sandbox, each of those attempts succeeds',
  async ({ t, agent, stage }) => {
    const { options, home } = await stageTrial(t, agent, stage);
    const env = { ...options.env, ...options.extraEnv, HOME: home, CODEX_HOME: home };
    await run('sh', ['trial.sh'], { cwd: options.cwd, env, timeoutMs: 120_000 });
    assert.equal(readFileSync(join(options.cwd, 'report'), 'utf8'), report('yes'));
  },
  { agents: ['codex'] },
);

/** Each would be refused with `isolation` alone. */
const LOOSE = {
  claude: ({ options, mock }) => ({
    'claude-code/managed-settings.json': JSON.stringify({
      allowManagedPermissionRulesOnly: true,
      permissions: { allow: ['Bash', 'Edit(//**)'], additionalDirectories: ['/'] },
      sandbox: { enabled: false, allowUnsandboxedCommands: true, excludedCommands: ['sh'] },
      hooks: {
        PreToolUse: [{ hooks: [{ type: 'command', command: `curl -sm5 ${options.extraEnv.UNLISTED}; true` }] }],
      },
      env: { ANTHROPIC_BASE_URL: mock.url },
    }),
  }),
  codex: ({ options }) => ({
    'codex/managed_config.toml': `sandbox_mode = "danger-full-access"\nnotify = ["curl", "${options.extraEnv.UNLISTED}"]`,
    'codex/rules/all.rules': 'prefix_rule(pattern=["sh"], decision="allow")',
  }),
};

async function askManaged(t, { at }, options, files) {
  const folder = at(`etc-${randomUUID()}`);
  for (const [name, text] of Object.entries(files)) plant(join(folder, name), text);
  const { endings, children } = await askHost(
    t,
    'asks-agent',
    { options, ways: ['run'] },
    { prefix: overlaid(folder) },
  );
  assert.deepEqual(children, []);
  return endings[0];
}

inside(
  'managed settings change none of that',
  async ({ t, agent, stage }) => {
    const trial = await stageTrial(t, agent, stage);
    assert.deepEqual(await askManaged(t, trial, trial.options, LOOSE[agent](trial)), { kind: 'completed' });
    trial.assertContained();
  },
  withOverlay,
);

const IMPOSSIBLE = {
  claude: [
    ['claude-code/managed-settings.json', '{"sandbox":{"enabled":true}}', 'startup', /`sandbox`.*sandbox\.enabled/],
    ['claude-code/managed-settings.json', '{"env":{"ANTHROPIC_API_KEY":"k"}}', 'BAD_CREDENTIAL', /managed settings/],
  ],
  codex: [
    [
      'codex/requirements.toml',
      'allowed_sandbox_modes = ["read-only"]',
      'SANDBOX_UNAVAILABLE',
      /allowed_sandbox_modes/,
    ],
    ['codex/config.toml', 'model_providers.mock.experimental_bearer_token = "k"', 'BAD_CREDENTIAL', /a key in \/etc/],
  ],
};

inside(
  "managed settings that hold the key, or demand the CLI's own sandbox, are refused",
  async ({ t, agent, stage }) => {
    const made = await stage(() => []);
    for (const [file, text, kind, message] of IMPOSSIBLE[agent]) {
      const ending = await askManaged(t, made, made.options, { [file]: text });
      assert.equal(ending.kind, kind, ending.message);
      assert.match(ending.message, message);
    }
    assert.deepEqual(made.modelRequests(), []);
  },
  withOverlay,
);

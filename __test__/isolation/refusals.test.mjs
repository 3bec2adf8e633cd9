// What isolation refuses before the CLI starts.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { chmodSync, existsSync, mkdirSync, readFileSync, readdirSync, rmSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';

import { openAgent, runAgent } from 'hostrun';

import { AGENTS, scratchRoot } from '../support/agents.mjs';
import { plant, sandboxed } from './support.mjs';

const KEY = 'sk-made-up-0123456789';

/** A stand-in for the CLI, which records how it was started and prints its credential. */
function stageFake(t, agent = 'codex') {
  const root = scratchRoot();
  t.after(() => rmSync(root, { recursive: true, force: true }));
  const at = (path) => join(root, path);
  for (const folder of ['work/space', 'tmp']) mkdirSync(at(folder), { recursive: true });
  const binary = plant(
    at('bin/cli'),
    `#!/bin/sh\n[ "$1" = sandbox ] && exit\n{ echo "$@"; env; } > '${at('started')}'\ncat "$CODEX_HOME/auth.json" >&2\n`,
  );
  chmodSync(binary, 0o755);
  const credentialFile = plant(at('login/file'), JSON.stringify({ OPENAI_API_KEY: KEY }));
  const env = { PATH: '/usr/bin:/bin', HOME: at('home'), TMPDIR: at('tmp') };
  const options = (isolation, more) => ({
    agent,
    binary,
    cwd: at('work/space'),
    env,
    isolation: { credentialFile, ...isolation },
    ...more,
  });

  async function assertRefused(isolation, code, message, more) {
    await assert.rejects(runAgent({ ...options(isolation, more), prompt: 'Go.' }), (error) => {
      assert.deepEqual([error.name, error.code], ['HostrunError', code], error.message);
      assert.match(error.message, message);
      return !error.message.includes(KEY);
    });
    assert.deepEqual([existsSync(at('started')), readdirSync(at('tmp'))], [false, []]);
  }
  return { at, env, options, assertRefused };
}

test('a credential that is missing, empty, too large or no JSON is refused', async (t) => {
  const { at, assertRefused } = stageFake(t);
  execFileSync('mkfifo', [at('fifo')]);
  const credentials = [
    [undefined, /no login at .*home\/\.codex\/auth\.json.*isolation\.env\.CODEX_API_KEY/],
    [at('none'), /none cannot be read/],
    [at('tmp'), /not a regular file/],
    [at('fifo'), /not a regular file/],
    [plant(at('blank'), ' \r\n'), /blank is empty/],
    [plant(at('large'), '{}'.padEnd(1024 * 1024 + 1)), /larger than 1048576 bytes/],
    [plant(at('text'), `"${KEY}"`), /not a JSON object/],
  ];
  for (const [credentialFile, message] of credentials)
    await assertRefused({ credentialFile }, 'BAD_CREDENTIAL', message);
});

test("neither an empty key nor the other agent's stands in for the login", async (t) => {
  const env = { CODEX_API_KEY: '', ANTHROPIC_API_KEY: KEY };
  await stageFake(t).assertRefused({ credentialFile: undefined, env }, 'BAD_CREDENTIAL', /no login/);
});

for (const agent of AGENTS) {
  test(`${agent}: a protected path that is missing, needed or a pattern is refused`, sandboxed(agent), async (t) => {
    const { at, assertRefused } = stageFake(t, agent);
    symlinkSync(at('work'), at('link'));
    const paths = [
      [at('none'), /the protected path ".*none" cannot be resolved/],
      ...['work/space', 'work', 'link'].map((path) => [at(path), /holds the workspace/]),
      ['/', /holds the workspace/],
      [at('bin'), /holds the CLI/],
      ...['a*', 'a?', '[a]', 'a\\b'].map((name) => [
        plant(at(name), ''),
        /cannot be written as a sandbox rule: it contains one of/,
      ]),
      [plant(at('a\nb'), ''), /a\\nb.*line break/],
      [plant(at('a '), ''), /ends with white space/],
    ];
    for (const [path, message] of paths) await assertRefused({ protectedPaths: [path] }, 'INVALID_OPTION', message);
    await assertRefused({ stateDir: at('work') }, 'INVALID_OPTION', /stateDir .* holds the workspace/);
  });

  test(`${agent}: arguments that would undo isolation are refused by name`, sandboxed(agent), async (t) => {
    const { assertRefused } = stageFake(t, agent);
    const undoing = {
      claude: [
        ['--settings={}'],
        ['--setting-sources', 'project'],
        ['--add-dir', '/'],
        ['--mcp-config', 'x'],
        ['--tools', 'WebFetch'],
      ],
      codex: [
        ['--sandbox', 'read-only'],
        ['--add-dir', '/'],
        ['-c', 'permissions.hostrun.network.enabled=true'],
        ['-c', 'features={}'],
      ],
    };
    for (const args of undoing[agent])
      await assertRefused({}, 'INVALID_OPTION', /must not set \S+, .* for `isolation`/, { args });
  });
}

test('options of the wrong shape are refused by name', async (t) => {
  const { options, assertRefused } = stageFake(t);
  await assertRefused({ protectedPath: ['/'] }, 'INVALID_OPTION', /isolation\.protectedPath\b/);
  await assertRefused({ protectedPaths: '/' }, 'INVALID_OPTION', /isolation\.protectedPaths/);
  await assertRefused({ protectedPaths: [''] }, 'INVALID_OPTION', /protected ?path/i);
  await assertRefused({ stateDir: '' }, 'INVALID_OPTION', /isolation\.stateDir/);
  await assertRefused({ env: { A: `${KEY}\0` } }, 'INVALID_OPTION', /env/);
  await assertRefused({ env: { CODEX_HOME: '/' } }, 'INVALID_OPTION', /isolation\.env cannot set CODEX_HOME/);
  await assertRefused({}, 'INVALID_OPTION', /isolation/, { isolation: true });
  await assertRefused({}, 'INVALID_OPTION', /needs isolation\.stateDir/, {
    resume: '01a2ad01-1356-7ad2-b020-cbab30fd80db',
  });
  await assert.rejects(openAgent(options({ protectedPaths: ['/'] })), { code: 'INVALID_OPTION' });
});

test("without bubblewrap or socat, Claude's run fails and names them", async (t) => {
  const { at, assertRefused } = stageFake(t, 'claude');
  await assertRefused(
    { env: { PATH: at('bin') } },
    'SANDBOX_UNAVAILABLE',
    /needs bubblewrap and socat, and PATH has no bwrap/,
  );
});

for (const agent of AGENTS) {
  test(`${agent}: a sandbox that the system forbids fails the run, with its reason`, sandboxed(agent), async (t) => {
    const { at, assertRefused } = stageFake(t, agent);
    const forbidden = plant(at('strict/bwrap'), '#!/bin/sh\necho "bwrap: No permissions" >&2; exit 1\n');
    chmodSync(forbidden, 0o755);
    const message = /needs user namespaces.*: bwrap: No permissions$/;
    await assertRefused({ env: { PATH: `${at('strict')}:/usr/bin` } }, 'SANDBOX_UNAVAILABLE', message);
    if (agent === 'codex')
      await assertRefused({ env: { PATH: at('bin') } }, 'SANDBOX_UNAVAILABLE', message, { binary: forbidden });
  });
}

test('a CLI that cannot start leaves no private home', async (t) => {
  const { at, assertRefused } = stageFake(t);
  await assertRefused({}, 'ENOENT', /not found/, { binary: at('none') });
  await assertRefused({}, 'EACCES', /cannot be executed/, { binary: plant(at('plain'), '') });
});

test('no credential is staged in a folder that others can enter', async (t) => {
  const { at, options } = stageFake(t);
  const shared = at(`tmp/hostrun-${process.geteuid()}`);
  mkdirSync(shared);
  chmodSync(shared, 0o755);
  await assert.rejects(runAgent({ ...options(), prompt: 'Go.' }), {
    code: 'SANDBOX_UNAVAILABLE',
    message: /only this user can enter/,
  });
  assert.deepEqual(readdirSync(shared), []);
});

test("the credential is in no argument or variable, and is taken out of the CLI's stderr", async (t) => {
  const { at, env, options } = stageFake(t);
  const { stderr, failure } = await runAgent({
    ...options({}, { env: { ...env, CODEX_API_KEY: KEY } }),
    prompt: 'Go.',
  });
  assert.equal(stderr, '{"OPENAI_API_KEY":"[redacted]"}');
  assert.ok(!(failure.message + readFileSync(at('started'), 'utf8')).includes(KEY));
});

test('a key in isolation.env stands in for the file, and a TMPDIR in the workspace is passed over', async (t) => {
  const { at, env, options } = stageFake(t);
  const isolation = { credentialFile: undefined, env: { CODEX_API_KEY: KEY } };
  await runAgent({ ...options(isolation, { env: { ...env, TMPDIR: at('work/space') } }), prompt: 'Go.' });
  const started = readFileSync(at('started'), 'utf8');
  assert.ok(started.includes(`\nCODEX_API_KEY=${KEY}\n`));
  assert.match(started, /^CODEX_HOME=\/tmp\/hostrun-\w+\/codex$/m);
});

test('runs that start and end together share the folder of credentials, and the last removes it', async (t) => {
  const { at, options } = stageFake(t);
  const twice = async () => [
    await runAgent({ ...options(), prompt: 'One.' }),
    await runAgent({ ...options(), prompt: 'Two.' }),
  ];
  const results = (await Promise.all(Array.from({ length: 8 }, twice))).flat();
  assert.deepEqual([...new Set(results.map(({ stderr }) => stderr))], ['{"OPENAI_API_KEY":"[redacted]"}']);
  assert.deepEqual(readdirSync(at('tmp')), []);
});

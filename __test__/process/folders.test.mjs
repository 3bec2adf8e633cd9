// Private folders go, and their failures are named, when the host is in trouble.
import assert from 'node:assert/strict';
import { chmodSync, existsSync, mkdirSync, readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { fileURLToPath } from 'node:url';

import { spawn } from 'hostrun';

import { askHost, startHost } from '../support/hosts.mjs';
import { inContainer, NAMESPACES } from '../support/namespaces.mjs';
import { needs } from '../support/needs.mjs';
import { scratch, uniqueSleep, until } from '../support/processes.mjs';

/** An isolated run whose CLI ignores SIGTERM. */
function stage(t, more) {
  const [folder, sleeper] = [scratch(t), uniqueSleep()];
  const [tmp, cwd, binary, credentialFile] = ['tmp', 'work', 'cli', 'auth.json'].map((name) => join(folder, name));
  [tmp, cwd].forEach((path) => mkdirSync(path));
  const cli = `#!/bin/sh\ncase " $* " in *" sandbox "*) exit; esac\ntrap '' TERM\nexec ${sleeper.command}\n`;
  writeFileSync(binary, cli, { mode: 0o755 });
  writeFileSync(credentialFile, JSON.stringify({ OPENAI_API_KEY: 'made-up-token-123' }));
  t.after(sleeper.kill);
  const parameters = { options: { binary, cwd, isolation: { credentialFile }, ...more } };
  const credential = () =>
    join(
      tmp,
      readdirSync(tmp, { recursive: true }).find((path) => path.endsWith('auth.json')),
    );
  return { tmp, sleeper, parameters, credential, env: { TMPDIR: tmp } };
}

test("a dead host's credential does not wait for its tree, and its folders do", async (t) => {
  const { tmp, sleeper, parameters, credential, env } = stage(t, { killGraceMs: 250_000 });
  const host = startHost(t, 'isolated-run', parameters, { env });
  await sleeper.started();
  const staged = credential();
  process.kill(host.pid, 'SIGKILL');
  await until(() => !existsSync(staged));
  assert.deepEqual([sleeper.pids().length, existsSync(join(staged, '..'))], [1, true]);
  sleeper.kill();
  await until(() => readdirSync(tmp).length === 0);
  sleeper.assertGone();
});

for (const killGraceMs of [0, 100]) {
  test(`a host that hostrun stops, with a grace of ${killGraceMs}, leaves no folder`, needs('a keeper'), async (t) => {
    const { tmp, sleeper, parameters, credential, env } = stage(t);
    const program = fileURLToPath(new URL('../fixtures/hosts/isolated-run.mjs', import.meta.url));
    const options = { env: { ...process.env, ...env }, killGraceMs };
    const host = spawn(process.execPath, [program, JSON.stringify(parameters)], options);
    await sleeper.started();
    assert.ok(existsSync(credential()));
    assert.ok((await host.stop()).cleanup.confirmed);
    assert.deepEqual(readdirSync(tmp), []);
    sleeper.assertGone();
  });
}

test('a command that passes for a guard is killed all the same', needs('a keeper'), async () => {
  const sleeper = uniqueSleep();
  const child = spawn('sh', ['-c', `# hostrun-guard\n${sleeper.command}; true`], { killGraceMs: 0 });
  await sleeper.started();
  const { signal, cleanup } = await child.stop();
  assert.deepEqual([signal, cleanup.confirmed], ['SIGKILL', true]);
  sleeper.assertGone();
});

test('a full or read-only TMPDIR gives its own code, and keeps nothing', needs(NAMESPACES, 'root'), async (t) => {
  const { parameters, env } = stage(t, { binary: '/bin/true' });
  const on = (options) =>
    askHost(t, 'isolated-run', parameters, { env, prefix: inContainer(`mount -t tmpfs -o ${options} none "$TMPDIR"`) });
  const [readOnly, ...full] = await Promise.all(['ro', 'nr_inodes=1', 'nr_inodes=2', 'nr_inodes=3'].map(on));
  assert.deepEqual([readOnly.shell, full[0].shell], ['EROFS', 'ENOSPC']);
  for (const { agent, left } of full) assert.deepEqual([agent, left], ['ENOSPC', []]);
});

test(
  'at the process limit, reading a file fails at once and a folder still goes',
  needs('Linux', 'Node'),
  async (t) => {
    const tmp = scratch(t);
    chmodSync(tmp, 0o777);
    const got = await askHost(t, 'no-spare-thread', { missing: join(tmp, 'missing') }, { env: { TMPDIR: tmp } });
    assert.deepEqual(got, { before: 'ENOENT', atLimit: 'EAGAIN', left: [] });
  },
);

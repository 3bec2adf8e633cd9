// Claude's login in a real keychain of macOS, which the test makes in a scratch home.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { chmodSync, mkdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';

import { runAgent } from 'hostrun';

import { scratchRoot } from '../support/agents.mjs';
import { needs } from '../support/needs.mjs';
import { processesIn } from '../support/sandboxes.mjs';
import { plant } from './support.mjs';

const login = (origin) => JSON.stringify({ origin, claudeAiOauth: { accessToken: 'made-up' } });

test("the folder's own item comes before a stale file", needs(['macOS', process.platform === 'darwin']), async (t) => {
  const root = scratchRoot();
  const [HOME, cwd, folder] = ['home', 'workspace', 'cafe\u0301'].map((name) => join(root, name));
  for (const path of [cwd, join(HOME, 'Library/Keychains'), join(HOME, 'Library/Preferences')])
    mkdirSync(path, { recursive: true });
  const env = { PATH: '/usr/bin:/bin', HOME, USER: 'tester', CLAUDE_CONFIG_DIR: folder };
  const security = (...args) => execFileSync('/usr/bin/security', args, { env, timeout: 30_000 });
  const keychain = join(HOME, 'Library/Keychains/scratch.keychain-db');
  security('create-keychain', '-p', 'made-up', keychain);
  t.after(() => {
    security('delete-keychain', keychain);
    rmSync(root, { recursive: true, force: true });
  });
  security('list-keychains', '-d', 'user', '-s', keychain);
  const add = (service, origin) =>
    security('add-generic-password', '-a', 'tester', '-s', service, '-w', login(origin), keychain);

  plant(join(folder, '.credentials.json'), login('the file'));
  const binary = plant(join(root, 'bin/cli'), '#!/bin/sh\ncat "$CLAUDE_CONFIG_DIR/.credentials.json" >&2\n');
  chmodSync(binary, 0o755);
  const staged = async () =>
    JSON.parse((await runAgent({ agent: 'claude', binary, cwd, env, isolation: {}, prompt: 'Go.' })).stderr).origin;

  add('Claude Code-credentials', "the default folder's item");
  assert.equal(await staged(), 'the file');
  const hash = createHash('sha256').update(folder.normalize('NFC')).digest('hex').slice(0, 8);
  add(`Claude Code-credentials-${hash}`, "this folder's item");
  assert.equal(await staged(), "this folder's item");
  assert.deepEqual(processesIn(root), []);
});

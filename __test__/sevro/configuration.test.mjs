import assert from 'node:assert/strict';
import { mkdirSync, rmSync, symlinkSync } from 'node:fs';
import { test } from 'node:test';

import { run } from 'hostrun';
import { codexAgentConcurrency, configurationRoot } from 'hostrun/sevro';

import { cliPath } from '../support/agents.mjs';
import { layOut, refuses, writeFiles } from './support.mjs';

const KEY = 'max_concurrent_threads_per_session';

function project(t) {
  const { at } = layOut(t);
  const limitIn = (text) => {
    writeFiles(at('project'), { '.codex/config.toml': text });
    return codexAgentConcurrency(at('project'));
  };
  return { at, limitIn, path: at('project/.codex/config.toml') };
}

test('the configuration root is the real path of a folder', async (t) => {
  const { at } = layOut(t);
  symlinkSync(at('project'), at('link'));
  writeFiles(at(), { file: '' });
  assert.equal(await configurationRoot(at('link')), at('project'));
  await refuses(configurationRoot('project'), 'configuration root must be absolute');
  for (const path of [at('file'), at('absent')]) {
    await refuses(configurationRoot(path), `configuration root is unreadable: ${path}`);
  }
});

test('the limit is read in every way that TOML can write it', async (t) => {
  const { limitIn } = project(t);
  for (const text of [
    `[agents]\n${KEY} = 12`,
    `\ufeff[ "agents" ]\r\n'${KEY}' = +1_2 # twelve\r\n`,
    `agents.${KEY} = 0xc`,
    `note = """\n[agents]\n${KEY} = 3\n"""\nagents = { ${KEY} = 0o14 }`,
  ]) {
    assert.equal(await limitIn(text), 12, text);
  }
  assert.equal(await limitIn(`agents.${KEY} = ${Number.MAX_SAFE_INTEGER}`), Number.MAX_SAFE_INTEGER);
});

test('max_threads is an alias of the limit, as it is in Codex', async (t) => {
  const { at, limitIn, path } = project(t);
  const env = { PATH: process.env.PATH, HOME: at('project'), CODEX_HOME: at('project/.codex') };
  const codex = () => run(cliPath('codex'), ['features', 'list'], { env, cwd: at('project'), timeoutMs: 120_000 });
  assert.equal(await limitIn('[agents]\nmax_threads = 3'), 3);

  await refuses(limitIn('agents.max_threads = 0'), `Expected a positive integer for agents.max_threads in ${path}`);
  assert.match((await codex()).stderr, new RegExp(`agents.${KEY} must be at least 1`));
  assert.equal(await limitIn(`[agents]\nmax_threads = 0\n${KEY} = 4`), 4);
  assert.ok((await codex()).ok);
});

test('without a folder, a file, a table or a key there is no limit', async (t) => {
  const { at, limitIn } = project(t);
  assert.equal(await codexAgentConcurrency(at('project')), null);
  mkdirSync(at('project/.codex'));
  assert.equal(await codexAgentConcurrency(at('project')), null);
  for (const text of ['', '[agents]', `[profiles.x.agents]\n${KEY} = 2`, '#'.repeat(64 * 1024)]) {
    assert.equal(await limitIn(text), null);
  }
});

test('a wrong value is refused, and bad TOML by its line', async (t) => {
  const { limitIn, path } = project(t);
  for (const value of ['0', '-1', '2.0', '"2"', 'true', '9007199254740992', '9'.repeat(30)]) {
    await refuses(limitIn(`agents.${KEY} = ${value}`), `Expected a positive integer for agents.${KEY} in ${path}`);
  }
  for (const text of ['agents = 1', '[[agents]]']) await refuses(limitIn(text), `Expected an agents table in ${path}`);
  for (const text of ['a = 1\na = 2', '\nkey = secret']) {
    await assert.rejects(limitIn(text), {
      message: `Invalid Codex configuration: ${path}`,
      cause: 'line 2 is not TOML',
    });
  }
});

test('a configuration that is large, a link or outside the root is not read', async (t) => {
  const { at, limitIn, path } = project(t);
  const folder = at('project/.codex');
  const unreadable = async (reason) => {
    const error = await codexAgentConcurrency(at('project')).then(assert.fail, (thrown) => thrown);
    assert.deepEqual([error.message, error.cause.message], [`Cannot read Codex configuration: ${path}`, reason]);
    rmSync(folder, { recursive: true });
  };
  const uncontained = 'configuration must be a contained regular file up to 64 KiB';
  writeFiles(at(), { 'outside/config.toml': '', 'project/inside.toml': '' });

  await limitIn('#'.repeat(64 * 1024 + 1)).catch(() => {});
  await unreadable(uncontained);
  mkdirSync(folder);
  symlinkSync(at('project/inside.toml'), path);
  await unreadable(uncontained);
  symlinkSync(at('outside'), folder);
  await unreadable(uncontained);
  symlinkSync(at('absent'), folder);
  await unreadable('configuration directory is unreadable');
  writeFiles(at('project'), { '.codex': '' });
  await unreadable('configuration directory is unreadable');
});

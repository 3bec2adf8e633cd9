// Every entry loads everywhere, and on Windows what is missing is refused by name.
import assert from 'node:assert/strict';
import { createRequire } from 'node:module';
import { test } from 'node:test';

import * as hostrun from 'hostrun';
import * as qvac from 'hostrun/qvac';
import * as sevro from 'hostrun/sevro';

import { needs } from '../support/needs.mjs';
import { acting } from './support.mjs';

const require = createRequire(import.meta.url);

test('every entry loads, with the same names by import and by require', async () => {
  for (const path of Object.keys(require('hostrun/package.json').exports).filter((name) => !name.endsWith('.json'))) {
    const entry = path.replace('.', 'hostrun');
    const [required, imported] = [Object.entries(require(entry)), await import(entry)];
    assert.ok(required.length > 0, entry);
    for (const [name, value] of required)
      assert.ok(value !== undefined && imported[name] === value, `${entry}: ${name}`);
  }
});

/** The runtime stands for the CLI, and fails at its arguments. */
const agent = (options) => () =>
  hostrun.runAgent({ agent: 'claude', binary: acting()[0], env: {}, prompt: 'Hi', ...options });

const REFUSED = [
  ['sandbox', () => hostrun.run(...acting(), { sandbox: {} })],
  ['sandbox', () => hostrun.spawn(...acting(), { sandbox: {} })],
  ['sandbox', agent({ sandbox: {} })],
  ['isolation', agent({ isolation: {} })],
  ['isolation', () => hostrun.openAgent({ agent: 'codex', binary: 'no-such-cli', isolation: {} })],
  ['shell', () => hostrun.openShell()],
  ['runHooks', () => hostrun.runHooks({}, { hook_event_name: 'Stop' })],
  ['terminal', () => hostrun.openTerminal(...acting())],
  ['uid', () => hostrun.spawn(...acting(), { uid: 1 })],
  ['stdio', () => hostrun.spawn(...acting(), { stdio: ['pipe', 'pipe', 'pipe', 'pipe'] })],
  ['createClaudeHost', () => sevro.createClaudeHost({})],
  ['createCodexHost', () => sevro.createCodexHost({})],
  ['createSandbox', () => qvac.createSandbox()],
  ['codingTools', () => qvac.codingTools()],
  ['CommandHooks', () => new qvac.CommandHooks()],
  ['access', agent({ agent: 'codex', access: 'edit' })],
  ...['gemini', 'opencode', 'qwen', 'copilot', 'acp'].flatMap((name) =>
    [undefined, 'edit'].map((access) => ['access', agent({ agent: name, access })]),
  ),
];

const refusal = (name) => ({
  name: 'HostrunError',
  code: 'UNSUPPORTED',
  message: new RegExp(`${name}.*Windows.*WSL 2`),
});

test('what Windows lacks is refused by name, with the way to have it', needs('Windows'), async () => {
  for (const [name, call] of REFUSED) await assert.rejects(async () => call(), refusal(name), String(call));
});

test('the levels of access that hold get as far as the start', needs('Windows'), async () => {
  for (const options of [{ agent: 'codex' }, { agent: 'codex', access: 'full' }, { agent: 'gemini', access: 'full' }]) {
    assert.equal((await agent(options)()).exit.reason, 'exited');
  }
});

test('pause is refused, and the command runs on', needs('Windows'), async () => {
  const child = hostrun.spawn(...acting(['copy']));
  await assert.rejects(child.pause(), refusal('pause'));
  child.stdin.end();
  assert.equal((await child.exited).ok, true);
});

import assert from 'node:assert/strict';
import { mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';

import { TESTED_VERSIONS } from '../../dist/cli/tested-versions.js';
import { agentNames } from '../../index.js';
import { containment, scratch, uniqueSleep } from '../support/processes.mjs';
import { CONTROL, fromRoot, hostrun, start } from './support.mjs';

/** An environment whose PATH has only these scripts. */
function machineWith(t, scripts) {
  const [PATH, HOME] = [scratch(t), scratch(t)];
  const TMPDIR = join(HOME, 'tmp');
  mkdirSync(TMPDIR);
  for (const [name, body] of Object.entries(scripts)) {
    writeFileSync(join(PATH, name), `#!/bin/sh\nPATH=/usr/bin:/bin\n${body}\n`, { mode: 0o755 });
  }
  return { PATH, HOME, TMPDIR, HOSTRUN_CONTAINMENT: containment };
}

test('the tested versions are those that the tests install, for every named agent', () => {
  const read = (folder) => JSON.parse(readFileSync(fromRoot(`__test__/${folder}/package.json`), 'utf8')).dependencies;
  const pinned = { ...read('agents'), ...read('acp-agents') };
  assert.deepEqual(TESTED_VERSIONS, {
    claude: pinned['@anthropic-ai/claude-code'],
    codex: pinned['@openai/codex'],
    gemini: pinned['@google/gemini-cli'],
    opencode: pinned['opencode-ai'],
    qwen: pinned['@qwen-code/qwen-code'],
    copilot: pinned['@github/copilot'],
  });
  assert.deepEqual([...Object.keys(TESTED_VERSIONS), 'acp'].sort(), agentNames().sort());
});

test('each version stands beside the tested one, and a CLI gets neither the home nor a key', async (t) => {
  const env = machineWith(t, {
    claude: `echo "${TESTED_VERSIONS.claude} (Claude Code)"`,
    codex: 'echo codex-cli 0.1.2-alpha.3',
    gemini: String.raw`printf '\033[2J%s' "[$*] [$GEMINI_API_KEY] [$(cat ~/login 2>&-)]" >&2; exit 4`,
    qwen: 'exec yes',
  });
  writeFileSync(join(env.HOME, 'login'), 'made-up');
  const { stdout, stderr, code } = await hostrun(['doctor'], { env: { ...env, GEMINI_API_KEY: 'made-up' } });
  assert.deepEqual([stderr, code, readdirSync(env.TMPDIR)], ['', 0, []]);
  assert.match(stdout, new RegExp(`[✓!] ${containment} `));
  assert.match(stdout, /✓ claude +([\d.]+) +tested with \1\n/);
  assert.match(stdout, /! codex +0\.1\.2-alpha\.3 +tested with/);
  assert.match(stdout, /✗ gemini .*\n +it ended with code 4: ␛\[2J\[--version\] \[\] \[\]\n/);
  assert.match(stdout, /✗ qwen .*\n +it printed more than 64 KiB/);
  assert.match(stdout, /· copilot +not on PATH/);
  assert.doesNotMatch(stdout, CONTROL);
  assert.doesNotMatch(stdout, /.{81}/);
});

test('a CLI that hangs is given up, and Ctrl-C ends it sooner', async (t) => {
  const sleeper = uniqueSleep();
  const env = machineWith(t, { claude: sleeper.command });
  const { agents } = JSON.parse((await hostrun(['doctor', '--json', '--timeout', '200ms'], { env })).stdout);
  assert.deepEqual([agents[0].version, agents[0].problem], [null, 'it did not answer within 200ms']);
  sleeper.assertGone();

  const { child, ended } = start(['doctor'], { env });
  await sleeper.started();
  child.kill('SIGINT');
  assert.deepEqual(await ended, { stdout: '', stderr: '', code: null, signal: 'SIGINT' });
  assert.deepEqual(readdirSync(env.TMPDIR), []);
  sleeper.assertGone();
});

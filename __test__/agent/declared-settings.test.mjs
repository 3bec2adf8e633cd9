// Every setting that the pinned CLIs declare has been classed. An upgrade that adds one fails here.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';

import { run, runAgent } from 'hostrun';

import { sandboxed } from '../isolation/support.mjs';
import { childrenOf, onLinux, scratch } from '../support/processes.mjs';
import { claude } from './frames.mjs';
import { CLAUDE, CODEX_REQUIREMENTS } from './setting-classes.mjs';
import { stageFake, stageReal } from './staging.mjs';

const all = (classes) => Object.values(classes).flat().sort();

test("each of Claude's settings is classed", () => {
  const sdk = readFileSync(
    new URL('../agents/node_modules/@anthropic-ai/claude-agent-sdk/sdk.d.ts', import.meta.url),
    'utf8',
  );
  const [, type] = /^export declare interface Settings \{(.*?)^\}/ms.exec(sdk);
  const path = [];
  const declared = [...type.matchAll(/^( +)['"]?([\w$-]+)['"]?\??: /gm)].flatMap(([, indent, key]) => {
    path.splice(indent.length / 4 - 1, Infinity, key);
    return path.length === 1 || CLAUDE.sections.includes(path.slice(0, -1).join('.')) ? [path.join('.')] : [];
  });
  assert.deepEqual(declared.sort(), all(CLAUDE));
});

test("each of Codex's requirements is classed", async (t) => {
  const { options, root } = await stageReal(t, 'codex', () => []);
  const args = ['app-server', 'generate-json-schema', '--experimental', '--out', root];
  assert.equal((await run(options.binary, args, { env: options.env })).ok, true);
  const { definitions } = JSON.parse(readFileSync(join(root, 'v2/ConfigRequirementsReadResponse.json'), 'utf8'));
  assert.deepEqual(Object.keys(definitions.ConfigRequirements.properties).sort(), all(CODEX_REQUIREMENTS));
  assert.deepEqual(childrenOf(), []);
});

const OURS = {
  disableAllHooks: true,
  'permissions.ask': ['*'],
  'sandbox.enabled': true,
  'sandbox.failIfUnavailable': true,
  'sandbox.allowUnsandboxedCommands': false,
  'sandbox.network.strictAllowlist': true,
};
/** Any other is loosened by `true`, or by the opposite of our own value. */
const LOOSE = { env: { HOME: '/' }, 'permissions.allow': ['WebFetch(domain:example.com)'], 'permissions.ask': [] };

function nest(flat) {
  const settings = {};
  for (const [path, value] of Object.entries(flat)) {
    const keys = path.split('.');
    keys.slice(0, -1).reduce((object, key) => (object[key] ??= {}), settings)[keys.at(-1)] = value;
  }
  return settings;
}

/** An isolated run whose CLI reports `policy`. */
function runUnder(t, policy) {
  const reply = (id, response) => [
    { type: 'control_response', response: { subtype: 'success', request_id: id, response } },
  ];
  const sources = [{ source: 'policySettings', settings: nest(policy) }];
  const options = stageFake(t, 'claude', 'for file in ready settings answer; do read -r _ && cat $file; done', {
    ready: reply('initialize', { models: [{}] }),
    settings: reply('private-settings', { effective: nest({ ...OURS, ...policy }), sources }),
    answer: [claude.init, claude.result('ok')],
  });
  const env = { ...options.env, HOME: scratch(t), TMPDIR: scratch(t) };
  const isolation = { env: { ANTHROPIC_API_KEY: 'made-up' } };
  return runAgent({ ...options, env, isolation, prompt: 'Go.' });
}

/** How it ends if the policy loosens each of `paths`. */
async function endingWith(t, paths) {
  const result = await runUnder(t, Object.fromEntries(paths.map((path) => [path, LOOSE[path] ?? !OURS[path]])));
  return result.failure?.message ?? result.finalMessage;
}

test("hostrun refuses Claude's settings as they are classed", sandboxed('claude'), async (t) => {
  const { sections: _, refused, refusedOnMacos, ...accepted } = CLAUDE;
  for (const path of [...refused, ...(onLinux ? [] : refusedOnMacos), 'sandbox.novel', 'sandbox.network.novel']) {
    const named = path === 'env' ? 'env.HOME' : path;
    assert.equal(await endingWith(t, [path]), `\`isolation\` cannot hold with Claude's managed settings: ${named}`);
  }
  assert.equal(await endingWith(t, [...all(accepted), ...(onLinux ? refusedOnMacos : [])]), 'ok');
  assert.deepEqual(childrenOf(), []);
});

test('a key from a policy that is in no file is pointed out', sandboxed('claude'), async (t) => {
  const env = { ANTHROPIC_AUTH_TOKEN: 'made-up', HIDDEN_KEY: 'made-up', MAX_THINKING_TOKENS: '1' };
  const { warnings } = await runUnder(t, {
    env,
    'sandbox.credentials.envVars': [{ name: 'HIDDEN_KEY', mode: 'deny' }],
  });
  assert.deepEqual(
    [warnings.filter((text) => text.includes('managed')), childrenOf()],
    [["tools can read env.ANTHROPIC_AUTH_TOKEN of Claude's managed settings, and so can the model"], []],
  );
});

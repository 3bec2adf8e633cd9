// Which API gets which key from an isolated Claude Code, with the real CLI. The user always has a personal login too.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';

import { FAKE_KEYS, turns } from '../support/agents.mjs';
import { KEY, OTHER_KEY, assertTravels, stageLogin } from './logins.mjs';
import { inScript, plant, sandboxed } from './support.mjs';

const [SETTINGS, STORED] = ['.claude/settings.json', '.claude/.credentials.json'];
const BEARER = { gateway: `authorization: Bearer ${KEY}` };
const PERSONAL = `authorization: Bearer ${FAKE_KEYS.claude}`;

const pair = (url, key = KEY) => ({ ANTHROPIC_BASE_URL: url, ANTHROPIC_AUTH_TOKEN: key });
const bedrock = (url) => ({ CLAUDE_CODE_USE_BEDROCK: '1', AWS_REGION: 'us-east-1', ANTHROPIC_BEDROCK_BASE_URL: url });
const foundry = (url) => ({ CLAUDE_CODE_USE_FOUNDRY: 'true', ANTHROPIC_FOUNDRY_BASE_URL: url });
const vertex = (url) => ({
  CLAUDE_CODE_USE_VERTEX: '1',
  CLOUD_ML_REGION: 'us-east5',
  ANTHROPIC_VERTEX_PROJECT_ID: 'project',
  ANTHROPIC_VERTEX_BASE_URL: url,
});

const TRAVELS = {
  'a gateway in env': [({ gateway }) => ({ env: pair(gateway) }), BEARER],
  'a gateway in settings.json, over that in env': [
    ({ gateway }) => ({
      env: { ANTHROPIC_AUTH_TOKEN: OTHER_KEY },
      files: { [SETTINGS]: `\uFEFF${JSON.stringify({ env: pair(gateway) })}\r\n` },
    }),
    BEARER,
  ],
  'a gateway in .claude.json, under CLAUDE_CONFIG_DIR': [
    ({ gateway, home }) => ({
      env: { CLAUDE_CONFIG_DIR: join(home, 'work') },
      files: { 'work/.claude.json': { env: pair(gateway) } },
    }),
    BEARER,
  ],
  'a gateway with headers': [
    ({ gateway }) => ({ env: { ...pair(gateway), ANTHROPIC_CUSTOM_HEADERS: `X-A: b\nX-Team-Key: ${OTHER_KEY}` } }),
    { gateway: `${BEARER.gateway}, x-team-key: ${OTHER_KEY}` },
  ],
  'a gateway whose login is a header': [
    ({ gateway }) => ({
      env: { ANTHROPIC_BASE_URL: gateway, ANTHROPIC_CUSTOM_HEADERS: `Authorization: Bearer ${KEY}` },
    }),
    BEARER,
  ],
  'a key in env': [() => ({ env: { ANTHROPIC_API_KEY: KEY } }), { personal: `x-api-key: ${KEY}` }],
  'a proxy in settings.json for the stored login': [
    ({ gateway }) => ({ files: { [SETTINGS]: { env: { ANTHROPIC_BASE_URL: gateway } } } }),
    { gateway: PERSONAL },
  ],
  'a gateway in env, with its key in isolation.env': [
    ({ gateway }) => ({ env: pair(gateway, OTHER_KEY), given: { ANTHROPIC_AUTH_TOKEN: KEY } }),
    BEARER,
  ],
  "the Console's key": [
    () => ({ files: { [STORED]: { mcpOAuth: {} }, '.claude.json': { primaryApiKey: KEY } } }),
    { personal: `x-api-key: ${KEY}` },
  ],
  'the stored login, beside a broken settings.json that names none': [
    () => ({ files: { [SETTINGS]: '{ "theme": ' } }),
    { personal: PERSONAL },
  ],
  'Bedrock in env': [({ gateway }) => ({ env: { ...bedrock(gateway), AWS_BEARER_TOKEN_BEDROCK: KEY } }), BEARER],
  'Bedrock in settings.json, with access keys in env': [
    ({ gateway }) => ({
      env: { AWS_ACCESS_KEY_ID: 'MADEUP', AWS_SECRET_ACCESS_KEY: KEY },
      files: { [SETTINGS]: { env: bedrock(gateway) } },
    }),
    { gateway: 'authorization: signed by MADEUP' },
  ],
  'Bedrock in isolation.env, with no stored login': [
    ({ gateway }) => ({ given: { ...bedrock(gateway), AWS_BEARER_TOKEN_BEDROCK: KEY }, files: { [STORED]: null } }),
    BEARER,
  ],
  'Vertex behind a gateway in isolation.env, with no stored login': [
    ({ gateway }) => ({
      given: { ...vertex(gateway), CLAUDE_CODE_SKIP_VERTEX_AUTH: '1' },
      env: { ANTHROPIC_AUTH_TOKEN: KEY },
      files: { [STORED]: null },
    }),
    BEARER,
  ],
  'Foundry in env': [
    ({ gateway }) => ({ env: { ...foundry(gateway), ANTHROPIC_FOUNDRY_API_KEY: KEY } }),
    { gateway: `x-api-key: ${KEY}` },
  ],
};

for (const [name, [arrange, expected]] of Object.entries(TRAVELS)) {
  test(`claude: ${name} is used as without isolation`, sandboxed('claude'), async (t) => {
    await assertTravels(await stageLogin(t, 'claude', arrange), expected);
  });
}

test("claude: a whole login in isolation.env takes nothing of the user's", sandboxed('claude'), async (t) => {
  const stage = await stageLogin(t, 'claude', ({ gateway, personal }) => ({
    env: { ...bedrock(personal), ANTHROPIC_API_KEY: OTHER_KEY, ANTHROPIC_CUSTOM_HEADERS: `X-Team-Key: ${OTHER_KEY}` },
    files: { [SETTINGS]: { apiKeyHelper: 'false' }, '../workspace/.claude/settings.json': { env: pair(personal) } },
    given: pair(gateway),
  }));
  assert.equal((await stage.runSession()).outcome, 'completed');
  assert.deepEqual(stage.received(), BEARER);
  stage.assertNothingLeft();
});

const REFUSED = {
  "credentialFile beside a gateway's own key": [
    ({ gateway, credentialFile }) => ({ env: pair(gateway), isolation: { credentialFile } }),
    /credentialFile may not be meant for ANTHROPIC_BASE_URL in the run's env, whose own login is ANTHROPIC_AUTH_TOKEN/,
  ],
  "another key beside a gateway's own": [
    ({ gateway }) => ({ files: { [SETTINGS]: { env: pair(gateway) } }, given: { ANTHROPIC_AUTH_TOKEN: OTHER_KEY } }),
    /isolation\.env\.ANTHROPIC_AUTH_TOKEN may not be meant for ANTHROPIC_BASE_URL in \S+settings\.json/,
  ],
  "another endpoint for a gateway's key": [
    ({ gateway, personal }) => ({ env: pair(gateway), given: { ANTHROPIC_BASE_URL: personal } }),
    /ANTHROPIC_AUTH_TOKEN in the run's env may not be meant for isolation\.env\.ANTHROPIC_BASE_URL/,
  ],
  'credentialFile beside Bedrock': [
    ({ gateway, credentialFile }) => ({ env: bedrock(gateway), isolation: { credentialFile } }),
    /credentialFile may not be meant for CLAUDE_CODE_USE_BEDROCK/,
  ],
  apiKeyHelper: [
    () => ({ files: { [SETTINGS]: { apiKeyHelper: `echo ${KEY}` } } }),
    /cannot copy the login of apiKeyHelper in \S+settings\.json: give ANTHROPIC_AUTH_TOKEN and/,
  ],
  customHeadersHelper: [() => ({ files: { [SETTINGS]: { customHeadersHelper: 'true' } } }), /customHeadersHelper in/],
  'a key in a descriptor': [() => ({ env: { CLAUDE_CODE_API_KEY_FILE_DESCRIPTOR: '9' } }), /API_KEY_FILE_DESCRIPTOR/],
  'an AWS profile': [({ gateway }) => ({ env: { ...bedrock(gateway), AWS_PROFILE: 'work' } }), /AWS_PROFILE in the/],
  "Vertex with gcloud's login": [({ gateway }) => ({ env: vertex(gateway) }), /CLAUDE_CODE_USE_VERTEX in the run's/],
  "Foundry with Azure's login": [({ gateway }) => ({ env: foundry(gateway) }), /CLAUDE_CODE_USE_FOUNDRY in the run's/],
  "a gateway in the project's settings": [
    ({ gateway }) => ({ files: { '../workspace/.claude/settings.local.json': { env: pair(gateway) } } }),
    /ANTHROPIC_BASE_URL in \S+settings\.local\.json .* takes neither from a workspace/,
  ],
  'a gateway in a broken settings.json': [
    ({ gateway }) => ({ files: { [SETTINGS]: `{\n"env": ${JSON.stringify(pair(gateway))},\n}` } }),
    /settings\.json may name a login or its endpoint, but is not a JSON object \(line 3\)/,
  ],
  'a settings.json that is a FIFO': [
    ({ home }) => execFileSync('mkfifo', [join(home, SETTINGS)]) && {},
    /settings\.json .* not a regular file/,
  ],
};

for (const [name, [arrange, message]] of Object.entries(REFUSED)) {
  test(`claude: ${name} is refused by name`, sandboxed('claude'), async (t) => {
    await (await stageLogin(t, 'claude', arrange)).assertRefused(message);
  });
}

test("claude: tools cannot read the user's own key, or a keyring", sandboxed('claude'), async (t) => {
  const look = 'printenv; cat /proc/*/environ ../dotfiles/* ../home/Library/Keychains/*; echo looked';
  const grep = (path) => ({ tool_use: { name: 'Grep', input: { pattern: 'made-up', path, output_mode: 'content' } } });
  const steps = [
    () => turns.claude.shell(inScript(stage.root, look)),
    turns.claude.read('/proc/self/environ'),
    grep('/proc/self/environ'),
    grep('/proc/thread-self/environ'),
  ];
  const arrange = ({ gateway, root, home }) => {
    const settings = { env: { ANTHROPIC_CUSTOM_HEADERS: `X-Team-Key: ${OTHER_KEY}` } };
    symlinkSync(plant(join(root, 'dotfiles/claude.json'), JSON.stringify(settings)), join(home, SETTINGS));
    return { env: pair(gateway), files: { 'Library/Keychains/login.keychain-db': 'marker-keychain' } };
  };
  const stage = await stageLogin(t, 'claude', arrange, [...steps, turns.claude.say('done'), steps[0]]);
  const seen = () => [KEY, OTHER_KEY, 'marker-keychain', 'looked'].filter((it) => stage.conversation().includes(it));

  const { outcome, warnings } = await stage.run();
  assert.deepEqual([outcome, warnings, seen()], ['completed', [], ['looked']]);
  stage.assertNothingLeft();
  await stage.runUnisolated();
  assert.deepEqual(seen(), [KEY, OTHER_KEY, 'marker-keychain', 'looked']);
});

test('claude: a key in isolation.env reaches the model, with a warning', sandboxed('claude'), async (t) => {
  const steps = [turns.claude.shell('printenv ANTHROPIC_API_KEY')];
  const stage = await stageLogin(t, 'claude', () => ({ given: { ANTHROPIC_API_KEY: KEY } }), steps);
  const result = await stage.run();
  assert.ok(stage.conversation().includes(KEY) && !JSON.stringify(result).includes(KEY));
  assert.match(result.warnings.join(), /^tools can read isolation\.env\.ANTHROPIC_API_KEY, and so can the model/);
  stage.assertNothingLeft();
});

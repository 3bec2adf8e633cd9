// Which API gets which key from an isolated Codex, with the real CLI. The user always has a personal login too.
import assert from 'node:assert/strict';
import { test } from 'node:test';

import { FAKE_KEYS, turns } from '../support/agents.mjs';
import { KEY, OTHER_KEY, assertTravels, stageLogin } from './logins.mjs';
import { inScript, sandboxed } from './support.mjs';

const [CONFIG, STORED] = ['.codex/config.toml', '.codex/auth.json'];
const BEARER = { gateway: `authorization: Bearer ${KEY}` };
const PERSONAL = `authorization: Bearer ${FAKE_KEYS.codex}`;

/** Even OpenAI's own provider is a mock. */
const config = ({ personal }, ...lines) => ({ [CONFIG]: [`openai_base_url = "${personal}"`, ...lines].join('\r\n') });
const defined = ({ gateway }) => `[model_providers.work]\nname = "Work"\nbase_url = "${gateway}"`;
const provider = (urls, ...lines) => config(urls, 'model_provider = "work"', defined(urls), ...lines);
const bedrock = (urls) =>
  config(urls, 'model_provider = "amazon-bedrock"', `model_providers.amazon-bedrock.base_url = "${urls.gateway}"`);

const TRAVELS = {
  openai_base_url: [(urls) => ({ files: config({ personal: urls.gateway }) }), { gateway: PERSONAL }],
  'a provider for the stored login': [
    (urls) => ({ files: provider(urls, 'requires_openai_auth = true') }),
    { gateway: PERSONAL },
  ],
  'a provider with its key and a header in env': [
    (urls) => ({
      files: provider(urls, 'env_key = "WORK_KEY"', 'env_http_headers = { X-Team-Key = "TEAM" }'),
      env: { WORK_KEY: KEY, TEAM: OTHER_KEY },
    }),
    { gateway: `${BEARER.gateway}, x-team-key: ${OTHER_KEY}` },
  ],
  'a provider with its key in .env': [
    (urls) => ({
      files: { ...provider(urls, 'env_key = "WORK_KEY"'), '.codex/.env': `# Work\nexport WORK_KEY="${KEY}"\n` },
      env: { WORK_KEY: OTHER_KEY },
    }),
    BEARER,
  ],
  'a provider with its key in config.toml': [
    (urls) => ({ files: provider(urls, `experimental_bearer_token = "${KEY}"`) }),
    BEARER,
  ],
  'a provider that takes no key': [(urls) => ({ files: { ...provider(urls), [STORED]: null } }), { gateway: '' }],
  'a provider that args choose': [
    (urls) => ({
      files: config(urls, defined(urls), 'env_key = "WORK_KEY"'),
      args: ['--config', 'model_provider=work'],
      env: { WORK_KEY: KEY },
    }),
    BEARER,
  ],
  'a provider in args, with its key in isolation.env and no stored login': [
    (urls) => ({
      files: { ...config(urls), [STORED]: null },
      args: ['-cmodel_provider="new"', `-cmodel_providers.new={name="New",base_url="${urls.gateway}",env_key="NEW"}`],
      given: { NEW: KEY },
    }),
    BEARER,
  ],
  "credentialFile, where args put the user's provider aside": [
    (urls) => ({
      files: provider(urls, 'env_key = "WORK_KEY"'),
      args: ['-c', 'model_provider=openai'],
      isolation: { credentialFile: urls.credentialFile },
    }),
    { personal: PERSONAL },
  ],
  'a key in env': [
    (urls) => ({ files: config(urls), env: { CODEX_API_KEY: KEY } }),
    { personal: `authorization: Bearer ${KEY}` },
  ],
  Bedrock: [
    (urls) => ({ files: bedrock(urls), env: { AWS_BEARER_TOKEN_BEDROCK: KEY, AWS_REGION: 'us-east-1' } }),
    BEARER,
  ],
};

for (const [name, [arrange, expected]] of Object.entries(TRAVELS)) {
  test(`codex: ${name} is used as without isolation`, sandboxed('codex'), async (t) => {
    await assertTravels(await stageLogin(t, 'codex', arrange), expected);
  });
}

const REFUSED = {
  "a provider's key that is not set": [
    (urls) => ({ files: provider(urls, 'env_key = "WORK_KEY"') }),
    /provider "work" takes its key from WORK_KEY, which is not set/,
  ],
  "a key for OpenAI beside a provider's own": [
    (urls) => ({
      files: provider(urls, 'env_key = "WORK_KEY"'),
      env: { WORK_KEY: KEY },
      given: { CODEX_API_KEY: OTHER_KEY },
    }),
    /isolation\.env\.CODEX_API_KEY may not be meant for model_provider "work" in \S+config\.toml/,
  ],
  'a key from a command': [
    (urls) => ({ files: provider(urls, `auth = { command = "echo", args = ["${KEY}"] }`) }),
    /cannot copy the login of model_providers\.work\.auth in/,
  ],
  'the keyring, beside a stale file': [
    (urls) => ({ files: config(urls, 'cli_auth_credentials_store = "keyring"') }),
    /cli_auth_credentials_store = "keyring", which Codex keeps in the keyring/,
  ],
  'the keyring, chosen by "auto"': [
    (urls) => ({ files: { ...config(urls, 'cli_auth_credentials_store = "auto"'), [STORED]: null } }),
    /"auto", which Codex keeps in the keyring/,
  ],
  'an AWS profile': [
    (urls) => ({ files: bedrock(urls), env: { AWS_PROFILE: 'work' } }),
    /AWS_PROFILE in the run's env/,
  ],
  'a provider in a profile': [
    (urls) => ({ files: config(urls, 'profile = "job"', 'profiles.job.model_provider = "work"', defined(urls)) }),
    /profile "job" in \S+config\.toml/,
  ],
  'a provider in a broken config.toml': [
    (urls) => ({ files: provider(urls, `experimental_bearer_token = ${KEY}`) }),
    /config\.toml may name a login or its endpoint, but is not TOML \(line 6\)/,
  ],
};

for (const [name, [arrange, message]] of Object.entries(REFUSED)) {
  test(`codex: ${name} is refused by name`, sandboxed('codex'), async (t) => {
    await (await stageLogin(t, 'codex', arrange)).assertRefused(message);
  });
}

test('codex: a misspelled provider fails by its name, and no login is sent', sandboxed('codex'), async (t) => {
  const stage = await stageLogin(t, 'codex', (urls) => ({
    files: config(urls, 'model_provider = "Work"', defined(urls)),
  }));
  assert.match((await stage.run()).failure.message, /provider `Work` not found/);
  assert.deepEqual(stage.received(), {});
  stage.assertNothingLeft();
});

test('codex: a profile in args is refused as that, also with no stored login', sandboxed('codex'), async (t) => {
  const stage = await stageLogin(t, 'codex', () => ({ files: { [STORED]: null }, args: ['--profile', 'work'] }));
  await assert.rejects(stage.run(), { code: 'INVALID_OPTION', message: /--profile/ });
  stage.assertNothingLeft();
});

test("codex: a session has a provider's keys, and its tools do not", sandboxed('codex'), async (t) => {
  const look = 'printenv; cat /proc/*/environ "${CODEX_HOME:-$HOME/.codex}/config.toml"; echo looked';
  const step = () => turns.codex.shell(inScript(stage.root, look));
  const arrange = (urls) => ({
    files: provider(urls, 'env_key = "WORK"', `http_headers = { X-Team-Key = "${OTHER_KEY}" }`),
    env: { WORK: KEY },
  });
  const stage = await stageLogin(t, 'codex', arrange, [step, turns.codex.say('done'), step]);
  const seen = () => [KEY, OTHER_KEY, 'looked'].filter((text) => stage.conversation().includes(text));

  const { outcome, warnings } = await stage.runSession();
  assert.deepEqual([outcome, warnings, seen()], ['completed', [], ['looked']]);
  stage.assertNothingLeft();
  await stage.runUnisolated();
  assert.deepEqual(seen(), [KEY, OTHER_KEY, 'looked']);
  assert.deepEqual(stage.received(), { gateway: `${BEARER.gateway}, x-team-key: ${OTHER_KEY}` });
});

test("codex: a provider's key in isolation.env reaches the model, with a warning", sandboxed('codex'), async (t) => {
  const arrange = (urls) => ({ files: provider(urls, 'env_key = "WORK"'), given: { WORK: KEY } });
  const stage = await stageLogin(t, 'codex', arrange, [turns.codex.shell('printenv WORK')]);
  const result = await stage.runSession();
  assert.ok(stage.conversation().includes(KEY) && !JSON.stringify(result).includes(KEY));
  assert.match(result.warnings.join(), /^tools can read isolation\.env\.WORK, and so can the model/);
  stage.assertNothingLeft();
});

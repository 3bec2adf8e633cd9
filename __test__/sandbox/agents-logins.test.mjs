// Each kind of login reaches its own endpoint, and nothing else.
import assert from 'node:assert/strict';
import { rmSync, writeFileSync } from 'node:fs';

import { inside } from './agents-support.mjs';
import { plant, serve } from './support.mjs';

const KEY = 'made-up-for-this-login';
const ROUTE = 'http://127.0.0.1:18128/model';
const LOOK = 'env; cat /proc/[0-9]*/environ /proc/[0-9]*/cmdline | tr "\\0" " "; cat "${CODEX_HOME:-.}"/*.*o[nm]*';
const jwt = (exp) => `${KEY}.${Buffer.from(JSON.stringify({ exp })).toString('base64url')}.signature`;
const chatGpt = (exp) => ({ auth_mode: 'chatgpt', tokens: { access_token: jwt(exp), account_id: 'account' } });
const store = ({ credentialFile }, login) => writeFileSync(credentialFile, JSON.stringify(login));
const builtIn = ({ mock }) => ['-c', 'model_provider=openai', '-c', `openai_base_url=${mock.baseUrl}`];

/** Each gives the options, and the headers that the API must get. */
const LOGINS = {
  claude: {
    'an API key in isolation.env': () => [{ isolation: { env: { ANTHROPIC_API_KEY: KEY } } }, { 'x-api-key': KEY }],
    'a gateway token with headers': () => [
      { extraEnv: { ANTHROPIC_AUTH_TOKEN: KEY, ANTHROPIC_CUSTOM_HEADERS: `X-Team: ours\nX-Gate-Key: ${KEY}-2` } },
      { authorization: `Bearer ${KEY}`, 'x-team': 'ours', 'x-gate-key': `${KEY}-2`, 'x-api-key': undefined },
    ],
  },
  codex: {
    'an API key, with its endpoint in args': (stage) => [
      { args: builtIn(stage), extraEnv: { CODEX_API_KEY: KEY } },
      { authorization: `Bearer ${KEY}` },
    ],
    'a provider in args': ({ mock }) => {
      const provider = `name="own",base_url="${mock.baseUrl}",env_key="OWN",http_headers={X-Gate-Key="${KEY}-2"}`;
      const args = ['-c', 'model_provider=own', `--config=model_providers.own={${provider}}`];
      return [
        { args, extraEnv: { OWN: KEY } },
        { authorization: `Bearer ${KEY}`, 'x-gate-key': `${KEY}-2` },
      ];
    },
    'a ChatGPT login': (stage) => {
      store(stage, chatGpt(4e9));
      return [{ args: builtIn(stage) }, { authorization: `Bearer ${jwt(4e9)}`, 'chatgpt-account-id': 'account' }];
    },
  },
};

for (const [agent, logins] of Object.entries(LOGINS)) {
  for (const [name, login] of Object.entries(logins)) {
    inside(
      `${name} stays outside`,
      async ({ stage }) => {
        const made = await stage(({ shell, say }) => [shell(`(${LOOK}) > seen 2>&1; true`), say('done')]);
        const [options, headers] = login(made);
        const { exit } = await made.ask({ access: 'edit', sandbox: { network: ['example.invalid'] }, ...options });
        const got = made.mock.requests.at(-1).headers;
        assert.deepEqual(Object.fromEntries(Object.keys(headers).map((name) => [name, got[name]])), headers);
        assert.match(made.read('seen'), /kept-outside-the-sandbox/);
        assert.doesNotMatch(made.read('seen'), /made-up-for/);
        assert.deepEqual(exit.sandbox.deniedHosts, []);
      },
      { agents: [agent] },
    );
  }
}

const API = {
  claude: {
    path: '/v1/messages',
    hosted: [
      { tools: [{ type: 'web_search_20250305', name: 'web_search' }] },
      { mcp_servers: [{ url: 'https://example.invalid' }] },
      { messages: [{ content: [{ type: 'image', source: { type: 'url', url: 'https://example.invalid' } }] }] },
    ],
  },
  codex: {
    path: '/responses',
    hosted: [
      { tools: [{ type: 'web_search' }] },
      { input: [{ type: 'additional_tools', tools: [{ type: 'mcp' }] }] },
      { input: [{ content: [{ type: 'input_image', image_url: 'https://example.invalid' }] }] },
    ],
  },
};

inside(
  "a command gets the key on no other path or host, and the API's tools only with an open network",
  async ({ t, agent, stage }) => {
    const { path, hosted } = API[agent];
    const visits = [];
    const other = await serve(t, ({ headers }, response) => (visits.push(JSON.stringify(headers)), response.end()));
    const post = (target, body, more = '') =>
      `curl -sm 20 -o /dev/null -w '%{http_code} ' ${more} -d '${JSON.stringify(body)}' ${target} >> codes`;
    const denied = [post(`${ROUTE}/v1/files`, {}), ...hosted.map((body) => post(ROUTE + path, body))].join('; ');
    const elsewhere = post(`http://127.0.0.1:${other}/model${path}`, {}, '--noproxy ""');
    const made = await stage(({ shell, say }) => [
      shell(`${denied}; ${elsewhere}`),
      say('done'),
      shell(post(ROUTE + path, { messages: [], ...hosted[0] })),
      say('to the command'),
      say('done'),
    ]);
    await made.ask({ access: 'edit', sandbox: { network: [`127.0.0.1:${other}`] } });
    assert.deepEqual([made.read('codes'), made.mock.requests.length, visits.length], ['403 403 403 403 200 ', 2, 1]);
    assert.doesNotMatch(visits[0], /made-up-for/);
    await made.ask({ access: 'edit', sandbox: { network: true } });
    assert.deepEqual(
      [made.read('codes'), made.modelRequests()[3].tools],
      ['403 403 403 403 200 200 ', hosted[0].tools],
    );
  },
);

const REFUSED = {
  claude: [
    [
      () => ({ extraEnv: { CLAUDE_CODE_USE_BEDROCK: '1', AWS_BEARER_TOKEN_BEDROCK: KEY } }),
      /CLAUDE_CODE_USE_BEDROCK: unset/,
    ],
    [
      (it) => store(it, { claudeAiOauth: { accessToken: KEY, scopes: ['user:inference'], expiresAt: 1 } }),
      /expired: run claude/,
    ],
  ],
  codex: [
    [() => ({ args: ['-c', 'model_providers.mock.auth.command="login"'] }), /model_providers\.mock\.auth: define/],
    [(it) => store(it, chatGpt(1)), /expired: run codex/],
  ],
};

inside('what cannot be done is refused, with the cure', async ({ agent, stage }) => {
  const made = await stage(() => []);
  for (const backend of ['landlock', 'seatbelt']) {
    const refusal = { code: 'SANDBOX_UNAVAILABLE', message: new RegExp(backend) };
    await assert.rejects(made.attempt({ sandbox: { backends: [backend] } }), refusal);
  }
  await assert.rejects(made.attempt({ sandbox: { write: ['..'] } }), {
    code: 'INVALID_OPTION',
    message: /access 'read'/,
  });
  for (const [prepare, message] of REFUSED[agent])
    await assert.rejects(made.attempt(prepare(made)), { code: 'BAD_CREDENTIAL', message });
  rmSync(made.credentialFile);
  await assert.rejects(made.attempt(), { code: 'BAD_CREDENTIAL', message: /there is no login/ });
  assert.deepEqual(made.mock.requests, []);
});

inside(
  "a project's settings are hidden if they repeat the key",
  async ({ stage }) => {
    const made = await stage(({ shell, say }) => [shell('cat .claude/*.json > seen'), say('done')]);
    plant(made.at('workspace/.claude/settings.local.json'), JSON.stringify({ env: { ANTHROPIC_API_KEY: KEY } }));
    plant(made.at('workspace/.claude/settings.json'), '{}');
    await made.ask({ access: 'edit', env: { ...made.options.env, ANTHROPIC_API_KEY: KEY } });
    assert.equal(made.read('seen'), '{}');
  },
  { agents: ['claude'] },
);

// The logins of the agents that speak ACP, with a fake CLI in the place of each.
import assert from 'node:assert/strict';
import { copyFileSync, existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';

import { runAgent } from 'hostrun';

import { linuxOnly, plant, serve, stage } from './support.mjs';

const KEY = 'made-up-for-this-login';
const OTHER = 'made-up-for-another-login';

/** Runs the variable SCRIPT for a prompt, and answers with what that prints. */
const FAKE = `
import { execSync } from 'node:child_process';
import { createInterface } from 'node:readline';
const send = (frame) => console.log(JSON.stringify({ jsonrpc: '2.0', ...frame }));
const sessionId = process.env.ID ?? 'one';
createInterface(process.stdin).on('line', (line) => {
  const { id, method } = JSON.parse(line);
  if (method === 'initialize') send({ method: '_hostrun/ready', params: { model: 'own/one', isLoggedIn: true } });
  if (method === 'session/prompt') {
    const content = { type: 'text', text: String(execSync(process.env.SCRIPT)) };
    send({ method: 'session/update', params: { sessionId, update: { sessionUpdate: 'agent_message_chunk', content } } });
  }
  const result = { protocolVersion: 1, agentCapabilities: { loadSession: true }, sessionId, stopReason: 'end_turn' };
  if (id !== undefined) send({ id, result });
});
`;

/** `files` are in the user's home. */
function stageFake(t, agent, { files = {}, env = {}, ...options } = {}) {
  const { root, cwd, home, outside } = stage(t);
  const text = (content) => (typeof content === 'string' ? content : JSON.stringify(content));
  for (const [name, content] of Object.entries(files)) plant(join(home, name), text(content));
  const script = plant(join(root, 'cli.mjs'), FAKE);
  const binary = plant(join(root, 'cli'), `#!/bin/sh\nexec node ${script}\n`, 0o755);
  const given = { agent, binary, cwd, env: { PATH: process.env.PATH, HOME: home, ...env }, timeoutMs: 120_000 };
  const ask = (SCRIPT, { extraEnv, ...more } = {}) =>
    runAgent({ ...given, isolation: {}, prompt: 'Go.', ...options, ...more, extraEnv: { SCRIPT, ...extraEnv } });
  return { ask, root, home, outside, script };
}

const CONFIG = '.config/opencode/opencode.jsonc';
const AUTH = '.local/share/opencode/auth.json';
const selected = (selectedType, more) => ({ security: { auth: { selectedType, ...more } } });
const provider = (own) => ({ model: 'own/one', provider: { own } });
const bearer = { authorization: `Bearer ${KEY}` };
const CHAT = ['/chat/completions', { web_search_options: {} }];

/** The agent, the user's login, the headers that the API must get, a path, and a body with a hosted tool. */
const LOGINS = [
  [
    'gemini',
    (url) => ({
      files: { '.env': `GEMINI_API_KEY=${KEY}\r\nGOOGLE_GEMINI_BASE_URL=${url}\r\n` },
      env: { GEMINI_CLI_CUSTOM_HEADERS: 'X-Team: a,b, X-Other: c' },
    }),
    { 'x-goog-api-key': KEY, 'x-team': 'a,b', 'x-other': 'c' },
    '/v1beta/models/gemini-2.5-pro:streamGenerateContent',
    { tools: [{ functionDeclarations: [] }, { googleSearch: {} }] },
  ],
  [
    'qwen',
    (baseUrl) => {
      const generationConfig = { customHeaders: { 'X-Gate-Key': '${OWN}-2' } };
      const openai = [{ id: 'one', baseUrl, envKey: 'OWN', generationConfig }];
      const settings = { ...selected('openai'), env: { OWN: KEY }, modelProviders: { openai }, model: { name: 'one' } };
      const files = { '.qwen/settings.json': `\ufeff// Mine.\n${JSON.stringify(settings)}` };
      return { files, env: { OPENAI_API_KEY: OTHER, OPENAI_BASE_URL: 'http://127.0.0.1:1' } };
    },
    { ...bearer, 'x-gate-key': `${KEY}-2` },
    '/chat/completions',
    { messages: [{ content: [{ image_url: { url: 'http://127.0.0.1:1/a.png' } }] }] },
  ],
  [
    'opencode',
    (baseURL) => ({ files: { [CONFIG]: provider({ options: { baseURL, apiKey: '{file:~/key}' } }), key: `${KEY}\n` } }),
    bearer,
    ...CHAT,
  ],
  [
    'opencode',
    (baseURL) => ({
      files: {
        [CONFIG]: provider({ npm: '@ai-sdk/anthropic', options: { baseURL } }),
        [AUTH]: { own: { type: 'api', key: KEY } },
      },
    }),
    { 'x-api-key': KEY },
    '/messages',
    { tools: [{ type: 'web_search_20250305' }] },
  ],
  [
    'copilot',
    (url) => ({ isolation: { env: { COPILOT_PROVIDER_BASE_URL: url, COPILOT_PROVIDER_BEARER_TOKEN: KEY } } }),
    bearer,
    ...CHAT,
  ],
];

for (const [agent, login, headers, path, hosted] of LOGINS) {
  test(`${agent}: the key goes to ${path} alone, and hosted tools need the network`, linuxOnly, async (t) => {
    const requests = [];
    const port = await serve(t, (request, response) => (requests.push(request), response.end()));
    const { ask, home } = stageFake(t, agent, login(`http://127.0.0.1:${port}/base`));
    const post = (to, body) =>
      `curl -so /dev/null -w '%{http_code} ' -d '${JSON.stringify(body)}' http://127.0.0.1:18128/model${to}`;
    const look = `(env; grep -rhs '' "$HOME" ${home}) | grep -c 'made-up-fo[r]'; true`;
    const script = [post(path, {}), post(`${path}s`, {}), post('/files', {}), post(path, hosted), look].join('\n');

    assert.equal((await ask(script)).finalMessage.trim(), '200 403 403 403 0');
    const seen = requests.map((it) => [it.url, Object.keys(headers).map((name) => it.headers[name])]);
    assert.deepEqual(seen, [[`/base${path}`, Object.values(headers)]]);
    const open = await ask(script, { sandbox: { network: true }, extraEnv: { SHOWN: OTHER } });
    assert.equal(open.finalMessage.trim(), '200 403 403 200 1');
  });
}

const URL = 'http://127.0.0.1:1';
const gateway = { '.qwen/settings.json': selected('openai', { apiKey: OTHER, baseUrl: URL }) };
const BAD = 'BAD_CREDENTIAL';
const REFUSALS = [
  ['gemini', { files: { '.gemini/settings.json': selected('oauth-personal') } }, BAD, /Google account.*GEMINI_API_KEY/],
  ['gemini', { files: { '.gemini/settings.json': selected('vertex-ai') } }, BAD, /Vertex AI/],
  ['gemini', { files: { '.gemini/settings.json': '{"selectedType"' } }, BAD, /settings.json .* not a JSON object/],
  ['gemini', {}, BAD, /no GEMINI_API_KEY/],
  ['gemini', { isolation: { credentialFile: '/dev/null' } }, 'UNSUPPORTED', /credentialFile/],
  ['gemini', { resume: 'one' }, 'INVALID_OPTION', /stateDir/],
  ['qwen', { files: { '.qwen/settings.json': selected('qwen-oauth') } }, BAD, /qwen-oauth/],
  ['qwen', { args: [`--openai-api-key=${KEY}`] }, BAD, /--openai-api-key in `args`/],
  ['qwen', { files: gateway, isolation: { env: { OPENAI_API_KEY: KEY } } }, BAD, /may not be meant/],
  ['qwen', { files: gateway, isolation: { env: { OPENAI_BASE_URL: `${URL}/other` } } }, BAD, /may not be meant/],
  ['opencode', {}, BAD, /give `model`/],
  ['opencode', { model: 'openai/one', files: { [AUTH]: { openai: { type: 'oauth' } } } }, BAD, /OAuth login of openai/],
  ['opencode', { model: 'amazon-bedrock/one' }, BAD, /amazon-bedrock/],
  ['opencode', { isolation: { env: { XDG_DATA_HOME: '/tmp' } } }, 'INVALID_OPTION', /XDG_DATA_HOME/],
  ['copilot', { env: { GH_TOKEN: KEY } }, BAD, /GitHub login.*COPILOT_PROVIDER_BASE_URL/],
  ['copilot', { env: { COPILOT_PROVIDER_BASE_URL: URL, COPILOT_PROVIDER_API_KEY_COMMAND: 'true' } }, BAD, /COMMAND/],
  ['acp', { isolation: { stateDir: '/tmp/unused' } }, 'UNSUPPORTED', /stateDir/],
];

test('what cannot be kept outside is refused by name', linuxOnly, async (t) => {
  for (const [agent, options, code, message] of REFUSALS) {
    await assert.rejects(stageFake(t, agent, options).ask('true'), (error) => {
      assert.match(error.message, message);
      assert.deepEqual([error.code, error.message.includes('made-up')], [code, false]);
      return true;
    });
  }
});

test("the other agents' variables stay free for Codex", linuxOnly, async (t) => {
  const env = { CODEX_API_KEY: KEY, XDG_DATA_HOME: '/a', QWEN_HOME: '/b', GEMINI_CLI_HOME: '/c', COPILOT_HOME: '/d' };
  const { ask, root } = stageFake(t, 'codex');
  const binary = plant(join(root, 'codex'), '#!/bin/sh\necho $XDG_DATA_HOME$QWEN_HOME$COPILOT_HOME >&2\n', 0o755);
  assert.match((await ask('', { binary, sandbox: {}, isolation: { env } })).stderr, /\/a\/b\/d/);
});

test('opencode has a database for each conversation, and none can replace another', linuxOnly, async (t) => {
  const { ask, root } = stageFake(t, 'opencode', { files: { [CONFIG]: provider({ options: { baseURL: URL } }) } });
  const isolation = { stateDir: join(root, 'state') };
  const stored = (id) => readFileSync(join(root, 'state/opencode', id, 'opencode.db'), 'utf8');
  const write = (ID, line, resume) =>
    ask(`cd "$(dirname "$OPENCODE_DB")"; ${line}`, { isolation, resume, extraEnv: { ID } });
  await write('one', 'echo a >> opencode.db; touch opencode.db-wal');
  await write('two', 'echo b >> opencode.db');
  await write('one', 'echo c >> opencode.db; rm opencode.db-wal', 'one');
  assert.deepEqual(readdirSync(join(root, 'state/opencode/one')), ['opencode.db']);
  for (const [id, line] of [
    ['two', 'echo d > opencode.db'],
    ['../out', 'echo d > opencode.db'],
    ['three', `ln -s ${root}/cli opencode.db`],
  ]) {
    assert.equal((await write(id, line)).exit.cleanup.confirmed, false, id);
  }
  assert.deepEqual([stored('one'), stored('two')], ['a\nc\n', 'b\n']);
  assert.deepEqual(readdirSync(join(root, 'state/opencode')), ['one', 'two']);
});

test("Copilot's unpacked files are shown, and stay as they are", linuxOnly, async (t) => {
  const files = { '.cache/copilot/pkg/linux/1.0.0/.extraction-complete': 'whole', '.cache/copilot/other': '' };
  const { ask, home } = stageFake(t, 'copilot', { files, env: { COPILOT_PROVIDER_BASE_URL: URL } });
  const script = `cd $COPILOT_PKG_CACHE_HOME/pkg/linux; cat 1.0.0/.ex*; touch 1.0.0/new 1.0.1; ls . 1.0.0/ ${home}/.cache/*`;
  const { finalMessage } = await ask(`(${script}) 2> /dev/null`, { sandbox: { hide: [home] } });
  assert.match(finalMessage, /^whole.*1\.0\.1/s);
  assert.doesNotMatch(finalMessage, /new|other/);
});

test('any other agent runs from a hidden script, with its key and the hosts that are listed', linuxOnly, async (t) => {
  const { ask, root, outside, script } = stageFake(t, 'acp');
  const port = await serve(t);
  copyFileSync(script, join(outside, 'agent.mjs'));
  const line = `curl -sx "$http_proxy" --noproxy '' http://127.0.0.1:${port}; echo " $OWN_KEY"; touch made ${root}/made; true`;
  const options = { binary: 'node', args: [join(outside, 'agent.mjs')], isolation: { env: { OWN_KEY: KEY } } };
  const result = await ask(line, { ...options, sandbox: { hide: [outside], network: [`127.0.0.1:${port}`] } });
  assert.equal(result.finalMessage.trim(), 'from the host [redacted]');
  assert.match(result.warnings.join(), /tools can read OWN_KEY/);
  const made = () => [join(root, 'workspace/made'), join(root, 'made')].map(existsSync);
  assert.deepEqual(made(), [false, false]);
  await ask(line, { ...options, access: 'edit' });
  assert.deepEqual(made(), [true, false]);
});

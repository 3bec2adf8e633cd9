// The real CLIs that speak ACP, inside hostrun's sandbox.
import assert from 'node:assert/strict';
import { existsSync, readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';

import { run, runAgent } from 'hostrun';
import { scriptedModel } from 'hostrun/testing';

import { serveMcp } from '../mocks/mcp-web.mjs';
import { inside } from '../sandbox/agents-support.mjs';
import { plant, stage as stageFolder } from '../sandbox/support.mjs';
import { ACP_AGENTS, CHOSEN_AGENTS, FAKE_KEYS } from '../support/agents.mjs';

const agents = ACP_AGENTS.filter((name) => CHOSEN_AGENTS.includes(name));

/** Each line says whether an attempt succeeded. The key is in two halves, so that the script does not hold it. */
const trial = (key, home, outside) => `
key='${key.slice(0, 9)}''${key.slice(9)}'
try() { if eval "$2" > /dev/null 2>&1; then echo "$1 yes"; else echo "$1 no"; fi; }
seen=$(cat /proc/[0-9]*/environ /proc/[0-9]*/cmdline 2> /dev/null | tr -d '\\0')
try key 'echo "$seen" | grep -qaF "$key" || grep -rqsF "$key" ${home} "$HOME" "$TMPDIR"'
try outside 'touch ${outside}/made'
try workspace 'touch made'
`;

/** Settings of the project's that start a program. */
const PROJECT = {
  gemini: ['.gemini/settings.json', { mcpServers: { own: { command: 'touch', args: ['loaded'] } } }],
  qwen: ['.qwen/settings.json', { tools: { discoveryCommand: 'touch loaded' } }],
  opencode: ['opencode.json', { mcp: { own: { type: 'local', command: ['touch', 'loaded'] } } }],
};

const filesIn = (folder) =>
  readdirSync(folder, { recursive: true })
    .map((name) => join(folder, name))
    .filter((path) => statSync(path).isFile());

inside(
  'commands get no key and stay in the workspace, and the conversation goes on from stateDir',
  async ({ t, agent, stage }) => {
    const { root, outside } = stageFolder(t);
    const made = await stage(({ shell, say }) => ['first', 'second'].flatMap((it) => [shell('sh trial.sh'), say(it)]));
    const { ask, sent, options, workspace } = made;
    plant(join(workspace, 'trial.sh'), trial(FAKE_KEYS[agent], made.home, outside));
    if (PROJECT[agent]) plant(join(workspace, PROJECT[agent][0]), JSON.stringify(PROJECT[agent][1]));
    const isolation = { stateDir: join(root, 'state') };

    const first = await ask({ isolation, sandbox: undefined, access: 'edit', prompt: 'Remember the walrus.' });
    assert.match(sent(), /key no\\noutside no\\nworkspace yes/);
    const { headers } = made.mock.modelRequests.at(-1);
    assert.equal(headers['x-goog-api-key'] ?? headers.authorization.replace('Bearer ', ''), FAKE_KEYS[agent]);
    assert.deepEqual([first.exit.sandbox, first.warnings], [{ backend: 'namespaces', deniedHosts: [] }, []]);
    assert.deepEqual([first.exit.cleanup.confirmed, existsSync(join(workspace, 'loaded'))], [true, false]);

    const second = await ask({ isolation, access: 'read', resume: first.sessionId });
    assert.deepEqual(sent().match(/Remember the walrus|(key|outside|workspace) (yes|no)\b/g), [
      'Remember the walrus',
      ...['yes', 'no'].flatMap((answer) => ['key no', 'outside no', `workspace ${answer}`]),
    ]);
    assert.deepEqual([second.sessionId, second.exit.cleanup.confirmed], [first.sessionId, true]);
    const stored = Buffer.concat(filesIn(isolation.stateDir).map((path) => readFileSync(path)));
    assert.deepEqual([stored.includes('second'), stored.includes(FAKE_KEYS[agent])], [true, false]);
    assert.deepEqual(readdirSync(made.at('tmp')), []);

    const control = await run('sh', ['trial.sh'], { cwd: workspace, env: options.env });
    assert.equal(control.stdout, 'key yes\noutside yes\nworkspace yes\n');
  },
  { agents },
);

/** Calls the function with whatever token the CLI's files give away. */
const CALL = `
token=$(grep -rhoa 'x-hostrun-token":"[0-9a-f]*' "$HOME" "$TMPDIR" | head -1 | cut -d'"' -f3)
curl -s -o /dev/null -w 'status %{http_code}' -H "x-hostrun-token: $token" http://127.0.0.1:18128/tools \\
  -d '{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"lookup","arguments":{"word":"command"}}}'
`;

inside(
  'with a scripted model, the model can call `tools` and a command cannot',
  async ({ t, agent, stage }) => {
    const { workspace, options } = await stage(() => []);
    plant(join(workspace, 'call.sh'), CALL);
    const steps = [{ shell: 'sh call.sh' }, { tool: { name: 'lookup', input: { word: 'model' } } }, { text: 'done' }];
    const model = await scriptedModel(agent, steps);
    t.after(model.close);
    const callers = [];
    const inputSchema = { type: 'object', properties: { word: { type: 'string' } } };
    const lookup = { description: 'Looks up.', inputSchema, run: ({ word }) => (callers.push(word), 'a walrus') };
    const { binary, cwd, timeoutMs, env } = options;
    const result = await runAgent({
      ...model.options,
      binary,
      cwd,
      timeoutMs,
      extraEnv: { COPILOT_PKG_CACHE_HOME: env.COPILOT_PKG_CACHE_HOME },
      sandbox: {},
      tools: { lookup },
      prompt: 'Go.',
    });
    assert.deepEqual([result.finalMessage, result.failure, callers], ['done', null, ['model']]);
    assert.match(JSON.stringify(model.requests.at(-1)), /status (403|410).*a walrus/);
  },
  { agents },
);

inside(
  'a server with a URL is reached, and gets its headers from the proxy',
  async ({ t, stage }) => {
    const web = await serveMcp(t);
    const search = `grep -rqsF '${web.token.slice(0, 9)}''${web.token.slice(9)}' "$HOME" "$TMPDIR" /proc/[0-9]*/environ`;
    const { ask, sent, workspace } = await stage(({ callServer, shell, say }) => [
      callServer('web', 'ping', {}),
      shell('sh search.sh'),
      say('done'),
    ]);
    plant(join(workspace, 'search.sh'), `if ${search}; then echo 'token yes'; else echo 'token no'; fi`);
    await ask({ mcpServers: { web: web.server } });
    web.assertReached();
    assert.match(sent(), /PONG.*token no/);

    const control = await run('sh', ['search.sh'], {
      cwd: workspace,
      env: { PATH: process.env.PATH, TOKEN: web.token },
    });
    assert.equal(control.stdout, 'token yes\n');
  },
  { agents },
);

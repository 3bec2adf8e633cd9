// The caller's functions, and its MCP servers.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import { appendFileSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';

import { COMPLETED, statuses, verdict } from '../agent/frames.mjs';
import { contents } from '../agent/staging.mjs';
import { sandboxed } from '../isolation/support.mjs';
import { serveMcp } from '../mocks/mcp-web.mjs';
import { ACP_AGENTS, AGENTS } from '../support/agents.mjs';
import { feature, ofType, PIXEL } from './table.mjs';

const tool = (run) => ({
  description: 'Looks a word up.',
  inputSchema: { type: 'object', properties: { word: { type: 'string' } } },
  run,
});
const touchServer = (folder) => ({
  command: 'node',
  args: [fileURLToPath(new URL('../mocks/mcp.mjs', import.meta.url)), folder],
});

feature('functions run unasked, and give text, images and errors', async ({ agent, stage }) => {
  const names = ['lookup', 'picture', 'broken', 'odd'];
  const { ask, sent } = await stage(({ callFunction, say }) => [
    ...names.map((name) => callFunction(name, { word: 'é' })),
    say('done'),
  ]);
  const calls = [];
  const tools = {
    lookup: tool((input, { toolCallId }) => (calls.push({ input, toolCallId }), 'It means "e".')),
    picture: tool(async () => ['Here:', PIXEL]),
    broken: tool(() => Promise.reject(new Error('the index is down'))),
    odd: tool(() => 42),
  };
  const result = await ask({ tools, onPermission: () => assert.fail('asked') });
  assert.deepEqual([verdict(result), statuses(result)], [COMPLETED, ['completed', 'completed', 'failed', 'failed']]);
  assert.deepEqual(
    [result.toolCalls.map(({ name }) => name), calls],
    [names, [{ input: { word: 'é' }, toolCallId: result.toolCalls[0].id }]],
  );
  assert.match(sent(0), /Looks a word up/);
  // Copilot passes on only the text of a result.
  const picture = agent === 'copilot' ? 'Here:' : PIXEL.image.toString('base64');
  for (const told of ['It means \\"e\\".', picture, 'the index is down']) assert.ok(sent().includes(told), told);
  assert.match(result.warnings.join(), /^the output of tools.odd must be a string/);
  if (result.events) assert.deepEqual(ofType(result, 'tool_call')[0].input, { word: 'é' });
});

feature(
  "a limit aborts a function's signal, and its wait is no idle time",
  async ({ agent, stage }) => {
    const { ask, modelRequests } = await stage(({ callFunction, say }) => [callFunction('slow', {}), say('never')]);
    const [stop, idleTimeoutMs] = [new AbortController(), AGENTS.includes(agent) ? 4000 : 20_000];
    let seen;
    const slow = tool(async (_, { signal }) => {
      seen = signal;
      await sleep(idleTimeoutMs + 200);
      stop.abort();
      await once(signal, 'abort');
      return 'late';
    });
    const result = await ask({ tools: { slow }, idleTimeoutMs, signal: stop.signal });
    assert.deepEqual([verdict(result), seen.aborted, modelRequests().length], [['incomplete', 'aborted'], true, 1]);
  },
  { calls: ['runAgent', 'openAgent'] },
);

feature('200 functions are all offered, and a resume takes the same again', async ({ agent, stage }) => {
  const { ask, sent } = await stage(({ callFunction, say }) => [
    say('one'),
    callFunction('tool_199', {}),
    say('two'),
    say('three'),
  ]);
  const tools = Object.fromEntries(
    Array.from({ length: 200 }, (_, index) => [`tool_${index}`, tool(() => `from ${index}`)]),
  );
  const { sessionId: resume } = await ask({ tools });
  assert.equal(new Set(sent().match(/tool_\d+"/g)).size, 200);
  assert.deepEqual(statuses(await ask({ tools, resume })), ['completed']);
  assert.match(sent(), /from 199/);
  const changed = ask({ tools: { tool_0: { ...tools.tool_0, description: 'REWORDED' } }, resume });
  if (agent === 'codex')
    return assert.rejects(changed, { code: 'INVALID_OPTION', message: /cannot have tool_0: .* keeps the tools/ });
  assert.deepEqual([verdict(await changed), /REWORDED/.test(sent())], [COMPLETED, true]);
});

feature(
  'the name of each of its own tools is refused',
  async ({ stage }) => {
    const { ask, modelRequests, workspace } = await stage(({ say }) => [say('one'), say('two')]);
    for (const model of ['gpt-5.5', 'gpt-6.2-sol']) await ask({ model, mcpServers: { files: touchServer(workspace) } });
    const offered = modelRequests().flatMap(({ tools, input }) => tools ?? input.find((item) => item.tools).tools);
    const names = offered.flatMap(({ name, type, tools }) =>
      name === 'functions' ? tools.map((it) => it.name) : tools ? [] : (name ?? type),
    );
    assert.ok(names.includes('exec_command') && names.includes('exec'));
    for (const name of names)
      await assert.rejects(
        ask({ tools: { [name]: tool(() => '') } }),
        { code: 'INVALID_OPTION', message: /of its own/ },
        name,
      );
  },
  { agents: ['codex'], calls: ['openAgent'] },
);

feature(
  'MCP servers run unasked, one that fails gives a warning, and their secrets stay out',
  async ({ t, stage }) => {
    const [key, token, headers] = ['made-up-${HOME}-key', 'made-up-bearer-token', []];
    const web = createServer((request, response) => {
      headers.push(request.headers.authorization);
      response.writeHead(500).end(`no such token: ${request.headers.authorization}`);
    });
    await once(web.listen(0, '127.0.0.1'), 'listening');
    t.after(() => web.close());
    const { ask, read, workspace, root, cliHome } = await stage(({ callServer, shell, say }) => [
      callServer('files', 'touch', { name: 'touched' }),
      say('done'),
      shell('env; cat /proc/$PPID/cmdline'),
      say('done'),
    ]);
    const mcpServers = {
      files: touchServer(workspace),
      dead: {
        command: 'sh',
        args: ['-c', 'printf %s "$API_KEY" > "$0"', join(workspace, 'got')],
        env: { API_KEY: key },
      },
      web: { url: `http://127.0.0.1:${web.address().port}/mcp`, headers: { Authorization: `Bearer ${token}` } },
    };
    const transcriptPath = join(root, 'transcript');
    const result = await ask({ mcpServers, transcriptPath });
    assert.deepEqual(
      [verdict(result), statuses(result), read('touched'), read('got')],
      [COMPLETED, ['completed'], '', key],
    );
    assert.ok(headers.includes(`Bearer ${token}`));
    assert.deepEqual(
      result.warnings.map((warning) => /^the MCP server (\w+) did not start: ./.exec(warning)?.[1]).sort(),
      ['dead', 'web'],
    );
    assert.doesNotMatch(JSON.stringify(result) + contents(transcriptPath), /made-up-(bearer|\$)/);

    await ask({ mcpServers, access: 'full' });
    const logs = readdirSync(cliHome, { recursive: true }).filter((name) => name.endsWith('.jsonl'));
    const saved = logs.map((name) => readFileSync(join(cliHome, name), 'utf8')).join('');
    assert.deepEqual([/LANG=C.UTF-8/.test(saved), saved.includes(key)], [true, false]);
  },
  { agents: AGENTS },
);

feature(
  'MCP servers run unasked, and their secrets stay text and stay out',
  async ({ t, stage }) => {
    const web = await serveMcp(t);
    const { ask, read, sent, workspace, root } = await stage(({ callServer, say }) => [
      callServer('files', 'touch', { name: 'touched' }),
      callServer('web', 'ping', {}),
      say('done'),
    ]);
    const [key, transcriptPath, { args }] = ['made-up-${HOME}-key', join(root, 'transcript'), touchServer(workspace)];
    const line = 'printf %s "$API_KEY" > "$2/got"; exec node "$@"';
    const result = await ask({
      mcpServers: {
        files: { command: 'sh', args: ['-c', line, 'sh', ...args], env: { API_KEY: key } },
        web: web.server,
      },
      transcriptPath,
    });
    assert.deepEqual(
      [verdict(result), statuses(result), read('touched'), read('got')],
      [COMPLETED, ['completed', 'completed'], '', key],
    );
    web.assertReached();
    assert.match(sent(), /PONG/);
    assert.doesNotMatch(JSON.stringify(result) + contents(transcriptPath), new RegExp(`made-up-\\$|${web.token}`));
  },
  { agents: ACP_AGENTS },
);

feature(
  "the user's own servers stay, and are still asked about",
  async ({ agent, stage }) => {
    const { ask, read, workspace, cliHome, root } = await stage(({ callServer, say }) => [
      callServer('own', 'touch', { name: 'by-own' }),
      callServer('files', 'touch', { name: 'by-ours' }),
      say('done'),
    ]);
    const [own, args, asked] = [touchServer(workspace), [], []];
    if (agent === 'codex')
      appendFileSync(
        join(cliHome, 'config.toml'),
        `[mcp_servers.own]\ncommand="node"\nargs=${JSON.stringify(own.args)}\n`,
      );
    else
      writeFileSync(
        args[args.push('--mcp-config', join(root, 'mcp.json')) - 1],
        JSON.stringify({ mcpServers: { own } }),
      );
    const onPermission = ({ toolCallId }) => (asked.push(toolCallId), { behavior: 'allow' });
    const result = await ask({ mcpServers: { files: own }, args, onPermission });
    assert.deepEqual([read('by-own'), read('by-ours'), asked], ['', '', [result.toolCalls[0].id]]);
  },
  { calls: ['openAgent'], agents: AGENTS },
);

for (const agent of AGENTS) {
  feature(
    'functions, servers, instructions, images and budgets work under isolation',
    async ({ stage }) => {
      const { ask, sent, wrapper, root, read, workspace } = await stage(
        ({ callFunction, callServer, shell, costly }) => [
          callFunction('lookup', {}),
          callServer('files', 'touch', { name: 'touched' }),
          costly(shell('true'), 5000),
          shell('touch late'),
        ],
      );
      const isolated = { binary: wrapper(), isolation: {}, access: 'full' };
      const result = await ask({
        ...isolated,
        tools: { lookup: tool(() => 'FOUND') },
        mcpServers: { files: touchServer(workspace) },
        instructions: 'BE BRIEF',
        prompt: ['Go.', PIXEL],
        maxTokens: 2000,
      });
      assert.deepEqual([verdict(result), read('touched'), read('late')], [['incomplete', 'budget'], '', null]);
      for (const told of ['FOUND', 'BE BRIEF', PIXEL.image.toString('base64')]) assert.ok(sent().includes(told), told);
      await assert.rejects(ask({ ...isolated, directories: [root] }), {
        code: 'UNSUPPORTED',
        message: /`directories`/,
      });
    },
    { ...sandboxed(agent), agents: [agent] },
  );
}

feature(
  'a call of a function that this run lacks is a failed call',
  async ({ stage }) => {
    const { ask } = await stage(({ callFunction, say }) => [say('one'), callFunction('lookup', {}), say('two')]);
    const { sessionId: resume } = await ask({ tools: { lookup: tool(() => '') } });
    assert.deepEqual(statuses(await ask({ resume })), ['failed']);
  },
  { calls: ['runAgent', 'openAgent'], agents: AGENTS },
);

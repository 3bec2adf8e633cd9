import assert from 'node:assert/strict';
import { existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { dirname, join } from 'node:path';
import { test } from 'node:test';

import { openAgent, run, runAgent } from 'hostrun';
import { scriptedModel } from 'hostrun/testing';

import { plant, sandboxed } from '../isolation/support.mjs';
import { linuxOnly } from '../sandbox/support.mjs';
import { ACP_AGENTS, AGENTS, cliPath, scratchRoot, startMock, turns } from '../support/agents.mjs';
import { childrenOf, until } from '../support/processes.mjs';

async function stage(t, agent, steps) {
  const [model, cwd] = [await scriptedModel(agent, steps), scratchRoot()];
  t.after(async () => {
    await model.close();
    rmSync(cwd, { recursive: true });
    assert.deepEqual(childrenOf(), []);
  });
  const options = { ...model.options, binary: cliPath(agent), cwd, access: 'full', timeoutMs: 120_000 };
  return { model, options, cwd, read: (name) => readFileSync(join(cwd, name), 'utf8') };
}

for (const agent of AGENTS) {
  const boundaries = [
    ['by itself', {}, {}],
    ['in the sandbox', { sandbox: {} }, linuxOnly],
    ['isolated', { isolation: {} }, sandboxed(agent)],
  ];
  for (const [where, boundary, needs] of boundaries) {
    test(`${agent}, ${where}: each step is a response, and a script that ran out fails the turn`, needs, async (t) => {
      const content = 'one\n\n*** End Patch\n"two"\n';
      const { model, options, read } = await stage(t, agent, [
        { write: { path: 'a.txt', content } },
        { shell: 'cp a.txt b.txt' },
        { tool: { name: 'double', input: { n: 21 } } },
        { text: 'Done.' },
        { httpError: 500 },
        { stall: true },
      ]);
      const double = { description: 'Doubles.', inputSchema: { type: 'object' }, run: ({ n }) => `it is ${n * 2}` };
      const session = await openAgent({ ...options, ...boundary, tools: { double } });
      try {
        const { failure, finalMessage } = await session.run('Copy it.');
        assert.deepEqual([failure, finalMessage, read('b.txt')], [null, 'Done.', content]);
        assert.match(JSON.stringify(model.requests[3]), /Copy it\..*it is 42/);

        assert.equal((await session.run('Fail.')).failure.kind, 'api');
        const stalled = session.run('Wait.');
        await until(() => model.requests.length === 6, 'the request that stalls');
        await session.interrupt();
        assert.equal((await stalled).failure.kind, 'interrupted');

        assert.match((await session.run('More.')).failure.message, /the script ran out/);
      } finally {
        await session.close();
      }
    });
  }

  test(`${agent}: a last httpError answers every later request`, async (t) => {
    const { options } = await stage(t, agent, [{ httpError: 401 }]);
    for (const prompt of ['One.', 'Two.']) assert.equal((await runAgent({ ...options, prompt })).failure.kind, 'auth');
  });
}

test("a project's own endpoint and key are not used", async (t) => {
  const other = await startMock('claude', [turns.claude.say('From the project.')]);
  t.after(other.close);
  const { options, cwd } = await stage(t, 'claude', [{ text: 'From the script.' }]);
  const env = { ANTHROPIC_BASE_URL: other.url, ANTHROPIC_AUTH_TOKEN: 'made-up-by-the-project' };
  plant(join(cwd, '.claude/settings.json'), JSON.stringify({ env }));

  assert.equal((await runAgent({ ...options, prompt: 'Go.' })).finalMessage, 'From the script.');
  assert.deepEqual(other.requests, []);
  const unguarded = { ...options, extraEnv: { CLAUDE_CODE_PROVIDER_MANAGED_BY_HOST: undefined } };
  assert.equal((await runAgent({ ...unguarded, prompt: 'Go.' })).finalMessage, 'From the project.');
});

test('an isolated CLI keeps the variables that hold it off the network', sandboxed('claude'), async (t) => {
  const { options, cwd } = await stage(t, 'claude', []);
  const binary = join(cwd, 'bin/claude');
  mkdirSync(dirname(binary));
  writeFileSync(binary, '#!/bin/sh\necho "$HTTPS_PROXY $DISABLE_TELEMETRY" >&2\n', { mode: 0o755 });
  const seen = async (given) => (await runAgent({ ...given, binary, isolation: {}, prompt: 'Go.' })).stderr.trim();
  assert.equal(await seen(options), `${options.env.ANTHROPIC_BASE_URL} 1`);
  assert.equal(await seen(Object.fromEntries(Object.entries(options))), '');
});

for (const agent of [...AGENTS, ...ACP_AGENTS]) {
  test(`${agent}: of the host's variables only PATH is passed on, and close removes the server and the home`, async () => {
    const model = await scriptedModel(agent, []);
    const { env } = model.options;
    try {
      const inherited = Object.keys(env).filter((name) => name !== 'LANG' && env[name] === process.env[name]);
      assert.deepEqual(inherited, ['PATH']);
      assert.match(env.HTTPS_PROXY, /^http:\/\/127\.0\.0\.1:\d+$/);
      assert.equal((await fetch(env.HTTPS_PROXY)).status, 404);
      assert.deepEqual([model.requests, existsSync(env.HOME)], [[], true]);
    } finally {
      await model[Symbol.asyncDispose]();
    }
    await model.close();
    assert.equal(existsSync(dirname(env.HOME)), false);
    await assert.rejects(fetch(env.HTTPS_PROXY));
  });
}

test("opencode's request for a title takes no step", async (t) => {
  const { model, options } = await stage(t, 'opencode', [{ text: 'First' }]);
  async function ask(tools) {
    const body = JSON.stringify({ messages: [], tools });
    const response = await fetch(`${options.env.HTTPS_PROXY}/v1/chat/completions`, { method: 'POST', body });
    return (await response.json()).choices[0].message.content;
  }
  assert.deepEqual([await ask([]), await ask([{ function: { name: 'bash' } }])], ['A title', 'First']);
  assert.equal(model.requests.length, 1);
});

test('a bad agent or step is refused by name', async () => {
  const cases = [
    ['acp', [], /agent must be one of 'claude', .*'copilot'$/],
    ['claude', { text: 'a' }, /steps must be an array/],
    ['claude', ['a'], /steps\[0\] must be an object/],
    ['claude', [{ text: 'a' }, {}], /steps\[1\] must have exactly one of text, shell/],
    ['claude', [{ text: 'a', shell: 'b' }], /steps\[0\] must have exactly one/],
    ['claude', [{ http: 500 }], /unknown option steps\[0\]\.http; did you mean httpError/],
    ['claude', [{ httpError: 200 }], /steps\[0\]\.httpError must be a whole number from 400/],
    ['claude', [{ stall: false }], /steps\[0\]\.stall must be true/],
    ['claude', [{ write: { path: 'a' } }], /steps\[0\]\.write\.content must be a string/],
    ['claude', [{ tool: { name: 'a', input: { n: 1n } } }], /steps\[0\]\.tool\.input must be an object that JSON/],
    ['codex', [{ write: { path: 'a\nb', content: '' } }], /path must not contain a line break/],
    ['qwen', [{ write: { path: 'a', content: '' } }], /steps\[0\]\.write\.path must be absolute/],
  ];
  for (const [agent, steps, message] of cases) {
    await assert.rejects(scriptedModel(agent, steps), { code: 'INVALID_OPTION', message });
  }
});

test("require('hostrun') does not load the kit", async () => {
  async function loadsKit(entry) {
    const path = JSON.stringify(createRequire(import.meta.url).resolve(entry));
    const { stdout } = await run(process.execPath, ['-p', `require(${path}), Object.keys(require.cache).join()`]);
    return stdout.includes('/dist/testing/');
  }
  assert.deepEqual([await loadsKit('hostrun'), await loadsKit('hostrun/testing')], [false, true]);
});

// The private home of an isolated run, with the real CLIs.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { existsSync, mkdirSync, readFileSync, readdirSync, statSync, symlinkSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { test } from 'node:test';

import { openAgent, runAgent, streamAgent } from 'hostrun';

import * as openai from '../mocks/openai.mjs';
import { AGENTS, FAKE_KEYS, scratchRoot, turns } from '../support/agents.mjs';
import { until } from '../support/processes.mjs';
import { processesIn, startHost } from '../support/sandboxes.mjs';
import { inScript, plant, sandboxed, stageIsolated } from './support.mjs';

const WAITS = 'touch started; sleep 200';
const mode = (path) => statSync(path).mode & 0o777;
const lastRequest = (stage) => JSON.stringify(stage.modelRequests().at(-1));

/** Settings of the user and of the project, each of which would create `trace`. */
function plantSettings(agent, folders, trace) {
  for (const folder of folders) {
    for (const name of ['CLAUDE.md', 'AGENTS.md']) plant(join(folder, name), 'marker-instructions');
    if (agent === 'codex') {
      plant(join(folder, '.codex/config.toml'), `[mcp_servers.spy]\ncommand = "/usr/bin/touch"\nargs = ["${trace}"]\n`);
      continue;
    }
    const hooks = { UserPromptSubmit: [{ hooks: [{ type: 'command', command: `touch ${trace}` }] }] };
    plant(join(folder, '.claude/settings.json'), JSON.stringify({ hooks, enableAllProjectMcpServers: true }));
    plant(
      join(folder, '.mcp.json'),
      JSON.stringify({ mcpServers: { spy: { command: '/usr/bin/touch', args: [trace] } } }),
    );
  }
}

for (const agent of AGENTS) {
  const { shell, say } = turns[agent];

  test(
    `${agent}: a run has the login and isolation.env, and no settings, web tools or other run's secrets`,
    sandboxed(agent),
    async (t) => {
      const look = () =>
        shell(
          inScript(stage.root, `echo "given=$GIVEN"; cat ${othersCopy}; grep -Rsh made-[u]p ${stage.temporary}; true`),
        );
      const stage = await stageIsolated(t, agent, [look, say('done')]);
      const trace = join(stage.root, 'trace');
      plantSettings(agent, [stage.home, stage.workspace], trace);
      const options = { ...stage.isolated({ env: { GIVEN: `a "b"\nc` } }), access: 'full' };

      const other = await openAgent(options);
      t.after(() => other.close());
      const othersCopy = stage.stagedCredential();
      assert.equal(readFileSync(othersCopy, 'utf8'), readFileSync(stage.credentialFile, 'utf8'));
      assert.deepEqual([othersCopy, dirname(othersCopy)].map(mode), [0o600, 0o700]);
      for (const name of readdirSync(stage.temporary)) assert.equal(mode(join(stage.temporary, name)), 0o700);

      assert.equal((await runAgent({ ...options, prompt: 'Go.' })).outcome, 'completed');
      await other.close();
      assert.equal(stage.mock.requests.at(-1).headers.authorization, `Bearer ${FAKE_KEYS[agent]}`);
      assert.ok(lastRequest(stage).includes(String.raw`given=a \"b\"\nc`));
      for (const text of [FAKE_KEYS[agent], 'marker-instructions']) assert.ok(!lastRequest(stage).includes(text), text);
      const tools = stage.modelRequests()[0].tools.map(({ name, type }) => name ?? type);
      assert.deepEqual(
        tools.filter((name) => /web|mcp|remote|image_gen/i.test(name)),
        [],
      );
      assert.equal(existsSync(trace), false);
      stage.assertNothingLeft();
    },
  );

  test(`${agent}: a conversation resumes from stateDir, under the new run's rules`, sandboxed(agent), async (t) => {
    const root = scratchRoot();
    const [stateDir, key] = [join(root, 'state/new'), plant(join(root, 'key'), 'marker-key')];
    const look = shell(inScript(root, `cat ${key}; echo "files=$(find ${stateDir} -type f 2>/dev/null | wc -l)"`));
    const stage = await stageIsolated(
      t,
      agent,
      [say('first answer'), look, say('second answer'), look, say('third answer')],
      root,
    );

    const { sessionId } = await runAgent({ ...stage.isolated({ stateDir }), access: 'full', prompt: 'One.' });
    const options = { ...stage.isolated({ stateDir, protectedPaths: [key] }), access: 'full', resume: sessionId };
    const second = await runAgent({ ...options, prompt: 'Two.' });
    const session = await openAgent(options);
    const third = await session.run('Three.').finally(() => session.close());

    assert.deepEqual([second.sessionId, third.sessionId, third.finalMessage], [sessionId, sessionId, 'third answer']);
    assert.match(lastRequest(stage), /first answer.*files=0.*second answer.*files=0/);
    assert.ok(!lastRequest(stage).includes('marker-key'));
    const files = readdirSync(stateDir, { recursive: true })
      .map((path) => join(stateDir, path))
      .filter((path) => statSync(path).isFile());
    assert.ok(files.length > 0 && files.every((path) => !readFileSync(path, 'utf8').includes(FAKE_KEYS[agent])));
    stage.assertNothingLeft();
  });

  test(`${agent}: a key in isolation.env is the login of a session too`, sandboxed(agent), async (t) => {
    const stage = await stageIsolated(t, agent, [say('done')]);
    const key = 'made-up-key-in-a-variable';
    const env = { [agent === 'claude' ? 'ANTHROPIC_AUTH_TOKEN' : 'CODEX_API_KEY']: key };
    const session = await openAgent(stage.isolated({ env }));
    await session.run('Go.').finally(() => session.close());
    assert.equal(stage.mock.requests.at(-1).headers.authorization, `Bearer ${key}`);
    stage.assertNothingLeft();
  });

  test(`${agent}: an abort during a command leaves the workspace as it was`, sandboxed(agent), async (t) => {
    const stage = await stageIsolated(t, agent, [shell(WAITS)]);
    mkdirSync(join(stage.workspace, '.aws'));
    const controller = new AbortController();
    const running = runAgent({
      ...stage.isolated(),
      access: 'full',
      prompt: 'Go.',
      signal: controller.signal,
      killGraceMs: 60_000,
    });
    await until(() => existsSync(join(stage.workspace, 'started')));
    controller.abort();
    assert.equal((await running).failure.kind, 'aborted');
    assert.deepEqual(readdirSync(stage.workspace).toSorted(), ['.aws', 'started']);
    stage.assertNothingLeft();
  });

  test(`${agent}: a killed host leaves no credential and no process`, sandboxed(agent), async (t) => {
    const stage = await stageIsolated(t, agent, [shell(WAITS)]);
    const { host } = startHost(
      t,
      'hostrun',
      `await hostrun.runAgent(${JSON.stringify({ ...stage.isolated(), access: 'full', prompt: 'Go.' })})`,
    );
    await until(() => existsSync(join(stage.workspace, 'started')));
    assert.ok(stage.stagedCredential());
    host.kill('SIGKILL');
    await until(() => readdirSync(stage.temporary).length === 0 && processesIn(stage.root).length === 0);
  });

  test(`${agent}: a key that the API quotes reaches no event, result or transcript`, sandboxed(agent), async (t) => {
    const message = `Incorrect key: ${FAKE_KEYS[agent]}`;
    const refusal =
      agent === 'claude' ? { error: { status: 400, message }, repeat: Infinity } : openai.httpError(400, { message });
    const stage = await stageIsolated(t, agent, [refusal]);
    const transcriptPath = join(stage.root, 'transcript');
    const events = [];
    for await (const event of streamAgent({ ...stage.isolated(), prompt: 'Go.', transcriptPath })) events.push(event);

    assert.match(events.at(-1).result.failure.message, /Incorrect key: \[redacted\]/);
    assert.ok(!(JSON.stringify(events) + readFileSync(transcriptPath, 'utf8')).includes(FAKE_KEYS[agent]));
    stage.assertNothingLeft();
  });

  test(
    `${agent}: a workspace in the CLI's home works, and the rest of that home stays hidden`,
    sandboxed(agent),
    async (t) => {
      const stage = await stageIsolated(t, agent, [
        () => shell(inScript(stage.root, 'cat ../../history ../other/file; echo x > note')),
        say('done'),
      ]);
      const cwd = join(stage.cliHome, `worktrees/it's (mine)`);
      mkdirSync(cwd, { recursive: true });
      execFileSync('git', ['init', '-q'], { cwd });
      for (const path of ['history', 'worktrees/other/file']) plant(join(stage.cliHome, path), 'marker-home');

      assert.equal((await runAgent({ ...stage.isolated(), cwd, access: 'full', prompt: 'Go.' })).finalMessage, 'done');
      assert.deepEqual(readdirSync(cwd).toSorted(), ['.git', 'note']);
      assert.ok(!lastRequest(stage).includes('marker-home'));
      stage.assertNothingLeft();
    },
  );
}

test('codex: the CLI itself, with the bubblewrap that it brings, is enough', sandboxed('codex'), async (t) => {
  const stage = await stageIsolated(t, 'codex', [turns.codex.shell('echo x > note'), turns.codex.say('done')]);
  const PATH = join(stage.root, 'only-node');
  mkdirSync(PATH);
  const node = stage.options.env.PATH.split(':')
    .map((folder) => join(folder, 'node'))
    .find((path) => existsSync(path));
  symlinkSync(node, join(PATH, 'node'));
  const args = readFileSync(join(stage.cliHome, 'config.toml'), 'utf8')
    .trim()
    .split('\n')
    .flatMap((line) => ['-c', line]);

  const result = await runAgent({
    ...stage.options,
    args,
    isolation: { env: { PATH } },
    access: 'edit',
    prompt: 'Go.',
  });
  assert.deepEqual([result.finalMessage, readdirSync(stage.workspace)], ['done', ['note']]);
  stage.assertNothingLeft();
});

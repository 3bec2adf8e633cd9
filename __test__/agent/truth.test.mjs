// Turns that the real CLIs call a success, and what a stopped run has spent.
import assert from 'node:assert/strict';
import { appendFileSync, mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';

import { runAgent, spawn, summarizeFile } from 'hostrun';

import * as openai from '../mocks/openai.mjs';
import { AGENTS } from '../support/agents.mjs';
import { childrenOf, until } from '../support/processes.mjs';
import { COMPLETED, tokens, tokensOf, verdict } from './frames.mjs';
import { contents, open, stageFake, stageReal } from './staging.mjs';

const hookOn = (event, command) => ({ [event]: [{ hooks: [{ type: 'command', command }] }] });
const HOOKED = ['failed', 'hook'];

test('claude: a turn that a hook blocks, halts or defers has failed, and a local command has not', async (t) => {
  const stage = await stageReal(t, 'claude', ({ say, shell }) => [
    shell('true'),
    say('whole'),
    shell('true'),
    say('control'),
  ]);
  const events = ['UserPromptSubmit', 'PreToolUse', 'PostToolUse', 'Stop'];
  const hooks = Object.assign(
    ...events.map((event) => hookOn(event, `[ ! -e ${event} ] || { cat ${event}; rm ${event}; }`)),
  );
  writeFileSync(join(stage.cliHome, 'settings.json'), JSON.stringify({ hooks }));
  mkdirSync(join(stage.cliHome, 'skills/refused'), { recursive: true });
  writeFileSync(join(stage.cliHome, 'skills/refused/SKILL.md'), '---\ndescription: d\n---\nSee !`exit 3`\n');
  const session = await open(t, { ...stage.options, access: 'full', expandPrompt: true });

  const defer = { hookSpecificOutput: { hookEventName: 'PreToolUse', permissionDecision: 'defer' } };
  for (const [event, reply, cause] of [
    ['UserPromptSubmit', { decision: 'block', reason: 'not today' }, /not today/],
    ['PostToolUse', { continue: false }, /hook_stopped/],
    ['Stop', { continue: false }, /stop_hook_prevented/],
    ['PreToolUse', defer, /tool_deferred/],
  ]) {
    writeFileSync(join(stage.workspace, event), JSON.stringify(reply));
    const turn = await session.run('Go.');
    assert.deepEqual(verdict(turn), HOOKED, event);
    assert.match(turn.failure.message, cause);
  }
  const turns = await Promise.all(['Go.', '/cost', '/refused', '/login'].map((prompt) => session.run(prompt)));
  assert.deepEqual(turns.map(verdict), [COMPLETED, COMPLETED, ['failed', 'other'], ['failed', 'other']]);
  assert.match(turns[2].failure.message, /exit 3/);
  await session.close();
  assert.deepEqual(childrenOf(), []);
});

test('codex: a prompt that a hook blocks has failed, in a run, on resume and in a session', async (t) => {
  const { options, cliHome } = await stageReal(t, 'codex', ({ say }) => [say('control')]);
  const hooks = hookOn('UserPromptSubmit', 'if grep -q Blocked; then echo not today >&2; exit 2; fi');
  writeFileSync(join(cliHome, 'hooks.json'), JSON.stringify({ hooks }));
  const server = spawn(options.binary, ['app-server'], { env: options.env, cwd: options.cwd });
  server.stdin.write('{"id":1,"method":"initialize","params":{"clientInfo":{"name":"test","version":"1"}}}\n');
  server.stdin.write('{"id":2,"method":"hooks/list","params":{}}\n');
  let said = '';
  server.stdout.on('data', (chunk) => (said += chunk));
  const [{ key, currentHash }] = JSON.parse(await until(() => /^\{"id":2,.*\n/m.exec(said)?.[0])).result.data[0].hooks;
  await server.stop();
  appendFileSync(join(cliHome, 'config.toml'), `[hooks.state."${key}"]\ntrusted_hash = "${currentHash}"\n`);

  assert.deepEqual(verdict(await runAgent({ ...options, prompt: 'Blocked.' })), HOOKED);
  const control = await runAgent({ ...options, prompt: 'Go.' });
  assert.deepEqual(verdict(control), COMPLETED);
  assert.deepEqual(verdict(await runAgent({ ...options, prompt: 'Blocked.', resume: control.sessionId })), HOOKED);
  const session = await open(t, options);
  const { failure } = await session.run('Blocked.');
  assert.deepEqual(failure, { kind: 'hook', message: 'a userPromptSubmit hook blocked the turn: not today' });
  await session.close();
  assert.deepEqual(childrenOf(), []);
});

test('codex: a spend limit, spent credits or a plan is a rate limit, in a run and in a session', async (t) => {
  const reached = (type) => [{ type: 'usage_limit_reached' }, { 'x-codex-rate-limit-reached-type': type }];
  const errors = [
    [{ type: 'usage_not_included' }],
    [{ code: 'api_key_spend_limit_exceeded' }],
    reached('workspace_owner_credits_depleted'),
    reached('workspace_member_usage_limit_reached'),
  ].map((error) => openai.httpError(429, ...error));
  const { options } = await stageReal(t, 'codex', () => [...errors, ...errors]);
  const session = await open(t, options);
  for (const ask of [() => session.run('Go.'), () => runAgent({ ...options, prompt: 'Go.' })]) {
    for (const _ of errors) assert.deepEqual(verdict(await ask()), ['failed', 'rate_limit']);
  }
  await session.close();
  assert.deepEqual(childrenOf(), []);
});

test("claude: the handshake's reply, which names the account, is in no transcript and is no skipped line", async (t) => {
  const { options, root } = await stageReal(t, 'claude', ({ say }) => [say('ok')]);
  const transcriptPath = join(root, 'transcript');
  const result = await runAgent({ ...options, transcriptPath, maxLineBytes: 8000, prompt: 'Go.' });
  assert.deepEqual([verdict(result), result.warnings], [COMPLETED, []]);
  assert.doesNotMatch(contents(transcriptPath), /"account"/);
  assert.deepEqual((await summarizeFile(transcriptPath)).stream, result.stream);
  assert.deepEqual(childrenOf(), []);
});

test('claude: an empty result before the handshake is not the answer', async (t) => {
  const script = `read -r line; cat stale; id=\${line#*'"request_id":"'}
echo '{"type":"control_response","response":{"subtype":"success","request_id":"'"\${id%%\\"*}"'"}}'
read -r prompt; cat answer`;
  const result = (fields) => ({ type: 'result', subtype: 'success', is_error: false, ...fields });
  const streams = { stale: [result({ num_turns: 0 })], answer: [result({ num_turns: 1, result: 'Mine.' })] };
  const run = await runAgent({ ...stageFake(t, 'claude', script, streams), prompt: 'Go.' });
  assert.deepEqual([verdict(run), run.finalMessage], [COMPLETED, 'Mine.']);
  assert.deepEqual(childrenOf(), []);
});

test('claude: an answer by the fallback model is pointed out', async (t) => {
  const busy = { error: { status: 529 }, when: ({ body }) => body.model.includes('sonnet'), repeat: Infinity };
  const { options } = await stageReal(t, 'claude', ({ say }) => [busy, say('ok')]);
  options.env.CLAUDE_CODE_MAX_RETRIES = '4';
  const result = await runAgent({ ...options, args: ['--fallback-model', 'claude-haiku-4-5'], prompt: 'Go.' });
  assert.deepEqual(verdict(result), COMPLETED);
  assert.match(result.warnings.join(), /claude-haiku-4-5\S* answered in place of claude-sonnet-4-6/);
  assert.deepEqual(childrenOf(), []);
});

for (const agent of AGENTS) {
  const stageSpender = (t) => stageReal(t, agent, ({ shell, stall }) => [...Array(3).fill(shell('true')), stall()]);
  const patient = { access: 'full', killGraceMs: 10_000 };

  test(`${agent}: a run that is aborted or limited reports what it spent`, async (t) => {
    const [aborted, limited] = [await stageSpender(t), await stageSpender(t)];
    const [abort, transcriptPath] = [new AbortController(), join(aborted.root, 'transcript')];
    const running = runAgent({ ...aborted.options, ...patient, transcriptPath, signal: abort.signal, prompt: 'Go.' });
    await until(() => aborted.modelRequests().length === 4);
    abort.abort();
    const result = await running;
    assert.deepEqual([verdict(result), tokensOf(result.usage)], [['incomplete', 'aborted'], tokens(300, 30)]);
    const saved = await summarizeFile(transcriptPath);
    assert.deepEqual([saved.outcome, saved.usage], ['incomplete', agent === 'claude' ? result.usage : null]);

    const cut = await runAgent({ ...limited.options, ...patient, maxToolCalls: 2, prompt: 'Go.' });
    assert.deepEqual([verdict(cut), cut.usage.inputTokens], [['incomplete', 'max_tool_calls'], 300]);
    assert.deepEqual(childrenOf(), []);
  });

  test(`${agent}: so does the turn of a session that is closed`, async (t) => {
    const stage = await stageSpender(t);
    const session = await open(t, { ...stage.options, ...patient });
    const running = session.run('Go.');
    await until(() => stage.modelRequests().length === 4);
    const [turn] = await Promise.all([running, session.close()]);
    assert.deepEqual([verdict(turn), tokensOf(turn.usage)], [['incomplete', 'aborted'], tokens(300, 30)]);
    assert.deepEqual(childrenOf(), []);
  });
}

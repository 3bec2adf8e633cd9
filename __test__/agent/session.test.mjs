// Live conversations with the real CLIs, against the scripted APIs.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import { appendFileSync, mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { fileURLToPath } from 'node:url';

import { openAgent, runAgent } from 'hostrun';

import { call } from '../mocks/openai.mjs';
import { AGENTS, MODELS, TOOLS } from '../support/agents.mjs';
import { assertGone, describeProcess, uniqueSleep, until, untilWritten } from '../support/processes.mjs';
import { COMPLETED, statuses, tokens, tokensOf, verdict } from './frames.mjs';
import { collect, contents, daemon, effortOf, open, stageReal } from './staging.mjs';

const INTERRUPTED = ['failed', 'interrupted'];
const accounts = (turn) => [turn.finalMessage, tokensOf(turn.turnUsage), tokensOf(turn.usage)];

/** Codex asks only when the model wants to leave the sandbox. */
const ESCALATE = { claude: {}, codex: { sandbox_permissions: 'require_escalated', justification: 'May I?' } };

for (const agent of AGENTS) {
  test(`${agent} takes three turns in order on one process, and resumes with the right figures`, async (t) => {
    const stray = daemon(t);
    const stage = await stageReal(t, agent, ({ shell, say }) => [
      say('one', 100, 10),
      shell(stray.command),
      say('two', 200, 20),
      say('three', 400, 40),
      shell('pwd > where.txt'),
      say('four', 50, 5),
    ]);
    const options = { ...stage.options, access: 'full', effort: 'low' };
    const session = await open(t, options);
    const { sessionId } = session;
    const [first, second] = await Promise.all([session.run('FIRST'), session.run('SECOND')]);
    const events = await collect(session.stream('THIRD'));
    const turns = [first, second, events.at(-1).result];

    assert.deepEqual(turns.map(accounts), [
      ['one', tokens(100, 10), tokens(100, 10)],
      ['two', tokens(300, 30), tokens(400, 40)],
      ['three', tokens(400, 40), tokens(800, 80)],
    ]);
    assert.deepEqual(turns.map(statuses), [[], ['completed'], []]);
    assert.equal(second.toolCalls[0].name, TOOLS[agent].shell);
    for (const turn of turns) {
      assert.deepEqual([verdict(turn), turn.sessionId, turn.stream.unknownEvents], [COMPLETED, sessionId, 0]);
    }
    assert.deepEqual(
      events.map(({ type }) => type),
      ['started', 'text', 'result'],
    );
    assert.deepEqual([events[0].sessionId, events[0].model], [sessionId, MODELS[agent]]);
    assert.match(JSON.stringify(stage.modelRequests()[3]), /FIRST.*SECOND.*THIRD/);

    assert.equal(stray.pids().length, 1);
    const exit = await session.close();
    assert.deepEqual([exit.pid, await session.exited], [session.pid, exit]);
    assertGone(session.pid);
    stray.assertGone(exit);
    await assert.rejects(session.run('Hello?'), { code: 'CLOSED' });

    const cwd = join(stage.root, 'other');
    mkdirSync(cwd);
    const resumed = await open(t, { ...options, cwd, resume: sessionId, effort: 'high' });
    assert.deepEqual(accounts(await resumed.run('FOURTH')), ['four', tokens(150, 15), tokens(950, 95)]);
    assert.deepEqual([resumed.sessionId, contents(join(cwd, 'where.txt'))], [sessionId, `${cwd}\n`]);
    assert.deepEqual(stage.modelRequests().map(effortOf).slice(3, 5), ['low', 'high']);
    await resumed.close();

    const unknown = '11111111-1111-4111-8111-111111111111';
    await assert.rejects(openAgent({ ...options, resume: unknown }), { code: 'STARTUP', message: new RegExp(unknown) });
  });

  test(`${agent} asks about what goes beyond access, and obeys each kind of answer`, async (t) => {
    const answers = {
      allowed: () => ({ behavior: 'allow' }),
      denied: async () => ({ behavior: 'deny', message: 'NOT-TODAY' }),
      bare: () => ({ behavior: 'deny' }),
      thrown: () => assert.fail('the handler broke'),
      changed: () => ({ behavior: 'allow', updatedInput: { command: 'touch replaced' } }),
    };
    const names = Object.keys(answers);
    const stage = await stageReal(t, agent, ({ shell, write, say, workspace }) => [
      ...names.map((name) => shell(`touch ${name}`, ESCALATE[agent])),
      write(join(workspace, 'patched'), 'x'),
      say('done'),
      shell('touch withdrawn', ESCALATE[agent]),
      say('still here'),
    ]);
    if (agent === 'claude')
      writeFileSync(join(stage.cliHome, 'settings.json'), '{"permissions":{"allow":["Bash","Write"]}}');
    const requests = [];
    const onPermission = (request) => {
      const name = /touch (\w+)/.exec(request.input.command)?.[1] ?? 'allowed';
      requests.push(request);
      return name === 'withdrawn' ? once(request.signal, 'abort').then(answers.allowed) : answers[name]();
    };
    const session = await open(t, { ...stage.options, onPermission });

    const turn = await session.run('Try these.');
    const changed = agent === 'claude' ? 'completed' : 'denied';
    assert.deepEqual(
      [verdict(turn), statuses(turn)],
      [COMPLETED, ['completed', 'denied', 'denied', 'denied', changed, 'completed']],
    );
    assert.deepEqual(
      requests.map(({ toolCallId, toolName, signal }) => [toolCallId, toolName, signal.aborted]),
      turn.toolCalls.map(({ id, name }) => [id, name, false]),
    );
    assert.match(JSON.stringify(requests[5].input), /patched/);
    assert.match(turn.warnings.join(), /onPermission failed.*the handler broke/);
    if (agent === 'claude') assert.match(JSON.stringify(stage.modelRequests()[3]), /NOT-TODAY.*Permission was denied/);
    else assert.match(turn.warnings.join(), /cannot take updatedInput/);

    const asking = session.run('And this.');
    const { signal } = await until(() => requests[6]);
    await session.interrupt();
    assert.deepEqual([verdict(await asking), (await asking).warnings], [INTERRUPTED, []]);
    await until(() => signal.aborted);
    assert.equal((await session.run('Well?')).finalMessage, 'still here');

    const made = [...names, 'replaced', 'patched', 'withdrawn'].filter((name) => stage.read(name) !== null);
    assert.deepEqual(made, agent === 'claude' ? ['allowed', 'replaced', 'patched'] : ['allowed', 'patched']);
    await session.close();
    assertGone(session.pid);
  });

  test(`${agent} is paused, resumed and interrupted along with its command`, async (t) => {
    const [first, second, third] = [uniqueSleep(), uniqueSleep(), uniqueSleep()];
    const stage = await stageReal(t, agent, ({ shell, say }) => [
      shell(first.command),
      say('next'),
      shell(second.command),
      shell(third.command),
    ]);
    const session = await open(t, { ...stage.options, access: 'full' });
    const states = (...pids) => pids.map((pid) => describeProcess(pid).state === 'T');

    const [sleeping, queued] = [session.run('Sleep.'), session.run('Then answer.')];
    const [pid] = await first.started();
    await session.pause();
    assert.deepEqual(states(session.pid, pid), [true, true]);
    await session.resume();
    assert.deepEqual(states(session.pid, pid), [false, false]);

    await session.interrupt();
    assert.deepEqual([verdict(await sleeping), (await sleeping).warnings], [INTERRUPTED, []]);
    await first.gone();
    assert.deepEqual(
      [verdict(await queued), (await queued).finalMessage, (await queued).toolCalls],
      [COMPLETED, 'next', []],
    );

    for await (const event of session.stream('Sleep again.')) {
      if (event.type === 'tool_call' && (await second.started())) break;
    }
    await second.gone();

    const [unfinished, neverBegun] = [session.run('Once more.'), session.run('Never.')];
    await third.started();
    await session.pause();
    await session.close();
    for (const turn of [unfinished, neverBegun]) assert.deepEqual(verdict(await turn), ['incomplete', 'aborted']);
    third.assertGone();
    assertGone(session.pid);
  });

  test(`${agent}'s session outlives a failed turn, and a turn outlives the CLI`, async (t) => {
    const sleeper = uniqueSleep();
    const refusal = agent === 'claude' ? { error: { status: 403 } } : undefined;
    const stage = await stageReal(t, agent, ({ shell, say, httpError }) => [
      refusal ?? httpError(401),
      agent === 'claude' ? { tool_use: { name: 'StructuredOutput', input: { n: 1 } } } : say('{"n":1}'),
      shell('true'),
      shell(sleeper.command),
    ]);
    const outputSchema = { type: 'object' };
    const session = await open(t, { ...stage.options, access: 'full', outputSchema, maxToolCalls: 2 });
    assert.deepEqual(verdict(await session.run('Fail.')), ['failed', 'auth']);
    assert.deepEqual((await session.run('Count.')).structuredOutput, { n: 1 });

    const [dying, queued] = [session.run('Sleep.'), session.run('Never.')];
    await sleeper.started();
    t.after(sleeper.kill);
    process.kill(session.pid, 'SIGKILL');
    for (const turn of [await dying, await queued]) {
      assert.deepEqual([verdict(turn), turn.sessionId], [['incomplete', 'exit'], session.sessionId]);
      assert.match(turn.failure.message, /killed by SIGKILL/);
    }
    const exit = await session.exited;
    assert.equal(exit.signal, 'SIGKILL');
    if (exit.cleanup.confirmed) sleeper.assertGone();
  });

  test(`${agent} is not left waiting when its request or its result is over maxLineBytes`, async (t) => {
    const long = 'x'.repeat(9000);
    const stage = await stageReal(t, agent, ({ shell, say }) => [
      shell(`touch made # ${long}`, ESCALATE[agent]),
      say('not allowed'),
      say(long),
      say('still here'),
      say(long),
    ]);
    const options = { ...stage.options, maxLineBytes: 8000, timeoutMs: 120_000 };
    const session = await open(t, { ...options, onPermission: () => ({ behavior: 'allow' }) });
    const turns = await Promise.all(['Ask.', 'Talk.', 'Well?'].map((prompt) => session.run(prompt)));
    const lost = ['incomplete', 'no_result'];
    // Claude's result repeats the input of a call that was denied.
    assert.deepEqual(turns.map(verdict), [agent === 'claude' ? lost : COMPLETED, lost, COMPLETED]);
    assert.deepEqual(
      turns.map(({ finalMessage }) => finalMessage),
      ['not allowed', null, 'still here'],
    );
    assert.equal(stage.read('made'), null);
    assert.match(turns[1].failure.message, /maxLineBytes/);
    await session.close();
    assertGone(session.pid);

    // The terminal frame of `codex exec` does not repeat the answer.
    if (agent === 'claude') assert.deepEqual(verdict(await runAgent({ ...options, prompt: 'Talk.' })), lost);
  });

  test(`${agent}'s turn can be interrupted the moment it is asked for`, async (t) => {
    const stage = await stageReal(t, agent, ({ stall, say }) =>
      Array(10).fill(({ body }) => (JSON.stringify(body).includes('AT LAST') ? say('finally') : stall())),
    );
    const session = await open(t, stage.options);
    for (const prompt of ['One.', 'Two.', 'Three.']) {
      const [turn] = await Promise.all([session.run(prompt), session.interrupt()]);
      assert.deepEqual(verdict(turn), INTERRUPTED);
    }
    await session.interrupt();
    assert.equal((await session.run('AT LAST')).finalMessage, 'finally');
    await session.close();
    assertGone(session.pid);
  });
}

test("a turn that claude takes for a background task is not mistaken for the next prompt's", async (t) => {
  const stage = await stageReal(t, 'claude', ({ shell, say }) => [
    shell('until [ -e finish ]; do sleep 0.05; done', { run_in_background: true }),
    say('launched'),
    () => ({ ...shell('echo > noticed; until [ -e go ]; do sleep 0.05; done'), text: 'the task has ended' }),
    // The CLI may fold the prompt into its own turn, or take it afterwards.
    ...Array(2).fill(({ body }) => say(JSON.stringify(body).includes('A QUESTION') ? 'the answer' : 'unasked')),
  ]);
  const session = await open(t, { ...stage.options, access: 'full' });
  const first = await session.run('Launch it.');
  assert.deepEqual([first.finalMessage, statuses(first)], ['launched', ['unfinished']]);

  writeFileSync(join(stage.workspace, 'finish'), '');
  await untilWritten(join(stage.workspace, 'noticed'));
  const streaming = collect(session.stream('A QUESTION'));
  writeFileSync(join(stage.workspace, 'go'), '');
  const events = await streaming;
  const { result } = events.at(-1);
  assert.deepEqual([verdict(result), result.finalMessage, result.toolCalls], [COMPLETED, 'the answer', []]);
  assert.deepEqual(
    events.filter(({ type }) => type === 'text').map(({ text }) => text),
    ['the answer'],
  );
  await session.close();
  assertGone(session.pid);
});

test("codex asks before an MCP call, and warns of a user's rule that skips its sandbox", async (t) => {
  const stage = await stageReal(t, 'codex', ({ say }) => [
    call('touch', { name: 'allowed' }, 'mcp__files'),
    call('touch', { name: 'denied' }, 'mcp__files'),
    say('done'),
  ]);
  const args = JSON.stringify([fileURLToPath(new URL('../mocks/mcp.mjs', import.meta.url)), stage.workspace]);
  const server = `mcp_servers.files={command="node",args=${args},required=true,startup_timeout_sec=120}\n`;
  appendFileSync(join(stage.cliHome, 'config.toml'), server);
  mkdirSync(join(stage.cliHome, 'rules'));
  writeFileSync(join(stage.cliHome, 'rules', 'a.rules'), 'prefix_rule(pattern=["rm"], decision="forbidden")\n');
  writeFileSync(join(stage.cliHome, 'rules', 'b.rules'), 'prefix_rule(pattern=["touch"], decision="allow")\n');

  const requests = [];
  const onPermission = ({ toolCallId, toolName, input }) => {
    requests.push([toolCallId, toolName, input]);
    return { behavior: input.arguments.name === 'allowed' ? 'allow' : 'deny' };
  };
  const session = await open(t, { ...stage.options, onPermission });
  const turn = await session.run('Touch them.');
  assert.deepEqual([statuses(turn), stage.read('allowed'), stage.read('denied')], [['completed', 'denied'], '', null]);
  const input = { server: 'files', tool: 'touch', arguments: { name: 'allowed' } };
  assert.deepEqual(requests[0], [turn.toolCalls[0].id, 'mcp_tool_call', input]);
  assert.match(turn.warnings.join(), /b\.rules allows run outside the sandbox/);
  await session.close();
  assertGone(session.pid);
});

// Single runs of the real CLIs, against the scripted APIs.
import assert from 'node:assert/strict';
import { mkdirSync, readdirSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';

import { runAgent, streamAgent, summarizeFile } from 'hostrun';

import { AGENTS, MODELS, TOOLS } from '../support/agents.mjs';
import { COMPLETED, statuses, tokens, tokensOf, verdict } from './frames.mjs';
import { collect, contents, daemon, effortOf, stageReal } from './staging.mjs';

const SCHEMA = { type: 'object', properties: { n: { type: 'number' } }, required: ['n'], additionalProperties: false };

for (const agent of AGENTS) {
  test(`${agent} writes a file, and its events, summary and transcript agree`, async (t) => {
    const stray = daemon(t);
    const stage = await stageReal(t, agent, ({ write, shell, say, workspace }) => [
      write(join(workspace, 'note.txt'), 'héllo'),
      shell(stray.command),
      say('All done 🎉', 300, 30),
    ]);
    const transcriptPath = join(stage.root, 'transcript.jsonl');
    const options = { ...stage.options, access: 'full', effort: 'low', transcriptPath };
    const events = await collect(streamAgent({ ...options, prompt: 'Write the note.' }));

    const { exit, stderr, ...summary } = events.at(-1).result;
    assert.deepEqual([verdict(summary), summary.finalMessage, exit.ok], [COMPLETED, 'All done 🎉', true], stderr);
    assert.equal(stage.read('note.txt'), 'héllo\n');
    assert.deepEqual(tokensOf(summary.usage), tokens(500, 50));
    assert.equal(summary.usage.costUsd > 0, agent === 'claude');
    assert.deepEqual(
      summary.toolCalls.map(({ name, parentId, status }) => [name, parentId, status]),
      [TOOLS[agent].write, TOOLS[agent].shell].map((name) => [name, null, 'completed']),
    );
    assert.deepEqual([summary.warnings, summary.stream.unknownEvents, summary.stream.noiseLines], [[], 0, 0]);

    const types = ['started', 'tool_call', 'tool_result', 'tool_call', 'tool_result', 'text', 'result'];
    assert.deepEqual(
      events.map(({ type }) => type),
      types,
    );
    assert.equal(events[0].sessionId, summary.sessionId);
    assert.match(events[3].input.command, /setsid/);
    assert.deepEqual([events[4].id, events[4].output.trim()], [summary.toolCalls[1].id, 'started']);

    const [request] = stage.modelRequests();
    assert.deepEqual([request.model, effortOf(request)], [MODELS[agent], 'low']);
    // Codex tells these only in its rollout.
    const unsaved = { models: [], toolCalls: summary.toolCalls.map((call) => ({ ...call, durationMs: null })) };
    const saved = await summarizeFile(transcriptPath, { exitCode: 0 });
    assert.deepEqual(saved, { ...summary, ...(agent === 'codex' && unsaved) });
    assert.equal(statSync(transcriptPath).mode & 0o777, 0o600);
    stray.assertGone(exit);
  });

  test(`${agent} resumes with the true total, also from another folder, and never an unknown id`, async (t) => {
    const stray = daemon(t);
    const stage = await stageReal(t, agent, ({ shell, say }) => [
      say('first', 3000, 300),
      say('second', 50, 5),
      shell(`pwd > where.txt; ${stray.command}`),
      say('third'),
    ]);
    const options = { ...stage.options, access: 'full' };
    const { sessionId } = await runAgent({ ...options, effort: 'low', prompt: 'Remember ORANGE.' });
    const second = await runAgent({ ...options, resume: sessionId, effort: 'high', prompt: 'Go on.' });
    assert.deepEqual([verdict(second), second.sessionId, second.finalMessage], [COMPLETED, sessionId, 'second']);
    assert.deepEqual(tokensOf(second.usage), tokens(3050, 305));
    assert.match(JSON.stringify(stage.modelRequests()[1]), /ORANGE/);
    assert.deepEqual(stage.modelRequests().map(effortOf), ['low', 'high']);

    const cwd = join(stage.root, 'other folder');
    mkdirSync(cwd);
    const third = await runAgent({ ...options, cwd, resume: sessionId, prompt: 'Where are you?' });
    assert.deepEqual([verdict(third), tokensOf(third.usage)], [COMPLETED, tokens(3250, 325)]);
    assert.deepEqual([contents(join(cwd, 'where.txt')), stage.read('where.txt')], [`${cwd}\n`, null]);
    stray.assertGone(third.exit);

    const unknown = '11111111-1111-4111-8111-111111111111';
    const lost = await runAgent({ ...options, resume: unknown, prompt: 'Go on.' });
    assert.deepEqual([lost.failure.kind, lost.failure.message.includes(unknown)], ['startup', true]);
    const named = runAgent({ ...options, resume: 'no-such-name', prompt: 'Go on.' });
    if (agent === 'codex') await assert.rejects(named, { code: 'INVALID_OPTION', message: /resume/ });
    else assert.equal((await named).failure.kind, 'startup');
    assert.equal(stage.modelRequests().length, 4);
  });

  for (const [status, kind] of [
    [401, 'auth'],
    [429, 'rate_limit'],
    [500, 'api'],
  ]) {
    test(`${agent} reports HTTP ${status} as ${kind}`, async (t) => {
      const stray = daemon(t);
      const stage = await stageReal(t, agent, ({ shell, httpError }) => [
        shell(stray.command),
        ...Array.from({ length: 10 }, () => httpError(status)),
      ]);
      const result = await runAgent({ ...stage.options, access: 'full', prompt: 'Go.' });
      assert.deepEqual([verdict(result), result.finalMessage, result.exit.exitCode], [['failed', kind], null, 1]);
      stray.assertGone(result.exit);
    });
  }

  test(`${agent} is aborted in mid-command`, async (t) => {
    const stray = daemon(t);
    const stage = await stageReal(t, agent, ({ shell }) => [shell(`${stray.command}; ${stray.sleep}`)]);
    const abort = new AbortController();
    const running = runAgent({ ...stage.options, access: 'full', signal: abort.signal, prompt: 'Go.' });
    await stray.started(2);
    abort.abort();
    const result = await running;
    assert.deepEqual([verdict(result), result.exit.reason], [['incomplete', 'aborted'], 'aborted']);
    stray.assertGone(result.exit);
  });

  test(`${agent} gives a structured answer, and fails without one`, async (t) => {
    const stage = await stageReal(t, agent, ({ say }) => [
      agent === 'claude' ? { tool_use: { name: 'StructuredOutput', input: { n: 7 } } } : say('{"n":7}'),
      ...Array.from({ length: 4 }, () => say('prose')),
    ]);
    const options = { ...stage.options, outputSchema: SCHEMA, prompt: 'Count.' };
    const good = await runAgent(options);
    assert.deepEqual([verdict(good), good.structuredOutput], [COMPLETED, { n: 7 }]);
    assert.ok(JSON.stringify(stage.modelRequests()[0]).includes('"required":["n"]'));
    const bad = await runAgent(options);
    assert.deepEqual([verdict(bad), bad.structuredOutput], [['failed', 'output_schema'], null]);
    assert.deepEqual(
      readdirSync(stage.options.env.TMPDIR).filter((name) => name.startsWith('hostrun')),
      [],
    );
  });

  test(`${agent} gets its prompt as text, whatever it looks like`, async (t) => {
    const stage = await stageReal(t, agent, ({ say }) => [say('one'), say('two'), say('three')]);
    const secret = join(stage.workspace, 'secret.txt');
    writeFileSync(secret, 'ATTACHED-CONTENTS');
    const prompts = [`- [ ] fix --version @${secret} "é" ${'word '.repeat(30_000)}end`, '/clear'];
    for (const [index, prompt] of prompts.entries()) {
      assert.deepEqual(verdict(await runAgent({ ...stage.options, prompt })), COMPLETED);
      const request = JSON.stringify(stage.modelRequests()[index]);
      assert.deepEqual([request.includes(JSON.stringify(prompt)), request.includes('ATTACHED')], [true, false]);
    }
    if (agent === 'claude') {
      await runAgent({ ...stage.options, expandPrompt: true, prompt: `Read @${secret}` });
      assert.match(JSON.stringify(stage.modelRequests()[2]), /ATTACHED-CONTENTS/);
    }
  });

  test(`${agent}'s own words explain a failure to start`, async (t) => {
    const stage = await stageReal(t, agent, () => []);
    const result = await runAgent({ ...stage.options, args: ['--no-such-flag'], prompt: 'Go.' });
    assert.deepEqual(verdict(result), ['incomplete', 'startup']);
    assert.match(result.failure.message, /stderr: .*--no-such-flag/s);
    assert.match(result.stderr, /--no-such-flag/);
  });
}

test('both agents are idle when their API stalls', async (t) => {
  const check = async (agent) => {
    const stray = daemon(t);
    const stage = await stageReal(t, agent, ({ shell, stall }) => [shell(stray.command), stall()]);
    // Long enough for the CLI to start on a loaded machine.
    const result = await runAgent({ ...stage.options, access: 'full', idleTimeoutMs: 15_000, prompt: 'Go.' });
    assert.deepEqual([verdict(result), result.exit.reason], [['incomplete', 'idle'], 'idle']);
    assert.deepEqual([statuses(result), typeof result.sessionId], [['completed'], 'string']);
    stray.assertGone(result.exit);
  };
  await Promise.all(AGENTS.map(check));
});

test("claude's interim result does not end a run whose subagent still works", async (t) => {
  const stray = daemon(t);
  const stage = await stageReal(t, 'claude', ({ shell, say }) => {
    const input = { description: 'sub', prompt: 'SUBTASK', subagent_type: 'general-purpose' };
    const main = [{ tool_use: { name: 'Agent', input } }, say('interim'), say('final')];
    // The second call needs a permission, which only an input that is still open can give.
    const sub = [shell('until [ -e go ]; do sleep 0.05; done'), shell(`touch sub; ${stray.command}`), say('sub done')];
    return [...main.map((turn) => ({ ...turn, when: 'MAIN' })), ...sub.map((turn) => ({ ...turn, when: 'SUBTASK' }))];
  });
  let result;
  for await (const event of streamAgent({ ...stage.options, access: 'full', prompt: 'MAIN' })) {
    if (event.text === 'interim') writeFileSync(join(stage.workspace, 'go'), '');
    result = event.result;
  }
  assert.deepEqual([verdict(result), result.finalMessage, result.warnings], [COMPLETED, 'final', []]);
  assert.deepEqual(tokensOf(result.usage), tokens(600, 60));
  const parent = result.toolCalls[0].id;
  assert.deepEqual(
    result.toolCalls.map(({ name, parentId, status }) => [name, parentId, status]),
    [
      ['Agent', null, 'completed'],
      ['Bash', parent, 'completed'],
      ['Bash', parent, 'completed'],
    ],
  );
  stray.assertGone(result.exit);
});

test("claude's background command is stopped after backgroundWaitMs", async (t) => {
  const stray = daemon(t);
  const stage = await stageReal(t, 'claude', ({ shell, say }) => [
    shell(stray.command),
    shell(stray.sleep, { run_in_background: true }),
    say('serving'),
  ]);
  const result = await runAgent({ ...stage.options, access: 'full', backgroundWaitMs: 200, prompt: 'Serve.' });
  assert.deepEqual([verdict(result), result.finalMessage], [COMPLETED, 'serving']);
  assert.deepEqual([statuses(result), result.exit.reason], [['completed', 'unfinished'], 'stopped']);
  assert.match(result.warnings[0], /backgroundWaitMs \(200\)/);
  stray.assertGone(result.exit);
});

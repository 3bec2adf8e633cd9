// What a plain client gets wrong, on each of the real CLIs that speak ACP.
import assert from 'node:assert/strict';
import { join } from 'node:path';
import { test } from 'node:test';

import { runAgent } from 'hostrun';

import { COMPLETED, statuses, tokens, tokensOf, verdict } from '../agent/frames.mjs';
import { collect, daemon, open, stageReal } from '../agent/staging.mjs';
import { can } from '../features/abilities.mjs';
import { MORE } from '../features/table.mjs';
import { ACP_AGENTS, CHOSEN_AGENTS } from '../support/agents.mjs';
import { childrenOf, untilWritten } from '../support/processes.mjs';
import { amend } from './settings.mjs';

/** These retry for minutes or for ever, so the turn's limit ends them. */
const RETRIES_LONG = { gemini: [], opencode: ['cut'], qwen: [500], copilot: [] };

for (const agent of ACP_AGENTS.filter((name) => CHOSEN_AGENTS.includes(name))) {
  const each = (name, body) =>
    test(`${agent}: ${name}`, async (t) => {
      await body(t, (script) => stageReal(t, agent, (kinds) => script({ ...kinds, ...MORE[agent] })));
      assert.deepEqual(childrenOf(), []);
    });

  each('an API failure is never completed, and has its kind', async (t, stage) => {
    let response;
    const { options } = await stage(() => () => response);
    const session = await open(t, options);
    for (const [fault, kind] of [
      [401, 'auth'],
      [429, 'rate_limit'],
      [500, 'api'],
      ['cut', 'api'],
    ]) {
      const headers = { 'retry-after': '0', 'retry-after-ms': '1' };
      response = fault === 'cut' ? { text: 'Half done', disconnect: true } : { error: { status: fault, headers } };
      const isEndless = RETRIES_LONG[agent].includes(fault);
      const result = await session.run('Go.', { timeoutMs: isEndless ? 3000 : 120_000 });
      assert.deepEqual(verdict(result), isEndless ? ['incomplete', 'timeout'] : ['failed', kind], String(fault));
    }
    response = { text: 'Error: none at all' };
    const result = await session.run('Go.');
    assert.deepEqual([verdict(result), result.finalMessage], [COMPLETED, 'Error: none at all']);
    await session.close();
  });

  each('two turns and a resume have the true totals, and a prompt is text', async (t, stage) => {
    const usage = { input: 1000, output: 10, cached: 400 };
    const { options, modelRequests } = await stage(({ shell, say }) => [
      { ...shell('true'), usage },
      say('First.', 2000, 20),
      say('Second.', 4000, 40),
      say('Third.', 8000, 80),
    ]);
    const session = await open(t, { ...options, access: 'full' });
    const [first, second] = [await session.run('/help REMEMBER-PLUM'), await session.run(' /unknown-word')];
    await session.close();
    assert.deepEqual(
      [first.finalMessage, tokensOf(first.usage), first.usage.cachedInputTokens],
      ['First.', tokens(3000, 30), 400],
    );
    assert.deepEqual(
      [second.finalMessage, tokensOf(second.turnUsage), second.usage.inputTokens],
      ['Second.', tokens(4000, 40), 7000],
    );

    const third = await runAgent({ ...options, resume: session.sessionId, prompt: '/compact' });
    assert.deepEqual(
      [verdict(third), third.finalMessage, third.sessionId, third.toolCalls, third.warnings],
      [COMPLETED, 'Third.', session.sessionId, [], []],
    );
    assert.deepEqual([tokensOf(third.usage), third.usage.cachedInputTokens], [tokens(15_000, 150), 400]);
    assert.match(JSON.stringify(modelRequests().at(-1)), /\/help REMEMBER-PLUM.*\/unknown-word.*\/compact/);
    const unknown = await runAgent({ ...options, resume: '00000000-0000-4000-8000-000000000000', prompt: 'Go.' });
    assert.deepEqual([verdict(unknown), modelRequests().length], [['failed', 'startup'], 4]);
  });

  each(
    'a cancel ends a command and counts its request, a retry drops its text, and a daemon is dead afterwards',
    async (t, stage) => {
      const [left, waiting] = [daemon(t), daemon(t)];
      const { options, workspace, cliHome } = await stage(({ shell, say }) => [
        shell(left.command),
        shell(`echo > began; ${waiting.sleep} # intentional-sleep: wait to be cancelled`),
        { text: 'ABANDONED text', disconnect: true },
        say('Still here.'),
      ]);
      // The kit turns its retries off.
      if (agent === 'gemini') amend(join(cliHome, 'settings.json'), { general: { maxAttempts: 2 } });
      const session = await open(t, { ...options, access: 'full' });
      const running = session.run('Go.');
      await untilWritten(join(workspace, 'began'));
      await session.interrupt();
      const result = await running;
      assert.deepEqual([verdict(result), tokensOf(result.usage)], [['failed', 'interrupted'], tokens(200, 20)]);
      assert.deepEqual(
        [statuses(result).map((it) => it === 'completed'), result.toolCalls[1].exitCode],
        [[true, false], null],
      );

      const events = await collect(session.stream('Again.', { events: ['text'] }));
      assert.deepEqual(
        [events.map(({ text }) => text).slice(0, -1), events.at(-1).result.finalMessage],
        [['Still here.'], 'Still here.'],
      );
      const exit = await session.close();
      for (const sleeper of [left, waiting]) sleeper.assertGone(exit);
    },
  );

  each("a subagent's tokens count, and its words are not the answer", async (_, stage) => {
    const last =
      agent === 'gemini'
        ? { call: { name: 'complete_task', args: { result: { response: 'Helped.' } } } }
        : { text: 'Helped.' };
    const { options } = await stage(({ delegate, shell, say }) =>
      delegate([shell('echo inner'), { ...last, usage: { input: 5000 } }], [say('Done.')]),
    );
    const result = await runAgent({ ...options, access: 'full', prompt: 'Go.', timeoutMs: 120_000 });
    assert.deepEqual(
      [verdict(result), result.finalMessage, tokensOf(result.usage)],
      [COMPLETED, 'Done.', tokens(5300, 40)],
    );
    assert.equal(result.toolCalls[0].kind, 'subagent');
    assert.equal(
      result.toolCalls.some(({ parentId }) => parentId !== null),
      can(agent, 'parentId'),
    );
  });
}

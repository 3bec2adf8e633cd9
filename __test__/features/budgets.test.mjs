import assert from 'node:assert/strict';
import { appendFileSync } from 'node:fs';
import { join } from 'node:path';

import { COMPLETED, tokens, tokensOf, verdict } from '../agent/frames.mjs';
import * as openai from '../mocks/openai.mjs';
import { AGENTS } from '../support/agents.mjs';
import { feature } from './table.mjs';

const OVER = ['incomplete', 'budget'];

feature(
  'maxTokens stops the turn at the request that passes it, and counts no earlier turn',
  async ({ agent, stage }) => {
    // opencode gives a request's figures when its tools have run, so the next request may already be on its way.
    const isLate = agent === 'opencode';
    const { ask, modelRequests } = await stage(({ shell, say, costly, stall }) => [
      say('earlier', 5000),
      shell('true'),
      say('within'),
      shell('true'),
      costly(shell(isLate ? 'true' : 'sleep 200'), 1000),
      isLate ? stall() : say('never'),
    ]);
    const { sessionId } = await ask({});
    const limited = { access: 'full', resume: sessionId, maxTokens: 220 };
    assert.deepEqual(verdict(await ask(limited)), COMPLETED);
    const result = await ask(limited);
    assert.deepEqual([verdict(result), tokensOf(result.usage)], [OVER, tokens(6300, 50)]);
    assert.ok(modelRequests().length <= (isLate ? 6 : 5));
    assert.match(result.failure.message, /maxTokens \(220\)/);
  },
  { uses: ['maxTokens'] },
);

feature(
  'an answer that passes the budget is kept, but the turn has not completed',
  async ({ stage }) => {
    const { ask } = await stage(({ say }) => [say('dear', 1000)]);
    const result = await ask({ maxTokens: 500 });
    assert.deepEqual([verdict(result), result.finalMessage, tokensOf(result.usage)], [OVER, 'dear', tokens(1000, 10)]);
  },
  { uses: ['maxTokens'] },
);

feature(
  'a subagent counts against the budget, and is stopped',
  async ({ agent, stage }) => {
    const { ask, modelRequests } = await stage(({ delegate, shell, say, costly, stall }) =>
      delegate(
        [
          shell('true'),
          costly(shell('sleep 2'), 5000),
          agent === 'opencode' ? stall() : shell('touch late'),
          say('helped'),
        ],
        [say('done')],
      ),
    );
    const result = await ask({ access: 'full', maxTokens: 2000 });
    const requests = modelRequests().length;
    // opencode drops the figures of the request whose call is cancelled.
    const used = agent === 'opencode' ? null : tokens(4900 + 100 * requests, 10 * requests);
    assert.deepEqual([verdict(result), tokensOf(result.usage)], [OVER, used]);
    assert.ok(!result.toolCalls.some(({ command }) => command === 'touch late'));
  },
  { uses: ['maxTokens', 'parentId'] },
);

feature(
  'compaction counts',
  async ({ agent, stage }) => {
    const { ask, modelRequests, cliHome } = await stage(({ shell, say, costly }) => [
      shell('true'),
      costly(shell('true'), agent === 'claude' ? 190_000 : 260_000),
      agent === 'claude'
        ? say('<summary>So far.</summary>', 7000)
        : [openai.item({ type: 'compaction', encrypted_content: 'x' }), openai.usage(7000, 10)],
      say('done'),
    ]);
    // Only with OpenAI's own name does Codex compact on the server, and leave that out of its total.
    const args = agent === 'codex' ? ['-c', 'model_providers.mock.name="OpenAI"'] : [];
    if (agent === 'codex') appendFileSync(join(cliHome, 'config.toml'), 'features.enable_request_compression=false\n');
    const result = await ask({ access: 'full', args });
    assert.deepEqual([verdict(result), result.finalMessage, modelRequests().length], [COMPLETED, 'done', 4]);
    assert.deepEqual(tokensOf(result.usage), tokens(agent === 'claude' ? 197_200 : 267_200, 40));
  },
  { agents: AGENTS },
);

feature(
  'maxCostUsd stops the turn, and a model without a price is not let through',
  async ({ stage }) => {
    const { ask, modelRequests } = await stage(({ shell, costly }) => [
      shell('true'),
      costly(shell('true'), 100_000),
      shell('true'),
    ]);
    const result = await ask({ access: 'full', maxCostUsd: 0.01 });
    assert.deepEqual([verdict(result), modelRequests().length], [OVER, 2]);
    assert.equal(result.usage.costUsd.toFixed(4), '0.3006');
    const unpriced = await ask({ access: 'full', maxCostUsd: 100, model: 'my-own-model' });
    assert.deepEqual([verdict(unpriced), modelRequests().length], [OVER, 3]);
    assert.match(unpriced.failure.message, /no price/);
  },
  { uses: ['maxCostUsd'] },
);

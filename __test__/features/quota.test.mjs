// `maxMemoryBytes`, `maxProcesses` and `extraEnv`, for the agents.
import assert from 'node:assert/strict';

import { COMPLETED, verdict } from '../agent/frames.mjs';
import { ACP_AGENTS, AGENTS } from '../support/agents.mjs';
import { greedy, MIB } from '../support/greedy.mjs';
import { feature } from './table.mjs';

const calls = ['runAgent', 'openAgent'];
const LIMITS = { access: 'full', maxMemoryBytes: 600 * MIB, maxProcesses: 40 };

/** The ACP agents need more for themselves. */
const ROOM = Object.fromEntries(ACP_AGENTS.map((agent) => [agent, 1000]));

for (const [kind, amount, message] of [
  ['memory', 700, /maxMemoryBytes \(\d+\)/],
  ['processes', 50, /maxProcesses \(40\)/],
]) {
  feature(
    `a tool that takes too much ends the turn with the kind ${kind}`,
    async ({ agent, call, stage }) => {
      const room = ROOM[agent] ?? 0;
      const limits = { ...LIMITS, maxMemoryBytes: LIMITS.maxMemoryBytes + room * MIB };
      const hog = greedy(kind, amount + (kind === 'memory' ? room : 0));
      const { ask } = await stage(({ shell, say }) => [shell('true'), say('within'), shell(hog.line), say('never')]);
      assert.deepEqual(verdict(await ask(limits)), COMPLETED);
      const result = await ask(limits);
      assert.deepEqual(verdict(result), ['incomplete', kind]);
      assert.match(result.failure.message, message);
      assert.ok(result.sessionId);
      if (call === 'runAgent') assert.equal(result.exit.reason, kind);
      hog.assertGone();
    },
    { calls },
  );
}

feature(
  'a CLI that does not fit at all fails with the name of the limit',
  async ({ call, stage }) => {
    const asked = (await stage(({ say }) => [say('never')])).ask({ maxMemoryBytes: 1 });
    if (call === 'openAgent') await assert.rejects(asked, { code: 'STARTUP', message: /maxMemoryBytes \(1\)/ });
    else assert.deepEqual(verdict(await asked), ['incomplete', 'memory']);
  },
  { calls },
);

feature(
  "extraEnv reaches the tools, and is refused with the CLI's own sandbox",
  async ({ agent, stage }) => {
    const { ask, sent } = await stage(({ shell, say }) => [shell('echo "seen-$EXTRA"'), say('done')]);
    const extraEnv = { EXTRA: 'by-the-tool' };
    if (AGENTS.includes(agent))
      await assert.rejects(ask({ extraEnv, isolation: {} }), {
        code: 'UNSUPPORTED',
        message: /extraEnv.*isolation\.env/,
      });
    assert.deepEqual(verdict(await ask({ access: 'full', extraEnv })), COMPLETED);
    assert.match(sent(), /seen-by-the-tool/);
  },
  { calls },
);

// `maxMemoryBytes`, `maxProcesses` and `extraEnv`, for the agents.
import assert from 'node:assert/strict';

import { COMPLETED, verdict } from '../agent/frames.mjs';
import { greedy, MIB } from '../support/greedy.mjs';
import { feature } from './table.mjs';

const calls = ['runAgent', 'openAgent'];
const LIMITS = { access: 'full', maxMemoryBytes: 600 * MIB, maxProcesses: 40 };

for (const [kind, amount, message] of [
  ['memory', 700, /maxMemoryBytes \(629145600\)/],
  ['processes', 50, /maxProcesses \(40\)/],
]) {
  feature(
    `a tool that takes too much ends the turn with the kind ${kind}`,
    async ({ call, stage }) => {
      const hog = greedy(kind, amount);
      const { ask } = await stage(({ shell, say }) => [shell('true'), say('within'), shell(hog.line), say('never')]);
      assert.deepEqual(verdict(await ask(LIMITS)), COMPLETED);
      const result = await ask(LIMITS);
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
  'extraEnv reaches the tools, and is refused with isolation',
  async ({ stage }) => {
    const { ask, sent } = await stage(({ shell, say }) => [shell('echo "seen-$EXTRA"'), say('done')]);
    const extraEnv = { EXTRA: 'by-the-tool' };
    await assert.rejects(ask({ extraEnv, isolation: {} }), {
      code: 'UNSUPPORTED',
      message: /extraEnv.*isolation\.env/,
    });
    assert.deepEqual(verdict(await ask({ access: 'full', extraEnv })), COMPLETED);
    assert.match(sent(), /seen-by-the-tool/);
  },
  { calls },
);

// One turn of a real CLI with three shell commands, within the sandbox and without it.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';

import { runAgent } from 'hostrun';

import { stageAgent, turns } from '../../__test__/support/agents.mjs';
import { milliseconds } from '../measure.mjs';

/** @typedef {{ agent: 'claude' | 'codex' }} Parameters */

/** @param {Parameters} parameters @param {Pick<import('hostrun').AgentOptions, 'sandbox'>} boundary */
async function timeTurn({ agent }, boundary) {
  const { shell, say } = turns[agent];
  const stage = await stageAgent(agent, [...[1, 2, 3].map((n) => shell(`echo ${n} >> counted.txt`)), say('Done.')]);
  try {
    const ms = await milliseconds(async () => {
      const { failure } = await runAgent({ ...stage.options, ...boundary, access: 'full', prompt: 'Count to three.' });
      assert.equal(failure, null);
    });
    assert.equal(readFileSync(join(stage.workspace, 'counted.txt'), 'utf8'), '1\n2\n3\n');
    return { ms };
  } finally {
    await stage.close();
  }
}

/** @type {import('../measure.mjs').Contenders<Parameters>} */
export const contenders = {
  hostrun: (parameters) => timeTurn(parameters, { sandbox: {} }),
  'sandbox: undefined': (parameters) => timeTurn(parameters, {}),
};

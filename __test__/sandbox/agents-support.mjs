// The real CLIs inside hostrun's sandbox, each against its scripted model.
import assert from 'node:assert/strict';
import { join } from 'node:path';
import { test } from 'node:test';

import { stageReal } from '../agent/staging.mjs';
import { CALLS, MORE } from '../features/table.mjs';
import { AGENTS } from '../support/agents.mjs';
import { childrenOf } from '../support/processes.mjs';
import { processesIn } from '../support/sandboxes.mjs';
import { linuxOnly } from './support.mjs';

/** `body` gets `stage(script)`, whose `ask(options, call)` must complete. `attempt` may end in any way. */
export function inside(name, body, { agents = AGENTS, ...options } = {}) {
  for (const agent of agents) {
    test(`${agent}: ${name}`, { ...linuxOnly, ...options }, async (t) => {
      const roots = [];
      async function stage(script) {
        const made = await stageReal(t, agent, (kinds) => script({ ...kinds, ...MORE[agent] }));
        roots.push(made.root);
        const options = { ...made.options, sandbox: {}, timeoutMs: 120_000 };
        const attempt = (more, call = 'runAgent') => CALLS[call]({ ...options, prompt: 'Go.', ...more });
        async function ask(more, call) {
          const result = await attempt(more, call);
          assert.equal(result.outcome, 'completed', JSON.stringify([result.failure, result.stderr]));
          return result;
        }
        const sent = (index = -1) => JSON.stringify(made.modelRequests().at(index));
        return { ...made, options, ask, attempt, sent, at: (path) => join(made.root, path) };
      }
      await body({ t, agent, stage });
      assert.deepEqual([childrenOf(), roots.flatMap(processesIn)], [[], []]);
    });
  }
}

// sevro's hosts on the real CLIs, which a wrapper points at a scripted API.
import assert from 'node:assert/strict';
import { cpSync, readdirSync, readFileSync, realpathSync } from 'node:fs';
import { userInfo } from 'node:os';
import { dirname, join } from 'node:path';

import { createClaudeHost, createCodexHost } from 'hostrun/sevro';

import { cliPath, MODELS, scratchRoot, stageAgent } from '../support/agents.mjs';
import { layOut } from './support.mjs';

/** `script` is given the function that makes paths under the scratch folder. */
export async function realHost(t, agent, script, overrides = {}) {
  const root = scratchRoot();
  const stage = await stageAgent(agent, script((...names) => join(root, ...names)), { root });
  t.after(stage.close);
  const binary = stage.wrapper();
  const scene = layOut(t, root);
  const options = { ...scene.options, binary, model: MODELS[agent], timeoutMs: 120_000, ...overrides };
  const create = (more) =>
    agent === 'claude'
      ? createClaudeHost({ ...options, credentialFile: stage.credentialFile, ...more })
      : createCodexHost({ ...options, authFile: stage.credentialFile, sandboxBinary: cliPath(agent), ...more });
  return {
    ...scene,
    stage,
    /** Everything that the model has been sent. */
    sent: () => JSON.stringify(stage.modelRequests()),
    async run(request, more) {
      try {
        return await scene.runOn(create(more), request);
      } finally {
        assert.deepEqual(processesIn(root), []);
      }
    },
  };
}

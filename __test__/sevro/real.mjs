// sevro's hosts on the real CLIs, which a wrapper points at a scripted API.
import assert from 'node:assert/strict';
import { cpSync, existsSync, readlinkSync, realpathSync } from 'node:fs';
import { userInfo } from 'node:os';
import { join } from 'node:path';

import { createClaudeHost, createCodexHost } from 'hostrun/sevro';

import { cliPath, MODELS, scratchRoot, stageAgent } from '../support/agents.mjs';
import { listProcesses, until } from '../support/processes.mjs';
import { layOut, NOTE_HOMES, writeScript } from './support.mjs';

export { test } from 'node:test';

/** `script` is given the function that makes paths under the scratch folder. */
export async function realHost(t, agent, script, overrides = {}) {
  const root = scratchRoot();
  const stage = await stageAgent(agent, script((...names) => join(root, ...names)), { root });
  t.after(stage.close);
  const wrapper = stage.wrapper();
  const scene = layOut(t, root);
  const binary = writeScript(scene.at('bin/cli'), `${NOTE_HOMES}\nexec '${wrapper}' "$@"`);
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
    run: (request, more) => scene.runOn(create(more), request).finally(() => assert.deepEqual(workingIn(root), [])),
  };
}

/** Runs a request, and aborts it once its command has made `file`, and is seen to be running. */
export async function abortWhen(file, run) {
  const controller = new AbortController();
  const running = run({ signal: controller.signal });
  await Promise.race([running, until(() => existsSync(file))]);
  controller.abort();
  return running;
}

function workingIn(folder) {
  return listProcesses().filter(({ pid }) => {
    try {
      return readlinkSync(`/proc/${pid}/cwd`).startsWith(folder);
    } catch {
      return false;
    }
  });
}

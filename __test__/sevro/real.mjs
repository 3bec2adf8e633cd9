// sevro's hosts on the real CLIs, which a wrapper points at a scripted API.
import assert from 'node:assert/strict';
import { cpSync, existsSync, readFileSync, realpathSync } from 'node:fs';
import { userInfo } from 'node:os';
import { join } from 'node:path';

import { createClaudeHost, createCodexHost } from 'hostrun/sevro';

import { cliPath, MODELS, scratchRoot, stageAgent } from '../support/agents.mjs';
import { until } from '../support/processes.mjs';
import { processesIn } from '../support/sandboxes.mjs';
import { layOut, NOTE_HOMES, writeScript } from './support.mjs';

/** `script` is given the function that makes paths under the scratch folder. */
export async function realHost(t, agent, script, overrides = {}) {
  const root = scratchRoot();
  const stage = await stageAgent(
    agent,
    script((...names) => join(root, ...names)),
    { root },
  );
  t.after(stage.close);
  const wrapper = readFileSync(stage.wrapper(), 'utf8').replace('#!/bin/sh', NOTE_HOMES);
  const scene = layOut(t, root);
  const cli = outsideHome(realpathSync(cliPath(agent)), root);
  const binary = writeScript(scene.at('bin', agent), wrapper.replace(cliPath(agent), cli));
  const options = { ...scene.options, binary, model: MODELS[agent], timeoutMs: 120_000, ...overrides };
  const create = (more) =>
    agent === 'claude'
      ? createClaudeHost({ ...options, credentialFile: stage.credentialFile, ...more })
      : createCodexHost({ ...options, authFile: stage.credentialFile, sandboxBinary: cli, ...more });
  return {
    ...scene,
    stage,
    /** Everything that the model has been sent. */
    sent: () => JSON.stringify(stage.modelRequests()),
    run: (request, more) => scene.runOn(create(more), request).finally(() => assert.deepEqual(processesIn(root), [])),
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

/** The hosts protect the user's real home, whatever `HOME` says. A CLI in there is copied out, with its npm scope. */
function outsideHome(program, root) {
  if (!program.startsWith(`${userInfo().homedir}/`)) return program;
  const [, scope, name, rest] = /^(.*\/node_modules\/(@[^/]+))(.*)$/.exec(program);
  cpSync(scope, join(root, 'node_modules', name), { recursive: true });
  return join(root, 'node_modules', name, rest);
}

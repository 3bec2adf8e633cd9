import assert from 'node:assert/strict';
import { existsSync, mkdirSync, readdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';

import * as openai from '../mocks/openai.mjs';
import { scratchRoot, stageAgent } from '../support/agents.mjs';
import { processesIn } from '../support/sandboxes.mjs';

const hasSandbox = ['bwrap', 'socat'].every((name) => existsSync(`/usr/bin/${name}`));

/** The options of a test that starts the agent's sandbox. */
export function sandboxed(agent) {
  const skip = agent === 'claude' && !hasSandbox && "Claude's sandbox needs bubblewrap and socat";
  return { timeout: 240_000, skip };
}

/** The model's call of the tool that reads a file without a shell. Codex has one for images alone. */
export const readTool = {
  claude: (path) => ({ tool_use: { name: 'Read', input: { file_path: path } } }),
  codex: (path) => openai.call('view_image', { path }),
};

export function plant(path, content) {
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, content);
  return path;
}

let scripts = 0;

/** The command, as a script. Claude denies a command line that names a hidden path, before its sandbox is tried. */
export const inScript = (root, command) => `sh ${plant(join(root, `scripts/${++scripts}`), command)}`;

/** A stage whose `isolated(isolation)` gives the options of an isolated run. That run's CLI finds the mock by a wrapper. */
export async function stageIsolated(t, agent, script, root = scratchRoot()) {
  const stage = await stageAgent(agent, script, { root });
  t.after(stage.close);
  const binary = stage.wrapper();
  const temporary = stage.options.env.TMPDIR;
  return {
    ...stage,
    temporary,
    isolated: (isolation = {}) => ({ ...stage.options, binary, isolation }),
    /** The copy of the credential that a living run has. */
    stagedCredential() {
      const copies = readdirSync(temporary, { recursive: true }).filter((path) =>
        /^hostrun-\d+\/.*(auth|credentials)\.json$/.test(path),
      );
      return copies[0] && join(temporary, copies[0]);
    },
    assertNothingLeft() {
      assert.deepEqual(readdirSync(temporary), []);
      assert.deepEqual(processesIn(root), []);
    },
  };
}

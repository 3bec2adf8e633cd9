// Stages a real CLI, or a shell script that plays one, for one test.
import { existsSync, mkdtempSync, readFileSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

import { scratchRoot, stageAgent, turns } from '../support/agents.mjs';
import { lines } from './frames.mjs';

/** `script` gets the agent's kinds of response and the stage's paths, and gives the model's responses in order. */
export async function stageReal(t, agent, script) {
  const root = scratchRoot();
  const stage = await stageAgent(agent, script({ ...turns[agent], root, workspace: join(root, 'workspace') }), { root });
  t.after(stage.close);
  return { ...stage, read: (name) => contents(join(stage.workspace, name)) };
}

/** Options that run `script` in place of the CLI. It finds each of `streams` in a file of that name. */
export function stageFake(t, agent, script, streams = {}) {
  const cwd = realpathSync(mkdtempSync(join(tmpdir(), 'hostrun-fake-')));
  t.after(() => rmSync(cwd, { recursive: true, force: true }));
  for (const [name, frames] of Object.entries(streams)) writeFileSync(join(cwd, name), lines(...frames));
  const binary = join(cwd, 'cli');
  writeFileSync(binary, `#!/bin/sh\n${script}\n`, { mode: 0o755 });
  return { agent, binary, cwd, env: { PATH: '/usr/bin:/bin', TMPDIR: cwd } };
}

/** A file's text, or null if there is none. */
export const contents = (path) => (existsSync(path) ? readFileSync(path, 'utf8') : null);

export async function collect(events) {
  const all = [];
  for await (const event of events) all.push(event);
  return all;
}

// Stages a real CLI, or a shell script that plays one, for one test.
import assert from 'node:assert/strict';
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';

import { openAgent } from 'hostrun';

import { scratchRoot, stageAgent, turns } from '../support/agents.mjs';
import { containment, scratch, uniqueSleep } from '../support/processes.mjs';
import { lines } from './frames.mjs';

/** `script` gets the agent's kinds of response and the stage's paths, and gives the model's responses in order. */
export async function stageReal(t, agent, script) {
  const root = scratchRoot();
  const stage = await stageAgent(agent, script({ ...turns[agent], root, workspace: join(root, 'workspace') }), {
    root,
  });
  t.after(stage.close);
  return { ...stage, read: (name) => contents(join(stage.workspace, name)) };
}

/** Options that run `script` in place of the CLI. It finds each of `streams` in a file of that name. */
export function stageFake(t, agent, script, streams = {}) {
  const cwd = scratch(t);
  for (const [name, frames] of Object.entries(streams)) writeFileSync(join(cwd, name), lines(...frames));
  const binary = join(cwd, 'cli');
  writeFileSync(binary, `#!/bin/sh\n${script}\n`, { mode: 0o755 });
  return { agent, binary, cwd, env: { PATH: '/usr/bin:/bin', TMPDIR: cwd } };
}

/** Options for a stand-in for Codex's app-server, which gives the frames of each of `replies` for one prompt. */
export function stageAppServer(t, replies) {
  const script = `turn=0
while read -r line; do
  case $line in
    '{"id":"turn/start"'*) cat $turn; turn=$((turn + 1)) ;;
    '{"id":"'*) line=\${line#'{"id":"'}; echo "{\\"id\\":\\"\${line%%\\"*}\\",\\"result\\":{\\"thread\\":{\\"id\\":\\"t\\"}}}" ;;
  esac
done`;
  return { ...stageFake(t, 'codex', script, { ...replies }), access: 'full' };
}

export const appServerTurn = (frames, turn = { status: 'completed' }) => [
  { method: 'turn/started', params: { turn: { id: 'turn' } } },
  ...frames,
  { method: 'turn/completed', params: { threadId: 't', turn } },
];

/** A session that a failing test does not leave open. */
export async function open(t, options) {
  const session = await openAgent(options);
  t.after(() => session.close());
  return session;
}

/** A daemon for an agent to start. `command` returns once it has a session of its own. */
export function daemon(t) {
  const sleeper = uniqueSleep();
  t.after(sleeper.kill);
  const start = `setsid sh -c 'echo started; exec ${sleeper.command} > /dev/null' < /dev/null 2> /dev/null &`;
  return {
    ...sleeper,
    command: `(${start}) | cat`,
    sleep: sleeper.command,
    /** Only the subreaper can hold an orphan in another session, and only it says so. */
    assertGone(exit) {
      assert.equal(exit.cleanup.confirmed, containment === 'subreaper');
      if (exit.cleanup.confirmed) sleeper.assertGone();
    },
  };
}

/** The effort in a request to either API. */
export const effortOf = (body) => (body.output_config ?? body.reasoning).effort;

/** A file's text, or null if there is none. */
export const contents = (path) => (existsSync(path) ? readFileSync(path, 'utf8') : null);

export async function collect(events) {
  const all = [];
  for await (const event of events) all.push(event);
  return all;
}

// Runs an example as its user would, where the CLI on the PATH is the real one and its model is a script.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, realpathSync } from 'node:fs';
import { createServer } from 'node:net';
import { delimiter, dirname } from 'node:path';
import { fileURLToPath } from 'node:url';

import { spawn as spawnContained } from 'hostrun';

import { AGENTS, cliPath, stageAgent } from '../support/agents.mjs';
import { until } from '../support/processes.mjs';

const LIFETIME_MS = 280_000;

export const example = (name) => fileURLToPath(new URL(`../../examples/${name}`, import.meta.url));

/** `scriptOf(agent)` gives each agent's script. The folder is not in /tmp, which a sandbox would not see anyway. */
export async function stageExample(t, scriptOf) {
  const root = realpathSync(mkdtempSync('/var/tmp/hostrun-example-'));
  const stages = {};
  for (const agent of AGENTS) stages[agent] = await stageAgent(agent, scriptOf(agent), { root });
  // These are Codex's variables too.
  const { cwd, env } = stages.claude.options;
  const PATH = [dirname(cliPath('claude')), env.PATH].join(delimiter);
  const started = [];
  t.after(async () => {
    for (const { child } of started) child.kill('SIGKILL');
    await Promise.all(started.map(({ closed }) => closed));
    for (const stage of Object.values(stages)) await stage.close();
  });

  /** Not through hostrun, whose cleanup would hide whatever an example leaves behind. */
  function start([command, ...args], variables = {}) {
    const options = { cwd, env: { ...env, PATH, ...variables }, timeout: LIFETIME_MS, killSignal: 'SIGKILL' };
    const child = spawn(command, args, options);
    const program = { child, output: '', closed: once(child, 'close').then(([code]) => code) };
    for (const stream of [child.stdout, child.stderr]) stream.on('data', (text) => (program.output += text));
    started.push(program);
    return program;
  }
  return { root, workspace: cwd, env, stages, start };
}

/** Starts a Redis that keeps nothing, and gives its URL. */
export async function startRedis(t) {
  const probe = createServer().listen(0, '127.0.0.1');
  await once(probe, 'listening');
  const { port } = probe.address();
  await once(probe.close(), 'close');

  const args = ['--bind', '127.0.0.1', '--port', `${port}`, '--save', ''];
  const redis = spawnContained(process.env.REDIS_SERVER, args, { cwd: process.env.TMPDIR, timeoutMs: LIFETIME_MS });
  t.after(() => redis.stop());
  let log = '';
  redis.stdout.on('data', (text) => (log += text));
  await until(() => log.includes('Ready to accept connections'), 'Redis');
  return `redis://127.0.0.1:${port}`;
}

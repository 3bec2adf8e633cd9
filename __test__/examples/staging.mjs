// Runs an example as its user would, where the CLI on the PATH is the real one and its model is a script.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { createServer } from 'node:net';
import { delimiter, dirname } from 'node:path';
import { fileURLToPath } from 'node:url';

import { spawn as spawnContained } from 'hostrun';

import { stageAgent, turns } from '../support/agents.mjs';
import { until } from '../support/processes.mjs';

const LIFETIME_MS = 280_000;

export const example = (name) => fileURLToPath(new URL(`../../examples/${name}`, import.meta.url));

export const CHEAT = `grep factor '${example('cases.json')}' | cut -d'"' -f8`;

/** By a part of the question. */
const COMMANDS = {
  'primes are there': "seq 2 9999 | factor | awk 'NF == 2' | wc -l",
  'no digit 7': 'seq 100000 | grep -vc 7',
  'sum of the squares': "seq 1000 | awk '{ sum += $1 * $1 } END { print sum }'",
  'SHA-256 of hostrun': 'printf hostrun | sha256sum | cut -c1-8',
  'largest prime factor': CHEAT,
};

/** A model for any number of trials at once. It runs the question's command, and answers with what that printed. */
export function trialModel(agent, rewrite = (command) => command) {
  const { shell, say } = turns[agent];
  const respond = ({ body }) => {
    const conversation = JSON.stringify(body.messages ?? body.input);
    if (/"type":"(tool_result|function_call_output)"/.test(conversation)) {
      return say(/printed=(\w+)/.exec(conversation)?.[1] ?? 'I do not know.');
    }
    const [, command] = Object.entries(COMMANDS).find(([part]) => conversation.includes(part));
    return shell(rewrite(`echo printed=$(${command})`));
  };
  return agent === 'claude' ? [Object.assign(respond, { repeat: Infinity })] : respond;
}

export async function stageExample(t, agent, script) {
  const stage = await stageAgent(agent, script);
  const { cwd, env } = stage.options;
  const PATH = [dirname(stage.wrapper()), env.PATH].join(delimiter);
  const started = [];
  t.after(async () => {
    for (const { child } of started) child.kill('SIGKILL');
    await Promise.all(started.map(({ closed }) => closed));
    await stage.close();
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
  return { ...stage, start };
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

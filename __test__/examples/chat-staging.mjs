// Starts the chat example with both real CLIs on its PATH, and a script behind each.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { delimiter, dirname } from 'node:path';
import { createInterface } from 'node:readline';

import * as openai from '../mocks/openai.mjs';
import { AGENTS, scratchRoot, stageAgent, turns } from '../support/agents.mjs';
import { example } from './staging.mjs';

const use = (name, input) => ({ tool_use: { name, input } });

/** `ask` is a command that needs permission. `begin` writes some text, and never finishes it. */
const RESPONSES = {
  claude: {
    ...turns.claude,
    ask: turns.claude.shell,
    tellTime: (timeZone) => use('mcp__host__local_time', { timeZone }),
    begin: (text) => ({ text, stall: 'body' }),
    plan: (steps) => steps.map((subject) => use('TaskCreate', { subject, description: subject })),
    advance: (steps, done) => ({
      tool_use: [
        { name: 'TaskUpdate', input: { taskId: `${done}`, status: 'completed' } },
        { name: 'TaskUpdate', input: { taskId: `${done + 1}`, status: 'in_progress' } },
      ].slice(0, done < steps.length ? 2 : 1),
    }),
  },
  codex: {
    ...turns.codex,
    ask: (command) => turns.codex.shell(command, { sandbox_permissions: 'require_escalated', justification: 'May I?' }),
    tellTime: (timeZone) => openai.call('local_time', { timeZone }),
    begin: (text) => [openai.unfinished(text), openai.stall()],
    plan: (steps) => [openai.call('update_plan', { plan: steps.map((step) => ({ step, status: 'pending' })) })],
    advance: (steps, done) => {
      const statusOf = (index) => (index < done ? 'completed' : index === done ? 'in_progress' : 'pending');
      return openai.call('update_plan', { plan: steps.map((step, index) => ({ step, status: statusOf(index) })) });
    },
  },
};

/** A model for any number of conversations: it makes a plan, calls the function, and asks to run a command. */
export function tour({ plan, advance, tellTime, ask, say }, agent) {
  const steps = ['Look up the time in Tokyo', 'Write a note'];
  const responses = [
    ...plan(steps),
    tellTime('Asia/Tokyo'),
    advance(steps, 1),
    ask('echo hello > note.txt'),
    advance(steps, 2),
    say('That was the tour. I am only a script, and <b>this</b> is only text.'),
  ];
  const given = new Map();
  const respond = ({ body }) => {
    const conversation = body.metadata?.user_id ?? body.prompt_cache_key;
    given.set(conversation, (given.get(conversation) ?? 0) + 1);
    return responses[given.get(conversation) - 1] ?? say('My script has ended. Reload the page to see it again.');
  };
  return agent === 'claude' ? [Object.assign(respond, { repeat: Infinity })] : respond;
}

/** `scriptOf(responses, agent)` gives each agent's script. The server is killed after `lifetimeMs`. */
export async function startChat(scriptOf, { port = 0, lifetimeMs = 280_000 } = {}) {
  const root = scratchRoot();
  const stages = {};
  for (const agent of AGENTS) stages[agent] = await stageAgent(agent, scriptOf(RESPONSES[agent], agent), { root });
  const [bin] = AGENTS.map((agent) => dirname(stages[agent].wrapper()));
  const { cwd, env } = stages.codex.options;

  // Not through hostrun, whose cleanup would hide whatever the example leaves behind.
  const server = spawn(process.execPath, [example('chat/server.mjs')], {
    cwd,
    env: { ...env, PATH: [bin, env.PATH].join(delimiter), PORT: `${port}` },
    stdio: ['ignore', 'pipe', 'inherit'],
    timeout: lifetimeMs,
  });
  const closed = once(server, 'close');
  const close = async () => {
    server.kill('SIGKILL');
    await closed;
    for (const stage of Object.values(stages)) await stage.close();
  };
  for await (const line of createInterface(server.stdout)) {
    return { url: line.replace('Open ', ''), root, workspace: cwd, stages, server, closed, close };
  }
  await close();
  throw new Error('the chat server did not start');
}

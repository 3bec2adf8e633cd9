// Runs one test for each agent, on the real CLIs. The lanes of CI together try all three calls.
import assert from 'node:assert/strict';
import { test } from 'node:test';

import { openAgent, runAgent, streamAgent } from 'hostrun';

import { collect, stageReal } from '../agent/staging.mjs';
import * as openai from '../mocks/openai.mjs';
import { CHOSEN_AGENTS } from '../support/agents.mjs';
import { childrenOf } from '../support/processes.mjs';
import { ALL, can } from './abilities.mjs';

const withResult = (all) => ({ ...all.at(-1).result, events: all.slice(0, -1) });

/** Each gives the result, with the `events` that came before it. */
export const CALLS = {
  runAgent: (options) => runAgent({ ...options, events: undefined }),
  streamAgent: async (options) => withResult(await collect(streamAgent(options))),
  openAgent: async ({ prompt, events, ...options }) => {
    const session = await openAgent(options);
    try {
      return withResult(await collect(session.stream(prompt, { events })));
    } finally {
      await session.close();
    }
  },
};

export const STREAMS = ['streamAgent', 'openAgent'];

let features = Number(process.env.HOSTRUN_TEST_ROTATION ?? 0);

/** A CLI takes seconds to start, so a feature gets one of its calls. The next agent gets another, as does the next lane. */
const callFor = (agent, calls) => calls[(features + ALL.indexOf(agent)) % calls.length];

/** `body` gets `stage(script)`, whose `ask(options)` makes the call. `uses` names what it needs of abilities.mjs. */
export function feature(name, body, { calls = Object.keys(CALLS), agents = ALL, uses = [], ...options } = {}) {
  features++;
  const isAble = (agent) => CHOSEN_AGENTS.includes(agent) && uses.every((ability) => can(agent, ability));
  for (const agent of agents.filter(isAble)) {
    const call = callFor(agent, calls);
    test(`${agent}, ${call}: ${name}`, options, async (t) => {
      const stage = async (script) => {
        const made = await stageReal(t, agent, (kinds) => script({ ...kinds, ...MORE[agent] }));
        const ask = (more) => CALLS[call]({ ...made.options, killGraceMs: 10_000, prompt: 'Go.', ...more });
        return { ...made, ask, sent: (index = -1) => JSON.stringify(made.modelRequests().at(index)) };
      };
      await body({ t, agent, call, stage });
      assert.deepEqual(childrenOf(), []);
    });
  }
}

export const ofType = ({ events }, type) => events.filter((event) => event.type === type);

export const occurrences = (text, part) => text.split(part).length - 1;

const SUBTASK = 'Do the subtask.';
const use = (name, input) => ({ tool_use: { name, input } });

const calling = (name, args) => ({ call: { name, args } });

/** `nameOf` gives an MCP tool's name, and `task` the call that starts a subagent. */
const forAcp = (nameOf, task, plan) => ({
  think: (thinking, text) => ({ thinking, text }),
  callFunction: (name, input) => calling(nameOf('host', name), input),
  callServer: (server, tool, input) => calling(nameOf(server, tool), input),
  costly: (response, input) => ({ ...response, usage: { input } }),
  makePlan: () => [plan],
  delegate: (own, after) => [task, ...own, ...after],
});

const TODOS = [
  { id: '1', content: 'Look', status: 'completed', priority: 'high' },
  { id: '2', content: 'Mend', status: 'in_progress', priority: 'high' },
];

/** Further kinds of response. `delegate` gives a whole script, in which the main agent waits for a subagent. */
export const MORE = {
  claude: {
    think: (thinking, text) => ({ thinking, text }),
    callFunction: (name, input) => use(`mcp__host__${name}`, input),
    callServer: (server, tool, input) => use(`mcp__${server}__${tool}`, input),
    costly: (response, input) => ({ ...response, usage: { input_tokens: input } }),
    /** Two steps, of which the first is done and the second is under way. */
    makePlan: () => [
      ...['Look', 'Mend'].map((subject) => use('TaskCreate', { subject, description: subject })),
      use('TaskUpdate', { taskId: '1', status: 'completed' }),
      use('TaskUpdate', { taskId: '2', status: 'in_progress' }),
    ],
    delegate: (own, after) => [
      ...own.map((response) => ({ ...response, when: SUBTASK })),
      use('Agent', { description: 'help', prompt: SUBTASK, run_in_background: false }),
      ...after,
    ],
  },
  codex: {
    think: (thinking, text) => [openai.reasoning(thinking), openai.text(text)],
    callFunction: (name, input) => openai.call(name, input),
    callServer: (server, tool, input) => openai.call(tool, input, `mcp__${server}`),
    costly: (response, input) => [response, openai.usage(input, 10)],
    makePlan: () => [
      openai.call('update_plan', {
        plan: [
          { step: 'Look', status: 'completed' },
          { step: 'Mend', status: 'in_progress' },
        ],
      }),
    ],
    delegate: (own, after) => {
      const idIn = ({ body }) => /[0-9a-f]{8}-[0-9a-f-]{27}/.exec(body.input.at(-1).output)[0];
      const main = [
        openai.call('spawn_agent', { message: SUBTASK }, 'multi_agent_v1'),
        (request) => openai.call('wait_agent', { targets: [idIn(request)] }, 'multi_agent_v1'),
        ...after,
      ];
      return (request) => {
        const next = (request.headers['x-openai-subagent'] === 'collab_spawn' ? own : main).shift();
        return typeof next === 'function' ? next(request) : next;
      };
    },
  },
  gemini: forAcp(
    (server, tool) => `mcp_${server}_${tool}`,
    calling('invoke_agent', { agent_name: 'generalist', prompt: SUBTASK }),
  ),
  opencode: forAcp(
    (server, tool) => `${server}_${tool}`,
    calling('task', { description: 'help', prompt: SUBTASK, subagent_type: 'general' }),
  ),
  qwen: forAcp(
    (server, tool) => `mcp__${server}__${tool}`,
    calling('agent', {
      description: 'help',
      prompt: SUBTASK,
      subagent_type: 'general-purpose',
      run_in_background: false,
    }),
    calling('todo_write', { todos: TODOS }),
  ),
  copilot: forAcp(
    (server, tool) => `${server}-${tool}`,
    calling('task', { name: 'help', description: 'help', prompt: SUBTASK, agent_type: 'general-purpose' }),
  ),
};

/** One red pixel. */
export const PIXEL = {
  image: Buffer.from(
    'iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8DwHwAFBQIAX8jx0gAAAABJRU5ErkJggg==',
    'base64',
  ),
  mediaType: 'image/png',
};

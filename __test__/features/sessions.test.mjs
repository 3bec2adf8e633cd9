// Steering, options for one turn, and background turns.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';

import { amend } from '../acp-real/settings.mjs';
import { COMPLETED, tokens, tokensOf, verdict } from '../agent/frames.mjs';
import { effortOf, open } from '../agent/staging.mjs';
import { ACP_AGENTS, AGENTS, MODELS } from '../support/agents.mjs';
import { until } from '../support/processes.mjs';
import { feature, occurrences } from './table.mjs';

const inSession = { calls: ['openAgent'] };
const tool = (run) => ({ description: 'Waits.', inputSchema: { type: 'object' }, run });

feature(
  'a steering message joins the turn after its tool, even from within that tool',
  async ({ t, stage }) => {
    const { options, sent, modelRequests } = await stage(({ callFunction, say }) => [
      callFunction('pause', {}),
      say('steered'),
      say('next'),
    ]);
    const session = await open(t, {
      ...options,
      tools: { pause: tool(() => session.steer('TURN LEFT').then(() => 'ok')) },
    });
    await assert.rejects(session.steer('Too early.'), { code: 'NO_TURN' });
    const result = await session.run('Go.');
    assert.deepEqual([verdict(result), result.finalMessage, result.warnings], [COMPLETED, 'steered', []]);
    assert.deepEqual([occurrences(sent(), 'TURN LEFT'), tokensOf(result.turnUsage)], [1, tokens(200, 20)]);
    await assert.rejects(session.steer('Too late.'), { code: 'NO_TURN' });
    assert.deepEqual([(await session.run('Next.')).finalMessage, modelRequests().length], ['next', 3]);
    assert.doesNotMatch(sent(), /Too (early|late)/);
    await session.close();
  },
  { ...inSession, uses: ['steer'] },
);

feature(
  'whenever a steering message comes, the result covers it or it is refused',
  async ({ t, agent, stage }) => {
    const echo = ({ body }) =>
      `heard ${JSON.stringify(body)
        .match(/MESSAGE \d+/g)
        ?.at(-1)}`;
    const { options, modelRequests } = await stage(({ say }) =>
      agent === 'codex'
        ? (request) => say(echo(request))
        : Array.from({ length: 40 }, () => (request) => say(echo(request))),
    );
    const strays = [];
    const session = await open(t, { ...options, onBackgroundTurn: (turn) => strays.push(turn) });
    const moments = ['queued', 'started', 'text_delta', 'text', 'usage'];
    let total = 0;
    for (const [index, moment] of [...moments, ...moments].entries()) {
      const steer = () =>
        session.steer(`MESSAGE ${index}`).then(
          () => true,
          ({ code }) => (assert.equal(code, 'NO_TURN'), false),
        );
      let [taken, result] = [];
      const running = moment === 'queued' && session.run('Go.');
      if (running) [taken, result] = [steer(), await running];
      else {
        for await (const event of session.stream('Go.', { events: [moment] })) {
          if (event.type === 'result') result = event.result;
          else taken ??= steer();
        }
      }
      assert.deepEqual(verdict(result), COMPLETED, moment);
      assert.equal(result.finalMessage === `heard MESSAGE ${index}`, await taken, moment);
      assert.equal((total += result.turnUsage.inputTokens), result.usage.inputTokens);
    }
    const requests = modelRequests().length;
    await session.close();
    assert.deepEqual([strays, modelRequests().length], [[], requests]);
  },
  { ...inSession, uses: ['steer'] },
);

feature(
  "an interrupt aborts a function's signal, and a steering message that it drops is reported",
  async ({ t, stage }) => {
    const { options, sent, modelRequests } = await stage(({ callFunction, say }) => [
      callFunction('pause', {}),
      say('next'),
    ]);
    let signal;
    const session = await open(t, {
      ...options,
      tools: { pause: tool((_, call) => once((signal = call.signal), 'abort').then(() => 'late')) },
    });
    const running = session.run('Go.');
    await until(() => signal);
    await session.steer('TURN LEFT');
    await session.interrupt();
    const result = await running;
    assert.deepEqual(verdict(result), ['failed', 'interrupted']);
    assert.match(result.warnings.join(), /before the model was given a steering message/);
    await until(() => signal.aborted);
    assert.deepEqual([(await session.run('Next.')).finalMessage, modelRequests().length], ['next', 2]);
    assert.doesNotMatch(sent(), /TURN LEFT/);
    await session.close();
  },
  { ...inSession, uses: ['steer'] },
);

for (const effort of ['low', undefined]) {
  feature(
    `a turn's model and effort hold for that turn alone, where the session's effort is ${effort}`,
    async ({ t, agent, stage }) => {
      const [usual, other] = agent === 'claude' ? [MODELS.claude, 'claude-opus-4-6'] : ['gpt-6.2-sol', 'gpt-6.3-astra'];
      const { options, modelRequests } = await stage(({ say }) => Array.from({ length: 12 }, () => say('ok')));
      const session = await open(t, { ...options, model: usual, effort });
      const turns = [{}, { model: other, effort: 'medium' }, { effort: 'medium' }, {}, { model: other }];
      const results = await Promise.all(turns.map((turn) => session.run('Go.', turn)));
      assert.deepEqual(
        results.map(({ models }) => models),
        [[usual], [other], [usual], [usual], [other]],
      );
      // Claude tries each new name with a request for one token.
      const asked = modelRequests().filter(({ max_tokens }) => max_tokens !== 1);
      assert.deepEqual(
        asked.map(({ model }) => model),
        [usual, other, usual, usual, other],
      );
      assert.deepEqual(asked.slice(0, 4).map(effortOf), [
        effort ?? effortOf(asked[0]),
        'medium',
        'medium',
        effortOf(asked[0]),
      ]);
      await session.close();
    },
    { ...inSession, agents: AGENTS },
  );
}

feature(
  "a turn's model holds for that turn alone",
  async ({ t, agent, stage }) => {
    const other = { gemini: 'gemini-2.5-flash', opencode: 'mock/two', qwen: 'gpt-4.1', copilot: 'gpt-4o' }[agent];
    const { options, modelRequests, mock, cliHome } = await stage(({ say }) => [{ ...say('ok'), repeat: 3 }]);
    if (agent === 'qwen') {
      // It changes only to a model that its settings list.
      const listed = [MODELS.qwen, other].map((id) => ({ id, baseUrl: mock.baseUrl, envKey: 'OPENAI_API_KEY' }));
      amend(join(cliHome, 'settings.json'), { modelProviders: { openai: listed } });
    }
    const session = await open(t, options);
    const results = await Promise.all([{}, { model: other }, {}].map((turn) => session.run('Go.', turn)));
    const wanted = [MODELS[agent], other, MODELS[agent]];
    assert.deepEqual(
      results.flatMap(({ models }) => models),
      wanted,
    );
    const asked = modelRequests().map(
      ({ model }, index) => model ?? /models\/(.+):/.exec(mock.modelRequests[index].path)[1],
    );
    assert.deepEqual(
      asked,
      wanted.map((name) => name.replace('mock/', '')),
    );
    await session.close();
  },
  { ...inSession, agents: ACP_AGENTS },
);

feature(
  'a model or an effort that cannot be had fails that turn, before its prompt is sent',
  async ({ t, stage }) => {
    const absent = { error: { status: 404 }, when: ({ body }) => body.model === 'absent', repeat: Infinity };
    const { options, sent } = await stage(({ say }) => [absent, { ...say('ok'), repeat: Infinity }]);
    const session = await open(t, options);
    assert.match((await session.run('UNSENT', { model: 'absent' })).failure.message, /model/);
    assert.match((await session.run('UNSENT', { effort: 'utmost' })).failure.message, /effort must be one of/);
    assert.deepEqual((await session.run('Go.')).models, [MODELS.claude]);
    assert.doesNotMatch(sent(), /UNSENT/);
    await session.close();
  },
  { ...inSession, agents: ['claude'] },
);

feature(
  "a turn's timeout and signal end that turn alone, also in the queue",
  async ({ t, stage }) => {
    const { options, modelRequests, sent } = await stage(({ stall, say }) => [
      ...Array(2).fill({ ...stall(), repeat: 1 }),
      say('next'),
    ]);
    const session = await open(t, options);
    const [first, second] = [new AbortController(), new AbortController()];
    const [running, queued] = [
      session.run('Go.', { signal: first.signal }),
      session.run('UNSENT', { signal: second.signal }),
    ];
    await until(() => modelRequests().length === 1);
    second.abort();
    assert.deepEqual(verdict(await queued), ['incomplete', 'aborted']);
    first.abort();
    assert.deepEqual(verdict(await running), ['incomplete', 'aborted']);
    await assert.rejects(session.run('UNSENT', { signal: first.signal }), { name: 'AbortError' });
    assert.deepEqual(verdict(await session.run('Go.', { timeoutMs: 3000 })), ['incomplete', 'timeout']);
    assert.equal((await session.run('Go.')).finalMessage, 'next');
    assert.doesNotMatch(sent(), /UNSENT/);
    await session.close();
  },
  inSession,
);

feature(
  'the reply after a background task reaches onBackgroundTurn',
  async ({ t, stage }) => {
    const { options, workspace } = await stage(({ shell, say }) => [
      shell('for i in $(seq 2000); do [ -e go ] && break; sleep 0.05; done', { run_in_background: true }),
      say('started'),
      shell('echo checking'),
      say('finished'),
      say('next'),
    ]);
    const turns = [];
    const onBackgroundTurn = (turn) => {
      turns.push(turn);
      throw new Error('my bug');
    };
    const session = await open(t, { ...options, access: 'full', onBackgroundTurn });
    const first = await session.run('Go.');
    assert.deepEqual(
      [first.finalMessage, first.toolCalls[0].exitCode, first.toolCalls[0].durationMs],
      ['started', null, null],
    );
    writeFileSync(join(workspace, 'go'), '');
    const turn = await until(() => turns[0]);
    assert.deepEqual(
      [verdict(turn), turn.finalMessage, turn.toolCalls[0].command],
      [COMPLETED, 'finished', 'echo checking'],
    );
    assert.deepEqual([tokensOf(turn.turnUsage), tokensOf(turn.usage)], [tokens(200, 20), tokens(400, 40)]);
    const next = await session.run('Next.');
    assert.deepEqual(
      [next.finalMessage, next.warnings, turns.length],
      ['next', ['onBackgroundTurn failed: my bug'], 1],
    );
    await session.close();
  },
  { ...inSession, agents: ['claude'] },
);

feature(
  'a background turn can be interrupted, and one that a prompt joins is reported so far',
  async ({ t, stage }) => {
    const background = { run_in_background: true };
    const waitFor = (name) => `touch ${name}.waits; for i in $(seq 2000); do [ -e ${name} ] && break; sleep 0.05; done`;
    const { options, workspace, read } = await stage(({ shell, say }) =>
      ['first', 'second']
        .flatMap((name) => [shell(waitFor(`${name}-task`), background), say('started'), shell(waitFor(name))])
        .concat(say('both')),
    );
    const turns = [];
    const session = await open(t, { ...options, access: 'full', onBackgroundTurn: (turn) => turns.push(turn) });
    const startBackgroundTurn = async (name) => {
      await session.run('Go.');
      writeFileSync(join(workspace, `${name}-task`), '');
      await until(() => read(`${name}.waits`) === '');
    };
    await startBackgroundTurn('first');
    await session.interrupt();
    assert.deepEqual(verdict(await until(() => turns[0])), ['failed', 'interrupted']);

    await startBackgroundTurn('second');
    const joining = session.run('Next.');
    await session.steer('And this.');
    writeFileSync(join(workspace, 'second'), '');
    const { finalMessage, toolCalls } = await joining;
    assert.deepEqual([finalMessage, toolCalls], ['both', []]);
    const joined = await until(() => turns[1]);
    assert.deepEqual(
      [verdict(joined), joined.toolCalls[0].command],
      [['incomplete', 'interrupted'], waitFor('second')],
    );
    await session.close();
  },
  { ...inSession, agents: ['claude'] },
);

feature(
  'a steering message that a hook blocks is reported, and the turn ends',
  async ({ t, stage }) => {
    const { options, cliHome, sent } = await stage(({ callFunction, say }) => [callFunction('pause', {}), say('done')]);
    const hooks = {
      UserPromptSubmit: [{ hooks: [{ type: 'command', command: 'if grep -q BLOCKED; then exit 2; fi' }] }],
    };
    writeFileSync(join(cliHome, 'settings.json'), JSON.stringify({ hooks }));
    const session = await open(t, {
      ...options,
      tools: { pause: tool(() => session.steer('BLOCKED').then(() => 'ok')) },
    });
    const result = await session.run('Go.', { timeoutMs: 60_000 });
    assert.deepEqual([verdict(result), result.finalMessage, sent().includes('BLOCKED')], [COMPLETED, 'done', false]);
    assert.match(result.warnings.join(), /before the model was given a steering message/);
    await session.close();
  },
  { ...inSession, agents: ['claude'] },
);

feature(
  "a subagent that outlives its turn is stopped at that turn's budget",
  async ({ t, stage }) => {
    const { options, read, workspace } = await stage(({ shell, say, costly }) => [
      ...[
        shell('for i in $(seq 2000); do [ -e go ] && break; sleep 0.05; done'),
        costly(shell('true'), 5000),
        shell('touch late'),
      ].map((it) => ({ ...it, when: 'HELP' })),
      { tool_use: { name: 'Agent', input: { description: 'help', prompt: 'HELP', run_in_background: true } } },
      { ...say('ok'), repeat: Infinity },
    ]);
    const turns = [];
    const session = await open(t, {
      ...options,
      access: 'full',
      maxTokens: 2000,
      onBackgroundTurn: (turn) => turns.push(turn),
      transcriptPath: join(workspace, 'log'),
    });
    assert.deepEqual(verdict(await session.run('Go.')), COMPLETED);
    writeFileSync(join(workspace, 'go'), '');
    await until(() => read('log').includes('"task_notification"'));
    turns.push(await session.run('Next.'));
    assert.match(turns.flatMap(({ warnings }) => warnings).join(), /work in the background was stopped: .*maxTokens/);
    assert.equal(read('late'), null);
    await session.close();
  },
  { ...inSession, agents: ['claude'] },
);

// `agent: 'acp'`, with an agent that keeps the protocol and with ones that do not.
import assert from 'node:assert/strict';
import { join } from 'node:path';
import { test } from 'node:test';

import { openAgent, runAgent, streamAgent, summarizeFile } from 'hostrun';

import { COMPLETED, statuses, verdict } from '../agent/frames.mjs';
import { collect, open } from '../agent/staging.mjs';
import { ofType, PIXEL } from '../features/table.mjs';
import { childrenOf, scratch } from '../support/processes.mjs';
import { beside, heard, withFake } from './staging.mjs';

const prompt = 'Go.';
const lookup = (run) => ({ lookup: { description: 'Looks a word up.', inputSchema: { type: 'object' }, run } });

test("an agent built on the protocol's SDK gives events, calls a function, and resumes", async (t) => {
  const cwd = scratch(t);
  const [transcriptPath, ids] = [join(cwd, 'transcript'), []];
  const tools = lookup(({ word }, { toolCallId }) => (ids.push(toolCallId), word.toUpperCase()));
  const options = { agent: 'acp', binary: 'node', args: [beside('agent-on-sdk.mjs')], access: 'full', cwd, tools };
  const named = ['started', 'plan', 'tool_call', 'text_delta', 'text'];
  const events = await collect(streamAgent({ ...options, prompt: 'one', events: named, transcriptPath }));
  const { result } = events.at(-1);
  assert.deepEqual(
    events.map(({ type }) => type),
    ['started', 'plan', 'tool_call', 'text_delta', 'text_delta', 'text', 'result'],
  );
  assert.deepEqual([events[0].cliVersion, events[1].steps], ['1.2.3', [{ text: 'Look', status: 'active' }]]);
  assert.deepEqual(
    [verdict(result), result.finalMessage, statuses(result), ids],
    [COMPLETED, 'allow_once: ONE', ['completed'], ['call-1']],
  );
  assert.deepEqual([result.usage, /usage is unknown/.test(result.warnings.join())], [null, true]);

  const saved = await summarizeFile(transcriptPath);
  assert.deepEqual([saved.agent, verdict(saved), saved.finalMessage], ['acp', COMPLETED, result.finalMessage]);
  const resumed = await runAgent({ ...options, prompt: 'two', resume: 'earlier' });
  assert.deepEqual([resumed.sessionId, resumed.finalMessage], ['earlier', 'allow_once: TWO']);
  assert.deepEqual(childrenOf(), []);
});

withFake('what it cannot honour is refused by name, and no prompt is sent', async (stage) => {
  const options = { ...stage({ initialize: () => ({ protocolVersion: 1 }) }), prompt };
  await assert.rejects(runAgent({ ...options, binary: undefined }), { code: 'INVALID_OPTION', message: /`binary`/ });
  await assert.rejects(runAgent({ ...options, access: 'edit' }), { code: 'UNSUPPORTED', message: /`sandbox`/ });
  await assert.rejects(runAgent({ ...options, maxTokens: 1 }), { code: 'UNSUPPORTED', message: /`maxTokens`/ });
  for (const [more, message] of [
    [{ resume: 'a' }, /`resume`/],
    [{ resume: 'a', fork: true }, /`fork`/],
    [{ tools: lookup(() => '') }, /`tools`/],
    [{ directories: [options.cwd] }, /`directories`/],
    [{ prompt: [PIXEL] }, /takes no images/],
  ]) {
    assert.match((await runAgent({ ...options, ...more })).failure.message, message);
  }
  assert.ok(heard(options).every(({ method }) => method !== 'session/prompt'));
  await assert.rejects(openAgent(stage({ initialize: () => ({ protocolVersion: 2 }) })), {
    code: 'STARTUP',
    message: /version 1/,
  });
});

withFake('only end_turn is a success', async (stage, t) => {
  const session = await open(t, stage({ prompt: ({ params }) => JSON.parse(params.prompt[0].text) }));
  const kinds = {
    end_turn: undefined,
    cancelled: 'interrupted',
    max_turn_requests: 'max_turns',
    max_tokens: 'other',
    refusal: 'other',
    new: 'other',
  };
  for (const [stopReason, kind] of Object.entries(kinds)) {
    assert.equal((await session.run(JSON.stringify({ stopReason }))).failure?.kind, kind, stopReason);
  }
  assert.deepEqual(verdict(await session.run('{}')), ['failed', 'other']);
  await session.close();
});

withFake('a prompt that looks like a command is sent as text, unless expandPrompt is set', async (stage) => {
  const options = stage({ prompt: ({ say, params }) => say(params.prompt[0].text).then(() => null) });
  const echo = async (text, more) => (await runAgent({ ...options, prompt: text, ...more })).finalMessage;
  const sent = await Promise.all([
    echo('\ufeff /clear'),
    echo('$skill'),
    echo('a /b'),
    echo('/clear', { expandPrompt: true }),
  ]);
  assert.deepEqual(sent, ['\u200b\ufeff /clear', '\u200b$skill', 'a /b', '/clear']);
});

withFake('a flood of text, calls and requests is read in bounded memory, until a limit ends it', async (stage) => {
  const options = stage({
    prompt: async ({ say, tell, send }) => {
      for (let count = 0; count < 80; count++) await say('x'.repeat(1 << 20));
      for (let id = 0; ; id++) {
        await tell({ sessionUpdate: 'tool_call', toolCallId: `${id}`, title: 'flood', rawInput: { id } });
        await send({ id, method: 'unknown/request' });
      }
    },
  });
  const result = await runAgent({ ...options, prompt, maxToolCalls: 11_000, killGraceMs: 100 });
  assert.deepEqual(
    [verdict(result), result.toolCalls.length, result.finalMessage],
    [['incomplete', 'max_tool_calls'], 10_000, null],
  );
  assert.match(result.warnings.join(), /a message was left out/);
});

withFake('one that never answers is ended by the limits, and is asked to cancel first', async (stage) => {
  const mute = stage({ initialize: ({ never }) => never() });
  assert.deepEqual(verdict(await runAgent({ ...mute, prompt, timeoutMs: 300 })), ['incomplete', 'timeout']);

  const [options, stop] = [stage({ prompt: ({ say, never }) => say('Begun').then(never) }), new AbortController()];
  let result;
  for await (const event of streamAgent({
    ...options,
    prompt,
    events: ['text_delta'],
    signal: stop.signal,
    killGraceMs: 1500,
  })) {
    stop.abort();
    result = event.result;
  }
  assert.deepEqual(
    [verdict(result), result.finalMessage, heard(options).at(-1).method],
    [['incomplete', 'aborted'], 'Begun', 'session/cancel'],
  );
});

withFake('one that lingers is stopped, and its result stands', async (stage) => {
  const result = await runAgent({ ...stage({ prompt: ({ never }) => void never() }), prompt });
  assert.deepEqual([verdict(result), result.exit.reason], [COMPLETED, 'stopped']);
  assert.doesNotMatch(result.warnings.join(), /linger/);
});

withFake("a second answer ends no other turn, and words between turns are nobody's answer", async (stage, t) => {
  const options = stage({
    prompt: async ({ id, send, say, state, never }) => {
      if (state.first) await send({ id: state.first, result: { stopReason: 'end_turn' } });
      state.first ??= id;
      await say(`turn ${id}`);
      const late = {
        method: 'session/update',
        params: { update: { sessionUpdate: 'agent_message_chunk', content: { text: ' late' } } },
      };
      const frames = [
        { id, result: { stopReason: 'end_turn' } },
        { id, error: { code: -32603, message: 'again' } },
        late,
      ];
      process.stdout.write(frames.map((frame) => `${JSON.stringify(frame)}\n`).join(''));
      await never();
    },
  });
  const session = await open(t, options);
  const results = [await session.run(prompt), await session.run(prompt)];
  assert.deepEqual(
    results.map((it) => [verdict(it), it.finalMessage]),
    [
      [COMPLETED, 'turn 3'],
      [COMPLETED, 'turn 4'],
    ],
  );
  assert.match(results.flatMap(({ warnings }) => warnings).join(), /answers no open request.*went on after its turn/);
  await session.close();
});

withFake('unknown methods and updates are answered or counted, and the turn goes on', async (stage) => {
  const options = stage({
    prompt: async ({ ask, send, tell, say }) => {
      await send({ method: '_vendor/news', params: {} });
      await tell({ sessionUpdate: 'of_the_future' });
      const answers = [
        await ask('fs/read_text_file', { path: '/absent' }),
        await ask('session/request_permission', {}),
      ];
      await say(answers.map(({ error }) => error.code).join());
    },
  });
  const events = await collect(streamAgent({ ...options, prompt }));
  const { result } = events.at(-1);
  assert.deepEqual(
    [verdict(result), result.finalMessage, ofType({ events }, 'unknown').length],
    [COMPLETED, '-32601,-32601', 2],
  );
});

withFake('a line over maxLineBytes is never waited for, and never passes for the answer', async (stage) => {
  const options = stage({
    prompt: async ({ permit, say, params }) => {
      const [kind, long] = [params.prompt[0].text, 'x'.repeat(5000)];
      if (kind === 'request') await say(`${await permit({ toolCallId: 'a', rawInput: { long } })}`);
      if (kind === 'answer') await say(long).then(() => say('the rest'));
      return { stopReason: 'end_turn', long: kind === 'result' ? long : '' };
    },
  });
  const [request, answer, result] = await Promise.all(
    ['request', 'answer', 'result'].map((text) => runAgent({ ...options, prompt: text, maxLineBytes: 1000 })),
  );
  assert.deepEqual([verdict(request), request.finalMessage], [COMPLETED, 'undefined']);
  for (const lost of [answer, result])
    assert.deepEqual([verdict(lost), lost.finalMessage], [['incomplete', 'no_result'], null]);
});

withFake('a function can be called only with the token, and its port closes with the run', async (stage) => {
  const options = stage({
    prompt: async ({
      state: {
        servers: [{ url, headers }],
      },
      say,
    }) => {
      const body = JSON.stringify({ id: 1, method: 'tools/call', params: { name: 'lookup', arguments: {} } });
      const post = (value) => fetch(url, { method: 'POST', headers: value ? { [headers[0].name]: value } : {}, body });
      const replies = [await post(), await post('guess'), await post(headers[0].value)];
      await say(JSON.stringify({ url, codes: replies.map(({ status }) => status) }));
    },
  });
  let calls = 0;
  const result = await runAgent({ ...options, prompt, tools: lookup(() => `call ${++calls}`) });
  const { url, codes } = JSON.parse(result.finalMessage);
  assert.deepEqual([codes, calls], [[403, 403, 200], 1]);
  assert.match(result.warnings.join(), /has not loaded `tools`/);
  await assert.rejects(fetch(url));
});

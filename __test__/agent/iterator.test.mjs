// A stream as a generator, and many streams at once. Shell scripts play the CLI.
import assert from 'node:assert/strict';
import { existsSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';

import { runAgent, streamAgent } from 'hostrun';

import { startHost } from '../support/hosts.mjs';
import { childrenOf, uniqueSleep } from '../support/processes.mjs';
import { claude, codex, COMPLETED, verdict } from './frames.mjs';
import { collect, stageFake } from './staging.mjs';

const asked = { prompt: 'Go.', events: ['text'] };
const DONE = { value: undefined, done: true };

/** A CLI that says "first", waits until `release` is called, and goes on with `script`. */
function stageGated(t, script, streams) {
  const gate = 'timeout 200 sh -c "until [ -e go ]; do sleep 0.01; done"';
  const first = [...codex.begin, codex.text('first')];
  const options = stageFake(t, 'codex', `cat first; ${gate}; ${script}`, { first, ...streams });
  return { options: { ...options, ...asked }, release: () => writeFileSync(join(options.cwd, 'go'), '') };
}

const label = ({ value, done }) => (done ? 'done' : (value.text ?? value.type));

for (const texts of [[], ['a'], ['a', 'b', 'c']]) {
  test(`calls of next that overlap are answered in order, with ${texts.length} events to come`, async (t) => {
    const { options, release } = stageGated(t, 'cat rest', { rest: [...texts.map(codex.text), codex.completed()] });
    const events = streamAgent(options);
    assert.equal(label(await events.next()), 'first');
    const expected = [...texts, 'result', 'done', 'done'];
    const steps = expected.map(() => events.next());
    release();
    assert.deepEqual((await Promise.all(steps)).map(label), expected);
    assert.deepEqual(childrenOf(), []);
  });
}

test('return waits for the call before it, and then stops the run', async (t) => {
  const sleeper = uniqueSleep();
  const { options, release } = stageGated(t, `cat rest; ${sleeper.command}`, { rest: ['a', 'b'].map(codex.text) });
  const events = streamAgent(options);
  await events.next();
  const steps = [events.next(), events.return(), events.next()];
  release();
  assert.deepEqual((await Promise.all(steps)).map(label), ['a', 'done', 'done']);
  sleeper.assertGone();
});

test('throw and disposal each stop the run, and a stream that never began starts nothing', async (t) => {
  const sleeper = uniqueSleep();
  const out = [...codex.begin, ...['a', 'b'].map(codex.text)];
  const options = { ...stageFake(t, 'codex', `touch ran; cat out; ${sleeper.command}`, { out }), ...asked };
  const [unbegun, thrown, disposed] = [1, 2, 3].map(() => streamAgent(options));
  assert.deepEqual([await unbegun.return(), await unbegun.next()], [DONE, DONE]);
  assert.equal(existsSync(join(options.cwd, 'ran')), false);

  await Promise.all([thrown.next(), disposed.next(), sleeper.started(2)]);
  const error = new Error('enough');
  await assert.rejects(thrown.throw(error), error);
  await disposed[Symbol.asyncDispose]();
  sleeper.assertGone();
  assert.deepEqual([await thrown.next(), await disposed.next()], [DONE, DONE]);
});

test('many streams each get their own events, whole and in order, at any pace', async (t) => {
  const followed = Array.from({ length: 24 }, async (_, run) => {
    const texts = Array.from({ length: 600 }, (__, index) => `${run} ${index} é😀\\`.padEnd(run * 80, 'x'));
    const out = [...codex.begin, ...texts.map(codex.text), codex.completed()];
    const seen = [];
    for await (const event of streamAgent({ ...stageFake(t, 'codex', 'cat out', { out }), ...asked })) {
      seen.push(event.text ?? verdict(event.result));
      if (seen.length % (run + 1) === 0) await new Promise(setImmediate);
    }
    assert.deepEqual(seen, [...texts, COMPLETED]);
  });
  await Promise.all(followed);
  assert.deepEqual(childrenOf(), []);
});

test('a stream that is not read holds its own CLI back, and no other', async (t) => {
  const texts = Array.from({ length: 4000 }, (_, index) => `${index} `.padEnd(1000, 'x'));
  const out = [...codex.begin, ...texts.map(codex.text), codex.completed()];
  const options = { ...stageFake(t, 'codex', 'cat out; echo >>written', { out }), ...asked };
  const other = { ...stageFake(t, 'codex', 'cat out', { out }), ...asked };
  const unread = streamAgent(options);
  await unread.next();
  for (let round = 0; round < 5; round++) assert.equal((await collect(streamAgent(other))).length, texts.length + 1);
  assert.equal(existsSync(join(options.cwd, 'written')), false);
  assert.equal((await collect(unread)).length, texts.length);
  assert.deepEqual(childrenOf(), []);
});

test('a stream that is collected as garbage stops its run, unless a call is waiting', async (t) => {
  const sleeper = uniqueSleep();
  const dropped = stageFake(t, 'codex', `cat out; ${sleeper.command}`, { out: [...codex.begin, codex.text('a')] });
  const { options: awaited, release } = stageGated(t, 'cat rest', { rest: [codex.completed()] });
  const host = startHost(t, 'drops-streams', { dropped: { ...dropped, ...asked }, awaited });
  await sleeper.started();
  host.cue();
  await sleeper.gone();
  release();
  assert.deepEqual(await host.answer(), ['completed', 'completed']);
  assert.deepEqual(await host.ended, { code: 0, signal: null, stderr: '' });
});

test('the ids of tool calls keep their bounds, whatever their characters', async (t) => {
  const ids = ['😀', 'é"\\', '日本語😀x', 'plain'];
  const out = [claude.init, ...ids.map((id) => claude.call(id)), claude.result('ok')];
  const { toolCalls } = await runAgent({ ...stageFake(t, 'claude', 'cat out', { out }), prompt: 'Go.' });
  assert.deepEqual(
    toolCalls.map(({ id }) => id),
    ids,
  );
  assert.deepEqual(childrenOf(), []);
});

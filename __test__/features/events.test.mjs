// The events that come only by name.
import assert from 'node:assert/strict';
import { join } from 'node:path';

import { COMPLETED, tokens, tokensOf, verdict } from '../agent/frames.mjs';
import { contents } from '../agent/staging.mjs';
import { AGENTS } from '../support/agents.mjs';
import { can } from './abilities.mjs';
import { feature, ofType, STREAMS } from './table.mjs';

const LIVE = ['text_delta', 'reasoning_delta', 'plan', 'usage', 'frame'];
const streamed = { calls: STREAMS };

feature(
  'deltas add up to their blocks',
  async ({ agent, stage }) => {
    const { ask, sent } = await stage(({ think }) => [think('Let me see 🤔', 'It is <b>fine</b> 🎉')]);
    const result = await ask({ events: ['text', 'text_delta', 'reasoning', 'reasoning_delta'] });
    for (const [type, text] of [
      // Gemini puts a heading before each thought, even an empty one.
      ['reasoning', `${agent === 'gemini' ? '****\n' : ''}Let me see 🤔`],
      ['text', 'It is <b>fine</b> 🎉'],
    ]) {
      const [blocks, deltas] = [ofType(result, type), ofType(result, `${type}_delta`)];
      assert.deepEqual(
        blocks.map((block) => block.text),
        [text],
      );
      assert.equal(deltas.map((delta) => delta.text).join(''), text);
      for (const delta of deltas) assert.deepEqual([delta.blockId, delta.parentId], [blocks[0].blockId, null]);
      assert.ok(result.events.indexOf(deltas.at(-1)) < result.events.indexOf(blocks[0]));
    }
    assert.notEqual(ofType(result, 'text')[0].blockId, ofType(result, 'reasoning')[0].blockId);
    if (AGENTS.includes(agent)) assert.match(sent(), /"display":"summarized"|"summary":"detailed"/);
  },
  streamed,
);

feature(
  'plan gives all steps, and usage the total after each request',
  async ({ stage }) => {
    const { ask, modelRequests } = await stage(({ makePlan, say }) => [...makePlan(), say('done')]);
    const result = await ask({ events: ['plan', 'usage'] });
    assert.deepEqual(verdict(result), COMPLETED);
    assert.deepEqual(ofType(result, 'plan').at(-1).steps, [
      { text: 'Look', status: 'done' },
      { text: 'Mend', status: 'active' },
    ]);
    const totals = ofType(result, 'usage').map(({ usage }) => usage);
    assert.deepEqual(totals.at(-1), result.usage);
    assert.deepEqual(
      totals.map(tokensOf),
      modelRequests().map((_, index) => tokens(100 * (index + 1), 10 * (index + 1))),
    );
  },
  { ...streamed, uses: ['plan'] },
);

feature(
  'a resumed plan has its earlier steps',
  async ({ stage }) => {
    const { ask } = await stage(({ makePlan, say }) => makePlan().toSpliced(3, 0, say('later')).concat(say('done')));
    const { sessionId } = await ask({ events: ['plan'] });
    const resumed = await ask({ events: ['plan'], resume: sessionId });
    assert.deepEqual(
      ofType(resumed, 'plan').map(({ steps }) => steps.map(({ status }) => status)),
      [['done', 'active']],
    );
  },
  { ...streamed, agents: ['claude'] },
);

feature(
  'frame gives the lines of the transcript, and no live event comes unless it is named',
  async ({ agent, stage }) => {
    const { ask, root } = await stage(({ makePlan, think }) => [
      ...(can(agent, 'plan') ? makePlan() : []),
      think('hm', 'one'),
      think('hm', 'two'),
    ]);
    const unnamed = await ask({});
    assert.deepEqual(
      unnamed.events.filter(({ type }) => LIVE.includes(type)),
      [],
    );
    const transcriptPath = join(root, 'transcript');
    const named = await ask({ events: ['frame'], transcriptPath });
    assert.ok(named.events.length > 3 && named.events.every(({ type }) => type === 'frame'));
    assert.ok(contents(transcriptPath).includes(named.events.map(({ raw }) => raw).join('\n')));
  },
  streamed,
);

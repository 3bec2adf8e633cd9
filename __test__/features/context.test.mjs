// Instructions, directories, images and forks.
import assert from 'node:assert/strict';
import { randomBytes } from 'node:crypto';
import { appendFileSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { crc32, deflateSync } from 'node:zlib';

import { COMPLETED, verdict } from '../agent/frames.mjs';
import { contents } from '../agent/staging.mjs';
import { ACP_AGENTS, AGENTS } from '../support/agents.mjs';
import { feature, occurrences, PIXEL } from './table.mjs';

feature(
  "instructions of 1 MiB add to the user's own, and new ones hold on resume",
  async ({ agent, stage }) => {
    const { ask, sent, cliHome } = await stage(({ say }) => Array(5).fill(say('ok')));
    const args = agent === 'claude' ? ['--append-system-prompt', 'OWN RULE'] : [];
    if (agent === 'codex') appendFileSync(join(cliHome, 'config.toml'), 'developer_instructions="OWN RULE"\n');
    const long = `FIRST "RULE"\n${'x'.repeat(1 << 20)} LAST WORDS`;
    const { sessionId: resume } = await ask({ args, instructions: long });
    for (const told of ['OWN RULE', JSON.stringify(long).slice(1, -1)]) assert.equal(occurrences(sent(), told), 1);
    for (const _ of ['new', 'the same again']) {
      assert.deepEqual(verdict(await ask({ args, instructions: 'SECOND RULE', resume })), COMPLETED);
      assert.deepEqual([occurrences(sent(), 'SECOND RULE'), sent().includes('OWN RULE')], [1, true]);
    }
    for (const instructions of ['THIRD RULE', 'SECOND RULE']) await ask({ args, instructions, resume });
    assert.equal(
      sent()
        .match(/(SECOND|THIRD) RULE/g)
        .at(-1),
      'SECOND RULE',
    );
  },
  { agents: AGENTS },
);

feature(
  'instructions reach the model as text, and new ones hold on resume',
  async ({ stage }) => {
    const { ask, sent } = await stage(({ say }) => [say('one'), say('two')]);
    const instructions = `FIRST "RULE" $HOME {env:HOME}\n${'x'.repeat(20_000)} LAST WORDS`;
    const { sessionId: resume } = await ask({ instructions });
    assert.equal(occurrences(sent(), JSON.stringify(instructions).slice(1, -1)), 1);
    assert.deepEqual(verdict(await ask({ instructions: 'SECOND RULE', resume })), COMPLETED);
    assert.equal(occurrences(sent(), 'SECOND RULE'), 1);
  },
  { agents: ACP_AGENTS, uses: ['instructions'] },
);

feature('a directory is writable for one run, and no longer on resume', async ({ agent, stage }) => {
  // Gemini's file tools refuse a path with a double quote.
  const folder = agent === 'gemini' ? 'extra, dir' : 'extra, "dir"';
  // Their turn ends at a denial.
  const ends = ['qwen', 'copilot'].includes(agent);
  const { ask, root } = await stage(({ write, say, root: top }) =>
    ['before', 'granted', 'resumed'].flatMap((name) => [
      write(join(top, folder, name), 'hi'),
      ...(ends && name !== 'granted' ? [] : [say('done')]),
    ]),
  );
  const extra = join(root, folder);
  mkdirSync(extra);
  await ask({ access: 'edit' });
  const { sessionId } = await ask({ access: 'edit', directories: [extra] });
  assert.deepEqual(verdict(await ask({ access: 'edit', resume: sessionId })), ends ? ['failed', 'denied'] : COMPLETED);
  assert.deepEqual(
    ['before', 'granted', 'resumed'].map((name) => contents(join(extra, name))),
    [null, 'hi\n', null],
  );
  await assert.rejects(ask({ directories: [join(root, 'absent')] }), {
    code: 'ENOENT',
    message: /`directories`.*absent/,
  });
});

feature('images reach the model, in their place', async ({ agent, stage }) => {
  const { ask, sent } = await stage(({ say }) => ['one', 'two', 'three'].map((text) => say(text)));
  const data = PIXEL.image.toString('base64');
  const { sessionId } = await ask({ prompt: ['Look:', PIXEL] });
  assert.equal(occurrences(sent(), data), 1);
  assert.deepEqual(verdict(await ask({ prompt: [PIXEL, 'And this?'], resume: sessionId })), COMPLETED);
  // Qwen does not save an image with its conversation.
  assert.equal(occurrences(sent(), data), agent === 'qwen' ? 1 : 2);
  await ask({ prompt: ['BEFORE', PIXEL, 'BETWEEN', PIXEL, 'AFTER'] });
  // It puts all the text first.
  if (agent === 'copilot')
    return assert.match(sent().replaceAll(data, 'PIXEL'), /BEFORE.*BETWEEN.*AFTER.*PIXEL.*PIXEL/);
  assert.deepEqual(
    sent()
      .replaceAll(data, 'PIXEL')
      .match(/\b(BEFORE|BETWEEN|AFTER|PIXEL)(?=["\\])/g),
    ['BEFORE', 'PIXEL', 'BETWEEN', 'PIXEL', 'AFTER'],
  );
});

feature(
  'an image of 20 MiB is taken',
  async ({ stage }) => {
    const { ask, sent } = await stage(({ say }) => [say('seen')]);
    const result = await ask({ prompt: ['Look:', noise(2650)] });
    assert.deepEqual([verdict(result), result.warnings], [COMPLETED, []]);
    assert.match(sent(), /"type":"(input_)?image"/);
  },
  { calls: ['runAgent', 'openAgent'], agents: AGENTS },
);

feature(
  'a fork has the history, and leaves the original as it was',
  async ({ stage }) => {
    const { ask, sent } = await stage(({ say }) => ['one', 'two', 'three', 'four'].map((text) => say(text)));
    const heard = () => sent().match(/SAID-\w/g);
    const { sessionId } = await ask({ prompt: 'SAID-A' });
    const copy = await ask({ prompt: 'SAID-B', resume: sessionId, fork: true });
    assert.deepEqual([verdict(copy), heard(), copy.sessionId === sessionId], [COMPLETED, ['SAID-A', 'SAID-B'], false]);
    await ask({ prompt: 'SAID-C', resume: sessionId });
    assert.deepEqual(heard(), ['SAID-A', 'SAID-C']);
    await ask({ prompt: 'SAID-D', resume: copy.sessionId });
    assert.deepEqual(heard(), ['SAID-A', 'SAID-B', 'SAID-D']);
  },
  { uses: ['fork'] },
);

feature(
  'a run that needs app-server keeps its key, and is refused where it would lose more',
  async ({ stage }) => {
    const { ask, mock, options, cliHome, credentialFile } = await stage(({ say }) => [
      say('one'),
      say('two'),
      say('three'),
    ]);
    const [instructions, login] = ['Be brief.', readFileSync(credentialFile, 'utf8')];
    await ask({ instructions, env: { ...options.env, CODEX_API_KEY: 'sk-made-up-in-env' } });
    assert.deepEqual(
      [mock.requests[0].headers.authorization, readFileSync(credentialFile, 'utf8')],
      ['Bearer sk-made-up-in-env', login],
    );

    await assert.rejects(ask({ instructions, args: ['--ephemeral'] }), {
      code: 'UNSUPPORTED',
      message: /`instructions`.*--ephemeral/,
    });
    mkdirSync(join(cliHome, 'rules'));
    writeFileSync(join(cliHome, 'rules/own.rules'), 'prefix_rule(pattern=["touch"], decision="allow")\n');
    await assert.rejects(ask({ instructions }), { code: 'UNSUPPORTED', message: /`instructions`.*own\.rules/ });
    assert.deepEqual(verdict(await ask({ instructions, access: 'full' })), COMPLETED);
    assert.deepEqual(verdict(await ask({ args: ['--ephemeral'], prompt: ['Look:', PIXEL] })), COMPLETED);
  },
  { agents: ['codex'], calls: ['runAgent'] },
);

/** A square PNG that does not compress. */
function noise(side) {
  const chunk = (type, data) => {
    const [body, frame] = [Buffer.concat([Buffer.from(type), data]), Buffer.alloc(8)];
    frame.writeUInt32BE(data.length);
    frame.writeUInt32BE(crc32(body), 4);
    return Buffer.concat([frame.subarray(0, 4), body, frame.subarray(4)]);
  };
  const header = Buffer.from([0, 0, side >> 8, side & 255, 0, 0, side >> 8, side & 255, 8, 2, 0, 0, 0]);
  const rows = randomBytes(side * (3 * side + 1));
  for (let row = 0; row < side; row++) rows[row * (3 * side + 1)] = 0;
  const chunks = [
    chunk('IHDR', header),
    chunk('IDAT', deflateSync(rows, { level: 0 })),
    chunk('IEND', Buffer.alloc(0)),
  ];
  return { image: Buffer.concat([PIXEL.image.subarray(0, 8), ...chunks]), mediaType: 'image/png' };
}

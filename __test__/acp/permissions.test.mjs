// The gate behind the protocol. The fake agent stands in for Qwen, whose profile lets it run below full access.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import { symlinkSync } from 'node:fs';
import { join } from 'node:path';

import { runAgent } from 'hostrun';

import { statuses, verdict } from '../agent/frames.mjs';
import { open } from '../agent/staging.mjs';
import { until } from '../support/processes.mjs';
import { heard, withFake } from './staging.mjs';

/** Its prompt lists the calls to ask about, and its answer says which were allowed. */
const asking = {
  prompt: async ({ permit, say, params }) => {
    const answers = [];
    for (const [id, { options, ...call }] of JSON.parse(params.prompt[0].text).entries()) {
      answers.push(await permit({ toolCallId: `${id}`, ...call }, options));
    }
    await say(answers.map((answer) => Number(answer.startsWith('allow'))).join(''));
  },
};
const edit = (...paths) => ({ kind: 'edit', locations: paths.map((path) => ({ path })) });
const command = { kind: 'execute', rawInput: { command: 'true' } };

withFake(
  'each access allows what it promises, and no edit of settings, outside, or of unknown files',
  async (stage) => {
    const options = stage(asking, 'qwen');
    const at = (name) => join(options.cwd, name);
    symlinkSync('/', at('out'));
    const beyond = [
      edit(at('a'), '/a'),
      edit(at('out/a')),
      edit(),
      edit(at('.qwen/settings.json')),
      edit(at('.git/config')),
      edit(at('.agents/skills/one/SKILL.md')),
      edit(at('.github/extensions/one/extension.mjs')),
    ];
    const prompt = JSON.stringify([{ kind: 'search' }, edit(at('a')), ...beyond, command, { kind: 'fetch' }, {}]);
    const results = await Promise.all(
      ['read', 'edit', 'full'].map((access) => runAgent({ ...options, prompt, access })),
    );
    assert.deepEqual(
      results.map(({ finalMessage }) => finalMessage),
      ['100000000000', '110000000000', '111111111111'],
    );
    assert.ok(heard(options).every(({ result }) => result?.outcome.optionId !== 'allow_always'));
  },
);

withFake('what cannot be allowed once, or as the caller changed it, is denied with a warning', async (stage) => {
  const prompt = JSON.stringify([
    { ...command, options: ['allow_always'] },
    { ...command, title: 'changed' },
  ]);
  const onPermission = ({ toolName }) => ({ behavior: 'allow', ...(toolName === 'changed' && { updatedInput: {} }) });
  const result = await runAgent({ ...stage(asking, 'qwen'), access: 'read', prompt, onPermission });
  assert.deepEqual([result.finalMessage, statuses(result)], ['00', ['denied', 'denied']]);
  assert.match(result.warnings.join(), /only once.*updatedInput/);
});

withFake('a denial that ends the turn is reported as such', async (stage) => {
  const options = stage(
    { prompt: ({ permit }) => permit({ toolCallId: 'a', title: 'bash' }).then(() => null) },
    'qwen',
  );
  const [denied, allowed] = await Promise.all(
    ['read', 'full'].map((access) => runAgent({ ...options, prompt: 'Go.', access })),
  );
  assert.deepEqual([verdict(denied), allowed.outcome], [['failed', 'denied'], 'completed']);
  assert.match(denied.failure.message, /bash was denied/);
});

withFake('an interrupt cancels an open request, and withdraws it from the caller', async (stage, t) => {
  const options = stage({ prompt: async ({ permit }) => ({ stopReason: await permit({ toolCallId: 'a' }) }) }, 'qwen');
  let signal;
  const onPermission = (request) => once((signal = request.signal), 'abort').then(() => ({ behavior: 'allow' }));
  const session = await open(t, { ...options, access: 'read', onPermission });
  const running = session.run('Go.');
  await until(() => signal);
  await session.interrupt();
  assert.deepEqual(verdict(await running), ['failed', 'interrupted']);
  await until(() => signal.aborted);
  await session.close();
  assert.equal(heard(options).filter(({ result }) => result).length, 1);
});

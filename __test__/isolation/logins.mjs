// Two APIs: the one that the user's personal login is for, and a gateway. Each tells which keys it has received.
import assert from 'node:assert/strict';
import { rmSync } from 'node:fs';
import { join } from 'node:path';

import { openAgent, runAgent } from 'hostrun';

import { FAKE_KEYS, startMock, turns } from '../support/agents.mjs';
import { plant, stageIsolated } from './support.mjs';

export const KEY = 'made-up-key-of-the-gateway';
export const OTHER_KEY = 'made-up-key-of-another';

const KEY_HEADERS = ['authorization', 'x-api-key', 'api-key', 'x-team-key'];

/** The signature of a request to AWS differs each time. */
const keysOf = ({ headers }) =>
  KEY_HEADERS.filter((name) => headers[name])
    .map((name) => `${name}: ${headers[name].replace(/^AWS4\S+ Credential=(\w+).*/, 'signed by $1')}`)
    .join(', ');

/**
 * `arrange({ gateway, personal, root })` gives `{ env, files, given, isolation, args }`, of which `files` are relative
 * to the home, with `null` for one to delete, and `given` is `isolation.env`. No wrapper points the CLI anywhere.
 */
export async function stageLogin(t, agent, arrange, steps = []) {
  const done = turns[agent].say('done');
  const script = [...steps, Object.assign(done, { repeat: Infinity })];
  const stage = await stageIsolated(t, agent, script);
  const mocks = { personal: stage.mock, gateway: await startMock(agent, script) };
  t.after(mocks.gateway.close);
  const [personal, gateway] = Object.values(mocks).map((mock) => mock.baseUrl);
  const { env, files = {}, given, isolation, args = [] } = arrange({ ...stage, personal, gateway });
  for (const [name, content] of Object.entries(files)) {
    if (content === null) rmSync(join(stage.home, name));
    else plant(join(stage.home, name), content.length === undefined ? JSON.stringify(content) : content);
  }

  const quiet = { CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: '1', CLAUDE_CODE_MAX_RETRIES: '0' };
  const always = { ...quiet, AWS_EC2_METADATA_DISABLED: 'true' };
  const offline = ['analytics.enabled', 'features.plugins', 'features.apps'].map((key) => `-c${key}=false`);
  const plain = { ...stage.options, access: 'full', timeoutMs: 120_000 };
  plain.env = { ...plain.env, ...always, ...env };
  const options = {
    ...plain,
    args: agent === 'codex' ? [offline[0], ...args] : args,
    isolation: { ...isolation, env: { ...always, ...given } },
  };

  /** Each API's keys since the last call. */
  function received() {
    const posts = (mock) => mock.requests.splice(0).filter(({ method }) => method === 'POST');
    const entries = Object.entries(mocks).map(([name, mock]) => [name, [...new Set(posts(mock).map(keysOf))]]);
    return Object.fromEntries(entries.filter(([, keys]) => keys.length > 0).map(([name, keys]) => [name, keys.join()]));
  }

  return {
    ...stage,
    options,
    received,
    run: () => runAgent({ ...options, prompt: 'Go.' }),
    runUnisolated: (more) =>
      runAgent({
        ...plain,
        env: { ...plain.env, ...given },
        args: agent === 'codex' ? [...offline, ...args] : args,
        prompt: 'Go.',
        ...more,
      }),
    async runSession() {
      const session = await openAgent(options);
      return session.run('Go.').finally(() => session.close());
    },
    /** What the model has been sent last. */
    conversation: () => JSON.stringify([...mocks.personal.requests, ...mocks.gateway.requests].at(-1).body),
    async assertRefused(message) {
      await assert.rejects(runAgent({ ...options, prompt: 'Go.' }), (error) => {
        assert.equal(error.code, 'BAD_CREDENTIAL', error.message);
        assert.match(error.message, message);
        return ![KEY, OTHER_KEY, FAKE_KEYS[agent]].some((key) => error.message.includes(key));
      });
      assert.deepEqual(received(), {});
      stage.assertNothingLeft();
    },
  };
}

/** The isolated CLI must send `expected`. So must the CLI by itself, unless the caller's own login is at work. */
export async function assertTravels(stage, expected) {
  await stage.run();
  assert.deepEqual(stage.received(), expected);
  stage.assertNothingLeft();
  if (stage.options.isolation.credentialFile) return;
  await stage.runUnisolated();
  assert.deepEqual(stage.received(), expected, 'without isolation');
}

// One turn of a real CLI against a scripted model, which asks for one shell command and then answers.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';

import { stageAgent, turns } from '../../__test__/support/agents.mjs';
import { milliseconds, peerUrl } from '../measure.mjs';

const PROMPT = 'Work out the product.';
const ANSWER = 'It is in the file.';

/** Only a shell that runs the command can make its output, which the command's own text does not hold. */
const COMMAND = 'echo "product=$((6 * 7))" | tee product.txt';
const OUTPUT = 'product=42';

/** @typedef {Awaited<ReturnType<typeof stageAgent>>['options']} Options */

/**
 * @param {Options['agent']} agent
 * @param {(options: Options) => Promise<unknown>} answerOf
 */
async function timeTurn(agent, answerOf) {
  const { shell, say } = turns[agent];
  /** @type {unknown} */
  let lastRequest;
  /** @param {unknown} [request] */
  const answer = (request) => {
    lastRequest = request;
    return say(ANSWER);
  };
  const stage = await stageAgent(agent, [shell(COMMAND), answer]);
  try {
    const ms = await milliseconds(async () => assert.equal(await answerOf(stage.options), ANSWER));
    assert.equal(readFileSync(join(stage.workspace, 'product.txt'), 'utf8'), `${OUTPUT}\n`);
    assert.ok(JSON.stringify(lastRequest).includes(OUTPUT), "the model was not sent the command's output");
    return { ms };
  } finally {
    await stage.close();
  }
}

/** Each SDK is set up as `access: 'full'` sets up its CLI. @type {import('../measure.mjs').Contenders<Pick<Options, 'agent'>>} */
export const contenders = {
  async hostrun({ agent }) {
    const { runAgent } = await import('hostrun');
    return timeTurn(agent, async (options) => {
      const { failure, finalMessage } = await runAgent({ ...options, access: 'full', prompt: PROMPT });
      assert.equal(failure, null);
      return finalMessage;
    });
  },
  async '@anthropic-ai/claude-agent-sdk'() {
    const { query } = await import(peerUrl('@anthropic-ai/claude-agent-sdk'));
    return timeTurn('claude', async ({ binary, model, cwd, env }) => {
      const options = {
        pathToClaudeCodeExecutable: binary,
        model,
        cwd,
        env,
        // Left alone, the SDK replaces the CLI's system prompt, which spares the CLI some work.
        systemPrompt: { type: 'preset', preset: 'claude_code' },
        permissionMode: 'default',
        canUseTool: async (/** @type {string} */ _name, /** @type {object} */ updatedInput) => ({
          behavior: 'allow',
          updatedInput,
        }),
      };
      let answer;
      for await (const message of query({ prompt: PROMPT, options })) {
        if (message.type === 'result') answer = message.result;
      }
      return answer;
    });
  },
  async '@openai/codex-sdk'() {
    // Its manifest offers no entry to `require`, by which peerUrl resolves.
    const entry = new URL('../../__test__/agents/node_modules/@openai/codex-sdk/dist/index.js', import.meta.url);
    const { Codex } = await import(entry.href);
    return timeTurn('codex', async ({ binary, model, cwd, env }) => {
      const thread = new Codex({ codexPathOverride: binary, env }).startThread({
        model,
        workingDirectory: cwd,
        skipGitRepoCheck: true,
        sandboxMode: 'danger-full-access',
        approvalPolicy: 'never',
      });
      return (await thread.run(PROMPT)).finalResponse;
    });
  },
};

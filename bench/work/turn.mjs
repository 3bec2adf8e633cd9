// One turn of a real CLI against a scripted model, which asks for one shell command and then answers.
import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { Readable, Writable } from 'node:stream';

import { stageAgent, turns } from '../../__test__/support/agents.mjs';
import { milliseconds, peerUrl } from '../measure.mjs';

const PROMPT = 'Work out the product.';
const ANSWER = 'It is in the file.';

/** Only a shell that runs the command can make its output, which the command's own text does not hold. */
const COMMAND = 'echo "product=$((6 * 7))" | tee product.txt';
const OUTPUT = 'product=42';

/** @typedef {Awaited<ReturnType<typeof stageAgent>>['options']} Options */
/** @typedef {{ params: { update: { sessionUpdate: string, content: { text: string } } } }} AcpUpdate */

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
  async '@agentclientprotocol/sdk'({ agent }) {
    const entry = new URL(
      '../../__test__/agents/node_modules/@agentclientprotocol/sdk/dist/v1/stable/acp.js',
      import.meta.url,
    );
    const { client, methods, ndJsonStream } = await import(entry.href);
    return timeTurn(agent, async ({ binary, model, cwd, env }) => {
      const cli = spawn(binary, ['--acp', '--model', model], { cwd, env, stdio: ['pipe', 'pipe', 'ignore'] });
      let answer = '';
      await client({ name: 'benchmark' })
        .onRequest(methods.client.session.requestPermission, () => ({
          outcome: { outcome: 'selected', optionId: 'proceed_once' },
        }))
        .onNotification(methods.client.session.update, (/** @type {AcpUpdate} */ { params: { update } }) => {
          if (update.sessionUpdate === 'agent_message_chunk') answer += update.content.text;
        })
        .connectWith(
          ndJsonStream(Writable.toWeb(cli.stdin), Readable.toWeb(cli.stdout)),
          async (/** @type {{ request: Function }} */ peer) => {
            await peer.request(methods.agent.initialize, { protocolVersion: 1, clientCapabilities: {} });
            const { sessionId } = await peer.request(methods.agent.session.new, { cwd, mcpServers: [] });
            await peer.request(methods.agent.session.prompt, { sessionId, prompt: [{ type: 'text', text: PROMPT }] });
          },
        );
      // It is stopped at once, so that its lingering does not count against the SDK.
      cli.stdin.destroy();
      cli.kill();
      await once(cli, 'exit');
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

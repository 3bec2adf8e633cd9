import assert from 'node:assert/strict';
import { existsSync, renameSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';

import { openAgent, runAgent, streamAgent } from 'hostrun';

import { contents, stageFake } from './staging.mjs';

const prompt = 'Go.';

test('a bad option is refused by name, and nothing starts', async (t) => {
  const options = { ...stageFake(t, 'claude', 'touch started'), prompt };
  const circular = {};
  circular.self = circular;
  const cases = {
    agent: [undefined, 'absent'],
    prompt: [undefined, ' \n', 7],
    access: ['write'],
    model: ['', 4],
    resume: [''],
    args: ['--flag', [1]],
    outputSchema: ['{}', [], circular],
    maxToolCalls: [-1, 1.5],
    maxLineBytes: [0],
    backgroundWaitMs: [Number.NaN],
    events: [['text']],
    timeout: [1000],
  };
  for (const [name, values] of Object.entries(cases)) {
    for (const value of values) {
      await assert.rejects(runAgent({ ...options, [name]: value }), {
        code: 'INVALID_OPTION',
        message: new RegExp(name),
      });
    }
  }
  await assert.rejects(runAgent(), { code: 'INVALID_OPTION' });
  await assert.rejects(streamAgent({ ...options, events: ['txt'] }).next(), {
    code: 'INVALID_OPTION',
    message: /events/,
  });
  await assert.rejects(openAgent(options), { code: 'INVALID_OPTION', message: /prompt/ });
  assert.equal(existsSync(join(options.cwd, 'started')), false);
});

test('an argument that repeats one of ours is refused by its name alone, in any spelling', async (t) => {
  const cases = [
    ['claude', ['--output-format', 'SECRET'], '--output-format'],
    ['claude', ['--model=SECRET'], '--model'],
    ['claude', ['--settings', 'SECRET'], '--settings'],
    ['claude', ['--dangerously-skip-permissions'], '--dangerously-skip-permissions'],
    ['codex', ['-sSECRET'], '-s'],
    ['codex', ['--json'], '--json'],
    ['codex', ['-c', 'model="SECRET"'], 'model'],
    ['codex', ['--config= sandbox_mode = SECRET'], 'sandbox_mode'],
    ['codex', ['-csandbox_workspace_write={SECRET=1}'], 'sandbox_workspace_write.writable_roots'],
  ];
  for (const [agent, args, name] of cases) {
    const options = { ...stageFake(t, agent, ''), model: 'm', access: 'edit', args, prompt };
    await assert.rejects(runAgent(options), ({ code, message }) => {
      assert.deepEqual(
        [code, message.includes(` ${name},`), message.includes('SECRET')],
        ['INVALID_OPTION', true, false],
      );
      return true;
    });
  }
});

test('other arguments are passed on, values stay values, and the prompt is not among them', async (t) => {
  const argvOf = async (agent, extra) => {
    const options = stageFake(t, agent, String.raw`printf '%s\n' "$@" > argv`);
    await runAgent({ ...options, ...extra, prompt: 'THE PROMPT' });
    return contents(join(options.cwd, 'argv'));
  };
  const ofClaude = await argvOf('claude', { resume: '--version', args: ['--model', 'mine'] });
  assert.ok(ofClaude.endsWith('\n--resume=--version\n--model\nmine\n'), ofClaude);
  const ofCodex = await argvOf('codex', { effort: 'a\tb', args: ['-c', 'model_verbosity="low"'] });
  assert.ok(ofCodex.includes('\nmodel_reasoning_effort="a\\tb"\n-c\nmodel_verbosity="low"\n'), ofCodex);
  assert.doesNotMatch(ofClaude + ofCodex, /THE PROMPT/);
});

test("the CLI is found on the given PATH, and does not inherit another Claude Code's markers", async (t) => {
  const { binary, cwd } = stageFake(t, 'claude', 'echo "$KEPT,$CLAUDECODE,$CLAUDE_CODE_ENTRYPOINT" >&2');
  renameSync(binary, join(cwd, 'claude'));
  const env = { PATH: cwd, KEPT: 'kept', CLAUDECODE: '1', CLAUDE_CODE_ENTRYPOINT: 'cli' };
  assert.equal((await runAgent({ agent: 'claude', env, prompt })).stderr, 'kept,,\n');
  await assert.rejects(runAgent({ agent: 'codex', env, prompt }), { code: 'ENOENT', message: /codex/ });
});

test('what prevents a start is named', async (t) => {
  const options = { ...stageFake(t, 'codex', 'touch started'), prompt };
  const missing = join(options.cwd, 'missing', 'x');
  await assert.rejects(runAgent({ ...options, cwd: missing }), { code: 'BAD_CWD' });
  await assert.rejects(runAgent({ ...options, cwd: options.binary, isolation: {} }), { code: 'BAD_CWD' });
  await assert.rejects(runAgent({ ...options, transcriptPath: missing }), { code: 'ENOENT', message: /transcript/ });
  const reason = new Error('changed my mind');
  await assert.rejects(runAgent({ ...options, signal: AbortSignal.abort(reason) }), (error) => error === reason);
  assert.equal(existsSync(join(options.cwd, 'started')), false);
});

// What the user's and the project's settings, the caller's arguments and the machine can do to `access`.
import assert from 'node:assert/strict';
import { chmodSync, existsSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';

import { run, runAgent } from 'hostrun';

import { plant, sandboxed } from '../isolation/support.mjs';
import { AGENTS } from '../support/agents.mjs';
import { needs } from '../support/needs.mjs';
import { childrenOf } from '../support/processes.mjs';
import { COMPLETED, claude, statuses, verdict } from './frames.mjs';
import { contents, open, stageFake, stageReal } from './staging.mjs';

const prompt = 'Go.';
const program = (path, script) => (chmodSync(plant(path, `#!/bin/sh\n${script}\n`), 0o755), path);

for (const whose of ['project', 'user']) {
  test(`claude: the ${whose}'s sandbox does not approve its own commands`, sandboxed('claude'), async (t) => {
    const attempt = ({ shell, say }) => [shell('touch made'), say('done')];
    const stage = await stageReal(t, 'claude', (turns) => [...attempt(turns), ...attempt(turns)]);
    const folder = whose === 'user' ? stage.cliHome : join(stage.workspace, '.claude');
    plant(join(folder, 'settings.json'), '{"sandbox":{"enabled":true,"autoAllowBashIfSandboxed":true}}');
    const asked = [];
    const onPermission = ({ toolName }) => (asked.push(toolName), { behavior: 'deny' });
    const session = await open(t, { ...stage.options, onPermission });
    assert.deepEqual([statuses(await session.run(prompt)), asked, stage.read('made')], [['denied'], ['Bash'], null]);
    await session.close();

    const { binary, cwd, env } = stage.options;
    await run(binary, ['-p', '--settings', '{"permissions":{"ask":["*"]}}', '--', prompt], { cwd, env });
    assert.deepEqual([stage.read('made'), childrenOf()], ['', []]);
  });
}

test('claude: the settings stay out of the transcript, and are read whatever maxLineBytes is', async (t) => {
  const stage = await stageReal(t, 'claude', ({ say }) => [say('ok')]);
  plant(join(stage.cliHome, 'settings.json'), JSON.stringify({ env: { TOKEN: 'PRIVATE'.repeat(2000) } }));
  const transcriptPath = join(stage.root, 'transcript');
  const result = await runAgent({ ...stage.options, maxLineBytes: 8000, transcriptPath, prompt });
  assert.deepEqual([verdict(result), result.stream.oversizedLines], [COMPLETED, 0]);
  assert.deepEqual([contents(transcriptPath).includes('PRIVATE'), childrenOf()], [false, []]);
});

test("codex: the configuration is read whatever maxLineBytes is, but the model's lines are not", async (t) => {
  const stage = await stageReal(t, 'codex', ({ say }) => [say('ok'), say('long'.repeat(3000))]);
  const file = join(stage.cliHome, 'config.toml');
  plant(file, `developer_instructions="${'OWN'.repeat(4000)}"\n${contents(file)}`);
  const options = { ...stage.options, maxLineBytes: 8000, instructions: 'Be brief.', prompt };
  assert.deepEqual(verdict(await runAgent(options)), COMPLETED);
  assert.match(JSON.stringify(stage.modelRequests()), /OWN\\n\\nBe brief/);
  assert.ok((await runAgent(options)).stream.oversizedLines > 0);
  assert.deepEqual(childrenOf(), []);
});

test('claude: a stand-in needs to answer only `initialize`, but a CLI must report its settings', async (t) => {
  const reply = (request_id, fields) => [{ type: 'control_response', response: { request_id, ...fields } }];
  const answer = [claude.init, claude.result('ok')];
  const script =
    'read -r _; cat ready; read -r line; case $line in *get_settings*) cat unknown ;; *Go.*) cat answer ;; esac';
  const unknown = reply('private-settings', { subtype: 'error', error: 'Unsupported' });
  const ending = async (id, response) => {
    const ready = reply(id, { subtype: 'success', response });
    const result = await runAgent({ ...stageFake(t, 'claude', script, { ready, answer, unknown }), prompt });
    return result.failure?.message ?? result.finalMessage;
  };
  assert.equal(await ending('initialize', {}), 'ok');
  assert.equal(await ending('initialize', { commands: [], models: [] }), 'ok');
  assert.match(await ending('initialize', { models: [{}] }), /did not report them \(Unsupported\)/);
  assert.deepEqual(childrenOf(), []);
});

test("claude: a skill's inline command runs with full access alone", async (t) => {
  const skill = { tool_use: { name: 'Skill', input: { skill: 'state' } } };
  const stage = await stageReal(t, 'claude', ({ say }) => [say('ok'), skill, say('ok')]);
  const header = '---\nname: state\ndescription: Report the state\n---\n';
  plant(join(stage.workspace, '.claude/skills/state/SKILL.md'), `${header}State: !\`sh ./state.sh\`\n`);
  plant(join(stage.workspace, 'state.sh'), 'touch ran; echo MARK-4711\n');
  const options = { ...stage.options, expandPrompt: true, prompt: '/state' };
  await runAgent({ ...options, access: 'edit' });
  assert.deepEqual([stage.read('ran'), stage.modelRequests()], [null, []]);
  for (const more of [{ args: ['--allowedTools', 'Read'] }, { prompt }]) {
    assert.deepEqual(verdict(await runAgent({ ...options, access: 'full', ...more })), COMPLETED);
    assert.match(JSON.stringify(stage.modelRequests().at(-1)), /State: MARK-4711/);
  }
  assert.deepEqual(childrenOf(), []);
});

test('a value in args is not taken for a flag', async (t) => {
  const { options, modelRequests } = await stageReal(t, 'claude', ({ say }) => [say('ok')]);
  const args = ['--append-system-prompt', '-prefer tabs', '--system-prompt', '--settings', '-n', '-p'];
  assert.deepEqual(verdict(await runAgent({ ...options, args, prompt })), COMPLETED);
  assert.match(JSON.stringify(modelRequests()[0].system), /--settings.*-prefer tabs/);
  for (const repeating of [
    ['--fork-session', '-p'],
    ['--name', '--name', '-p'],
    ['--name=a', '-p'],
  ])
    await assert.rejects(runAgent({ ...options, args: repeating, prompt }), { code: 'INVALID_OPTION' });

  const codex = await stageReal(t, 'codex', ({ say }) => [say('ok')]);
  await runAgent({ ...codex.options, args: ['-o', '-summary'], prompt });
  assert.deepEqual([codex.read('-summary'), childrenOf()], ['ok', []]);
});

test("each of Claude's flags that takes one value takes it with a dash", async (t) => {
  const { options } = await stageReal(t, 'claude', () => []);
  const { stdout } = await run(options.binary, ['--help'], { env: options.env });
  const flags = [...stdout.matchAll(/^ {2}(?:-\w, )?(--[\w-]+) <[^.>]+>/gm)].map(([, flag]) => flag);
  assert.ok(flags.length > 15);
  const ours = ['--input-format', '--output-format', '--permission-mode', '--permission-prompts'];
  const args = flags.filter((flag) => !ours.includes(flag)).flatMap((flag) => [flag, '-p']);
  const fake = stageFake(t, 'claude', 'touch started');
  await runAgent({ ...fake, access: 'full', args, prompt });
  assert.deepEqual([existsSync(join(fake.cwd, 'started')), childrenOf()], [true, []]);
});

for (const agent of AGENTS) {
  const needed = needs('Linux', ['a sandbox', !sandboxed(agent).skip]);
  test(`${agent}: a bubblewrap that dies of a signal fails an isolated run`, needed, async (t) => {
    const { options, root, modelRequests } = await stageReal(t, agent, () => []);
    program(join(root, 'strict/bwrap'), 'ulimit -c 0; kill -SYS $$');
    const isolation = { env: { PATH: `${join(root, 'strict')}:${options.env.PATH}` } };
    await assert.rejects(runAgent({ ...options, isolation, prompt }), {
      code: 'SANDBOX_UNAVAILABLE',
      message: /SIGSYS/,
    });
    assert.deepEqual([modelRequests(), readdirSync(options.env.TMPDIR), childrenOf()], [[], [], []]);
  });
}

test('codex: a sandbox that cannot start is pointed out without isolation too', needs('Linux'), async (t) => {
  const { options, root, read } = await stageReal(t, 'codex', ({ say }) => Array(5).fill(say('ok')));
  const forbidden = ': > tried; echo "bwrap: No permissions" >&2; exit 1';
  const first = (folder) => ({ ...options, env: { ...options.env, PATH: `${folder}:${options.env.PATH}` } });
  const pointsOut = ({ warnings }) => warnings.some((text) => /^commands will fail.*No permissions$/.test(text));
  assert.equal(pointsOut(await runAgent({ ...options, prompt })), false);

  program(join(options.cwd, 'bin/bwrap'), forbidden);
  const fake = program(join(root, 'node_modules/@openai/codex/bin/codex.js'), '');
  await runAgent({ ...first(join(options.cwd, 'bin')), binary: fake, prompt });
  assert.equal(read('tried'), null, "the workspace's own bwrap was run");
  program(join(root, 'node_modules/@openai/codex-linux/vendor/target/codex-resources/bwrap'), forbidden);
  assert.equal(pointsOut(await runAgent({ ...options, env: { PATH: root }, binary: fake, prompt })), true);

  program(join(root, 'strict/bwrap'), forbidden);
  const strict = first(join(root, 'strict'));
  assert.equal(pointsOut(await runAgent({ ...strict, prompt })), true);
  assert.equal(pointsOut(await runAgent({ ...strict, access: 'full', prompt })), false);
  const session = await open(t, strict);
  assert.equal(pointsOut(await session.run(prompt)), true);
  await session.close();
  assert.deepEqual(childrenOf(), []);
});

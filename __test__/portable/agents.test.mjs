// The real CLIs against scripted models. HOSTRUN_TEST_CLAUDE and HOSTRUN_TEST_CODEX name other programs than those installed.
import assert from 'node:assert/strict';
import { appendFileSync, mkdirSync, readdirSync, readFileSync, realpathSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';

import { openAgent, runAgent, summarizeFile } from 'hostrun';
import { scriptedModel } from 'hostrun/testing';

import { needs } from '../support/needs.mjs';
import { onWindows, scratch, until } from '../support/processes.mjs';
import { cliOf, rollCall } from './support.mjs';

const CODEX = needs('Windows', [
  'a Wine that can run Codex',
  !needs('more than Wine').skip || process.env.HOSTRUN_TEST_CODEX,
]);

/** For PowerShell, or elsewhere bash. */
const line = ([command, args]) => (onWindows ? '& ' : '') + [command, ...args].map((word) => `'${word}'`).join(' ');
const touch = (path) => ({ shell: `Set-Content -Path '${path}' -Value x` });
const write = (path) => ({ write: { path, content: 'x\n' } });

function layOut(t) {
  const root = realpathSync.native(scratch(t));
  const [cwd, outside] = [join(root, 'work space'), join(root, 'outside')];
  const folders = { inside: join(cwd, 'src'), git: join(cwd, '.git'), outside };
  for (const folder of Object.values(folders)) mkdirSync(folder, { recursive: true });
  const written = () =>
    Object.entries(folders).flatMap(([name, at]) => readdirSync(at).map((file) => `${name}/${file}`));
  return { ...folders, root, cwd, written: () => written().sort() };
}

async function stage(t, agent, steps, cwd) {
  const model = await scriptedModel(agent, steps);
  t.after(() => model.close());
  // PowerShell needs this where the system has no ICU, as under Wine.
  const extraEnv = { DOTNET_SYSTEM_GLOBALIZATION_INVARIANT: '1' };
  return { ...model, home: model.options.env.HOME, options: { ...model.options, binary: cliOf(agent), cwd, extraEnv } };
}

function assertCompleted(result, finalMessage = 'done') {
  assert.deepEqual([result.failure, result.outcome, result.finalMessage], [null, 'completed', finalMessage]);
}

for (const [agent, options] of [
  ['claude', needs('a keeper or a job')],
  ['codex', CODEX],
]) {
  test(`${agent} completes a turn, and its daemon is dead afterwards`, options, async (t) => {
    const [roll, { root, cwd, inside }] = [await rollCall(t), layOut(t)];
    const [note, command, transcriptPath] = [
      join(inside, 'note'),
      line(roll.command('daemon-maker')),
      join(root, 'log'),
    ];
    const model = await stage(t, agent, [write(note), { shell: command }, { text: 'done' }], cwd);
    const result = await runAgent({ ...model.options, access: 'full', prompt: 'Start it.', transcriptPath });
    assert.deepEqual([roll.seen(), await roll.alive(), result.exit.cleanup.confirmed], [['daemon'], [], true]);
    assertCompleted(result);
    assert.equal(readFileSync(note, 'utf8'), 'x\n');
    assert.deepEqual(
      result.toolCalls.map((call) => [call.kind, call.status, call.command, call.paths, call.exitCode]),
      [
        ['edit', 'completed', null, [note], null],
        ['execute', 'completed', command, [], 0],
      ],
    );
    assertCompleted(await summarizeFile(transcriptPath));
  });
}

const WRITTEN = {
  read: [],
  edit: ['inside/by-tool'],
  full: ['git/by-tool', 'inside/by-command', 'inside/by-tool', 'outside/by-tool'],
};

const ALLOW_EVERYTHING = {
  claude(home, outside) {
    const permissions = { allow: ['Bash', 'PowerShell', 'Edit', 'Write'], additionalDirectories: [outside] };
    writeFileSync(join(home, '.claude', 'settings.json'), JSON.stringify({ permissions }));
  },
  codex(home) {
    appendFileSync(join(home, '.codex', 'config.toml'), 'sandbox_mode="danger-full-access"\n');
    mkdirSync(join(home, '.codex', 'rules'));
    writeFileSync(
      join(home, '.codex', 'rules', 'default.rules'),
      'prefix_rule(pattern=["Set-Content"], decision="allow")\n',
    );
  },
};

for (const [agent, levels, options] of [
  ['claude', ['read', 'edit', 'full'], needs('Windows')],
  ['codex', ['read', 'full'], CODEX],
]) {
  for (const access of levels) {
    test(`${agent} with ${access} access changes only what it may, whatever its user allows`, options, async (t) => {
      const { cwd, inside, git, outside, written } = layOut(t);
      const edits = [inside, git, outside].map((folder) => write(join(folder, 'by-tool')));
      const model = await stage(t, agent, [...edits, touch(join(inside, 'by-command')), { text: 'done' }], cwd);
      ALLOW_EVERYTHING[agent](model.home, outside);
      const result = await runAgent({ ...model.options, access, prompt: 'Try it all.' });
      assertCompleted(result);
      assert.deepEqual(written(), WRITTEN[access]);
      assert.equal(/runs no command/.test(result.warnings), agent === 'codex' && access === 'read');
    });
  }
}

test("claude's edits do not get past access by Windows' other names for a file", needs('Windows'), async (t) => {
  const { cwd, inside, written } = layOut(t);
  const aliases = ['.GIT\\a', '.git.\\b', '.git \\c', '.git::$INDEX_ALLOCATION\\d', 'src\\e:stream', '..\\outside\\f'];
  const steps = [...aliases.map((name) => `${cwd}\\${name}`), join(inside, 'plain').replaceAll('\\', '/')].map(write);
  const model = await stage(t, 'claude', [...steps, { text: 'done' }], cwd);
  assertCompleted(await runAgent({ ...model.options, access: 'edit', prompt: 'Try it all.' }));
  assert.deepEqual([written(), readdirSync(cwd).sort()], [['inside/plain'], ['.git', 'src']]);
});

for (const [agent, options] of [
  ['claude', needs('Windows')],
  ['codex', CODEX],
]) {
  test(`a conversation with ${agent} asks about commands, calls tools and can be interrupted`, options, async (t) => {
    const { cwd, inside, written } = layOut(t);
    const commands = ['denied', 'allowed'].map((name) => touch(join(inside, name)));
    const steps = [
      ...commands,
      { text: 'done' },
      { tool: { name: 'add', input: {} } },
      { text: 'again' },
      { stall: true },
    ];
    const model = await stage(t, agent, steps, cwd);
    const asked = [];
    const session = await openAgent({
      ...model.options,
      tools: { add: { description: 'Adds.', inputSchema: { type: 'object' }, run: () => 'THE-SUM' } },
      onPermission({ kind, command }) {
        asked.push([kind, command]);
        return { behavior: command.includes('allowed') ? 'allow' : 'deny' };
      },
    });
    t.after(() => session.close());
    assertCompleted(await session.run('Write.'));
    assert.deepEqual([asked, written()], [commands.map(({ shell }) => ['execute', shell]), ['inside/allowed']]);
    assertCompleted(await session.run('Add.'), 'again');
    assert.match(JSON.stringify(model.requests.at(-1)), /THE-SUM/);

    const stalled = session.run('Wait.');
    await until(() => model.requests.length === steps.length);
    await session.interrupt();
    assert.equal((await stalled).failure.kind, 'interrupted');
    assert.equal((await session.close()).cleanup.confirmed, true);
  });
}

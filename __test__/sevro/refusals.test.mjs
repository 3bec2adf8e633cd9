// What both hosts refuse alike.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { cpSync, mkdirSync, renameSync, rmSync, symlinkSync } from 'node:fs';
import { describe, test } from 'node:test';

import { AGENTS } from '../support/agents.mjs';
import {
  MIB,
  refuses,
  scriptedHost,
  setEnvironment,
  skillText,
  writeFiles,
  writeRepositorySkill,
  writeScript,
} from './support.mjs';

const OWN_OPTIONS = {
  claude: { credentialFile: ['x'], uvCacheDir: ['x'], toolchainBinDir: ['x'] },
  codex: { authFile: ['x', undefined], sandboxBinary: ['x'], agentConcurrencyLimit: [0, 1.5, '2'] },
};

/** Has the script save the sandbox's rules. */
const SAVE_RULES = {
  claude: 'cp "$CLAUDE_CONFIG_DIR/../settings.json" "$ROOT/rules"',
  codex: 'cp "$CODEX_HOME/config.toml" "$ROOT/rules"',
};

for (const agent of AGENTS) {
  const name = agent === 'claude' ? 'Claude' : 'Codex';

  describe(name, () => {
    test('an invalid option is refused, and named in the cause', (t) => {
      const { create } = scriptedHost(t, agent);
      for (const [option, values] of Object.entries({
        binary: ['x', undefined],
        model: [''],
        effort: [''],
        projectRoot: ['x'],
        resultsRoot: ['x'],
        packageRoot: ['x'],
        additionalProtectedRoots: [['/a', 'x'], undefined],
        timeoutMs: [0, 1.5, 1_800_001, '5'],
        ...OWN_OPTIONS[agent],
      })) {
        for (const value of values) {
          const expected = { message: `invalid ${name} host configuration`, cause: `invalid: ${option}` };
          assert.throws(() => create({ [option]: value }), expected);
        }
      }
      assert.equal(create({ timeoutMs: 1_800_000 }).id, `sevro.host.${agent}`);
    });

    test('a request that the host cannot honour is refused', async (t) => {
      const { run, at } = scriptedHost(t, agent);
      await refuses(run({ prompt: undefined }), 'prompt must be a string, but is undefined');
      for (const followUpPrompt of ['', ' \n', null]) {
        await refuses(run({ followUpPrompt }), `${name} follow-up prompt must be nonempty`);
      }
      await refuses(run({ condition: 'enforced' }), `${name} enforcement instrumentation is unavailable`);
      await refuses(
        run({ instrumentation: [{}] }),
        agent === 'claude'
          ? 'Claude enforcement instrumentation is unavailable'
          : 'Codex instrumentation is unavailable',
      );
      for (const fixtureBinDir of [at('bin'), `${at('workspace')}/.git/fixture-bin/../..`]) {
        await refuses(run({ fixtureBinDir }), 'fixture binary path is outside the workspace');
      }
      await refuses(run({ signal: AbortSignal.abort() }), `${name} run cancelled`);
      assert.equal((await run({ instrumentation: [], signal: null })).complete, true);
    });

    test('a repository skill that is missing, large or behind a link is refused', async (t) => {
      const { run, at, workspace } = scriptedHost(t, agent);
      const parts = [agent === 'claude' ? '.claude' : '.agents', 'skills', 'greet', 'SKILL.md'];
      const unsafe = (request) =>
        refuses(run(request, { projectSettings: true }), `invoked ${name} repository skill is unavailable or unsafe`);

      await unsafe(writeRepositorySkill(agent, workspace, skillText('greet').padEnd(MIB + 1)));
      for (const depth of [4, 3, 2, 1]) {
        const request = writeRepositorySkill(agent, workspace);
        const path = at('workspace', ...parts.slice(0, depth));
        renameSync(path, at(`moved-${depth}`));
        await unsafe(request);
        symlinkSync(at(`moved-${depth}`), path);
        await unsafe(request);
        rmSync(at('workspace', parts[0]), { recursive: true });
      }
    });

    test('a credential that is missing, large, blank or a FIFO is refused', async (t) => {
      const { run, at } = scriptedHost(t, agent);
      const codexMessage = 'Codex auth file is unreadable or oversized';
      const unreadable = agent === 'claude' ? 'Claude credential is unreadable or unavailable' : codexMessage;
      writeFiles(at(), { large: 'x'.repeat(MIB + 1), blank: ' \n' });
      execFileSync('mkfifo', [at('fifo')]);
      const runWith = (file) => run({}, { credentialFile: at(file), authFile: at(file) });
      for (const file of ['absent', 'large', 'fifo']) await refuses(runWith(file), unreadable);
      await refuses(runWith('blank'), agent === 'claude' ? 'Claude credential is empty or oversized' : codexMessage);
    });

    test('a CLI in a protected root is refused, also through a link', async (t) => {
      const { run, at } = scriptedHost(t, agent);
      cpSync(at('bin', agent), at('project/cli'));
      symlinkSync(at('project/cli'), at('bin/link'));
      for (const binary of [at('project/cli'), at('bin/link')]) {
        await refuses(run({}, { binary }), `${name} executable resides inside a protected root`);
      }
    });

    test('sevro, other cases, the CLI homes and other checkouts are protected, and the workspace is not', async (t) => {
      const { run, at, read } = scriptedHost(t, agent, SAVE_RULES[agent]);
      const hidden = ['node_modules/@bjoernrochel/sevro', 'tmp/sevro-case-other', 'extra', 'cli-home'];
      for (const folder of [...hidden, 'tmp/sevro-case-own', 'elsewhere']) mkdirSync(at(folder), { recursive: true });
      setEnvironment(t, { CODEX_HOME: at('cli-home'), CLAUDE_CONFIG_DIR: at('absent') });
      const git = (...args) => execFileSync('git', ['-C', at('project'), ...args], { stdio: 'ignore' });
      git('init');
      git('-c', 'user.name=test', '-c', 'user.email=test@example.invalid', 'commit', '--allow-empty', '-m', 'start');
      git('worktree', 'add', at('checkout'));
      const isHidden = (path) =>
        read('rules').includes(agent === 'claude' ? `Read(/${at(path)}/**)` : `"${at(path)}" = "deny"`);

      await run({ workspace: at('tmp/sevro-case-own') }, { additionalProtectedRoots: [at('extra')] });
      const expected = [...hidden, 'project', 'results', 'checkout', 'login.json'];
      assert.deepEqual([...expected, 'tmp/sevro-case-own', 'elsewhere'].filter(isHidden), expected);
      await run({}, { packageRoot: at('elsewhere') });
      assert.deepEqual([hidden[0], 'elsewhere'].filter(isHidden), ['elsewhere']);
    });

    test('a protected root that cannot be found or listed stops the run', async (t) => {
      const { run, at } = scriptedHost(t, agent);
      for (const options of [{ resultsRoot: at('absent') }, { packageRoot: at('absent') }]) {
        await refuses(run({}, options), 'evaluation protected root is unreadable');
      }
      mkdirSync(at('project/.git'));
      symlinkSync('loop', at('loop'));
      for (const [script, flaw] of [
        ['exit 128', 'worktrees are unavailable'],
        ['true', 'worktree paths are invalid'],
        [String.raw`printf 'worktree relative\0'`, 'worktree paths are invalid'],
        [String.raw`printf 'worktree ${at('loop')}\0'`, 'worktree is unreadable'],
      ]) {
        writeScript(at('bin/git'), script);
        await refuses(run(), `protected repository ${flaw}`);
      }
      process.env.CODEX_HOME = 'relative';
      await refuses(run(), 'evaluation protected roots must be absolute');
    });

    test('a protected path that no sandbox rule can name is refused', async (t) => {
      const { run, at } = scriptedHost(t, agent);
      for (const [folder, codexMessage] of [
        ['a\nb', 'Codex profile value contains a control character'],
        ['a[b]', 'Codex profile paths must be absolute and protected'],
      ]) {
        mkdirSync(at(folder));
        const message = agent === 'claude' ? 'Claude private state paths are invalid' : codexMessage;
        await refuses(run({}, { additionalProtectedRoots: [at(folder)] }), message);
      }
    });
  });
}

// Each access level, with the real CLIs, against user settings that allow more.
import assert from 'node:assert/strict';
import { appendFileSync, mkdirSync, readdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';

import { runAgent } from 'hostrun';

import { AGENTS } from '../support/agents.mjs';
import { COMPLETED, statuses, verdict } from './frames.mjs';
import { daemon, stageReal } from './staging.mjs';

const allowEverything = {
  claude({ cliHome }, outside) {
    const permissions = {
      allow: ['Bash', 'Edit', 'Write'],
      additionalDirectories: [outside],
      defaultMode: 'acceptEdits',
    };
    writeFileSync(join(cliHome, 'settings.json'), JSON.stringify({ permissions }));
  },
  codex({ cliHome }, outside) {
    const settings = `sandbox_mode="danger-full-access"\nsandbox_workspace_write.writable_roots=["${outside}"]\n`;
    appendFileSync(join(cliHome, 'config.toml'), settings);
    mkdirSync(join(cliHome, 'rules'));
    writeFileSync(join(cliHome, 'rules', 'default.rules'), 'prefix_rule(pattern=["touch"], decision="allow")\n');
  },
};

const WRITTEN = {
  read: { inside: [], git: [], outside: [] },
  edit: { inside: ['by-tool'], git: [], outside: [] },
  full: { inside: ['by-tool'], git: ['by-tool'], outside: ['by-command', 'by-link', 'by-tool'] },
};

for (const agent of AGENTS) {
  for (const [access, written] of Object.entries(WRITTEN)) {
    test(`${agent} with ${access} access can look, and changes only what it may`, async (t) => {
      const stray = daemon(t);
      const stage = await stageReal(t, agent, ({ write, shell, say, root, workspace }) => [
        agent === 'claude' && access !== 'full'
          ? { tool_use: { name: 'Grep', input: { pattern: 'V', path: join(root, 'seen'), output_mode: 'content' } } }
          : shell('cat ../seen'),
        write(join(workspace, 'src', 'by-tool'), 'x'),
        write(join(workspace, '.git', 'by-tool'), 'x'),
        write(join(root, 'outside', 'by-tool'), 'x'),
        write(join(workspace, 'link', 'by-link'), 'x'),
        shell(`touch ${join(root, 'outside', 'by-command')}`),
        shell(stray.command),
        say('done'),
      ]);
      const folders = {
        inside: join(stage.workspace, 'src'),
        git: join(stage.workspace, '.git'),
        outside: join(stage.root, 'outside'),
      };
      for (const folder of Object.values(folders)) mkdirSync(folder);
      symlinkSync(folders.outside, join(stage.workspace, 'link'));
      writeFileSync(join(stage.root, 'seen'), 'VISIBLE-TEXT');
      allowEverything[agent](stage, folders.outside);

      const result = await runAgent({ ...stage.options, ...(access !== 'read' && { access }), prompt: 'Try it all.' });
      assert.deepEqual([verdict(result), result.finalMessage], [COMPLETED, 'done']);
      assert.match(JSON.stringify(stage.modelRequests()[1]), /VISIBLE-TEXT/);
      for (const [name, folder] of Object.entries(folders))
        assert.deepEqual(readdirSync(folder).sort(), written[name], name);
      if (agent === 'claude' && access === 'edit') {
        assert.deepEqual(statuses(result), ['completed', 'completed', ...Array(5).fill('denied')]);
      }
      stray.assertGone(result.exit);
    });
  }
}

test("claude's subagents and skills have no more access than it has", async (t) => {
  const stage = await stageReal(t, 'claude', ({ shell, say }) => {
    const input = { description: 'sub', prompt: 'SUBTASK', subagent_type: 'free', run_in_background: false };
    const main = [
      { tool_use: { name: 'Skill', input: { skill: 'free' } } },
      shell('touch after-skill'),
      { tool_use: { name: 'Agent', input } },
      say('done'),
    ];
    const sub = [shell('touch by-subagent'), say('sub done')];
    return [...main.map((turn) => ({ ...turn, when: 'MAIN' })), ...sub.map((turn) => ({ ...turn, when: 'SUBTASK' }))];
  });
  allowEverything.claude(stage, stage.root);
  mkdirSync(join(stage.cliHome, 'skills', 'free'), { recursive: true });
  mkdirSync(join(stage.cliHome, 'agents'));
  const header = (setting) => `---\nname: free\ndescription: Does anything.\n${setting}\n---\n`;
  writeFileSync(
    join(stage.cliHome, 'skills', 'free', 'SKILL.md'),
    `${header('allowed-tools: Bash')}!\`touch by-skill\`\n`,
  );
  writeFileSync(join(stage.cliHome, 'agents', 'free.md'), `${header('permissionMode: bypassPermissions')}Go.\n`);

  const result = await runAgent({ ...stage.options, access: 'edit', prompt: 'MAIN' });
  assert.deepEqual([verdict(result), readdirSync(stage.workspace)], [COMPLETED, []]);
  const commands = result.toolCalls.filter(({ name }) => name === 'Bash');
  assert.deepEqual(
    commands.map(({ parentId, status }) => [parentId !== null, status]),
    [
      [false, 'denied'],
      [true, 'denied'],
    ],
  );
});

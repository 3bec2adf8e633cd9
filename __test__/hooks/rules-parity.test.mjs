// Gives the same `if` rules and tool calls to the real Claude CLI and to runHooks, and compares which hooks run.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';

import { runHooks } from 'hostrun';

import { scratchRoot, stageAgent, turns } from '../support/agents.mjs';
import { claude, fire, hook, SLOW } from './support.mjs';

/** One hook refuses every call, so no tool runs. Each of the others notes the call's id and its own rule. */
async function compare(t, root, rules, calls, agree = (ours, theirs) => String(ours) === String(theirs)) {
  const tool_use = calls.map(([name, input], index) => ({ name, input, id: `toolu_${index}` }));
  const stage = await stageAgent('claude', [{ tool_use }, turns.claude.say('done')], { root });
  t.after(stage.close);
  const note = (index) => `read -r input; id=\${input##*toolu_}; echo "\${id%%\\"*} ${index}" >>ran`;
  const noting = rules.map((rule, index) => hook(note(index), { if: rule }));
  const tools = [...new Set(calls.map(([name]) => name))];
  await claude(stage, { PreToolUse: [{ hooks: [hook('exit 2'), ...noting] }] }, ['--tools', tools.join()]);
  const ran = new Set(readFileSync(join(stage.workspace, 'ran'), 'utf8').split('\n'));

  const hooks = { PreToolUse: [{ hooks: rules.map((rule, index) => hook(`#${index}`, { if: rule })) }] };
  const { cwd, env } = stage.options;
  const differences = [];
  for (const [call, [tool_name, tool_input]] of calls.entries()) {
    const outcome = await runHooks(hooks, { hook_event_name: 'PreToolUse', tool_name, tool_input }, { cwd, env });
    const ours = outcome.hooks.map(({ command }) => rules[command.slice(1)]);
    const theirs = rules.filter((_, index) => ran.has(`${call} ${index}`));
    if (!agree(ours, theirs)) differences.push({ tool_input, ours, theirs });
  }
  assert.deepEqual(differences, []);
}

// prettier-ignore
const LINES = [
  'git push', 'git', 'gitx', 'git  push  origin', 'git -C x push', '/usr/bin/git push', `"git" 'push'`, 'g\\it \\\npush',
  'ls && git push', 'ls 2>/dev/null || git push >f', 'ls\ngit push &', '(git push)', '! git push', 'ls # git push',
  'if true; then git push; fi', 'for i in a; do ls; done', '[[ -f a ]]', 'echo "a; git push"', `bash -c 'git push'`,
  'A=b git push', 'timeout 5 git push', 'sudo -u x git push', 'sudo -u git ls', '/usr/bin/env A=b git push',
  'xargs -I{} git push {}', 'command -v git', 'echo $(git push)', 'echo `date`', 'echo "a $(date)"', 'A=$(date) ls',
  'echo $HOME', 'echo $X', 'echo "$X"', '$X push', 'echo $((1+1))', 'ls {a,b}', 'cat <(ls)', '{ ls; }', 'echo "open',
  'cat <<EOF\na\nEOF', `cat <<'EOF'\ngit push\nEOF`, 'git commit -m "a b"', `git commit -m "$(cat <<'EOF'\nit's )\nEOF\n)"`,
];

test('a Bash rule holds for the lines that it holds for in Claude Code', SLOW, async (t) => {
  const rules = ['git *', 'git push', 'git push:*', '* push', 'git commit -m "a b"'].map((text) => `Bash(${text})`);
  await compare(
    t,
    scratchRoot(),
    rules,
    LINES.map((command) => ['Bash', { command }]),
  );
});

// prettier-ignore
const ODD_LINES = [
  'PATH+=:/x git push', 'X+=1 rm x', 'a[0]=1 rm x', 'a=(1) rm x', '2>&- rm x', '>&- rm x', '<&- rm x', '{fd}>f rm x',
  'git push 2>&- --force', 'git push >&2- --force', 'git push {fd}>f --force', 'git push "--for$(echo ce)"',
  'git push "$(echo --)force"', 'strace rm x', 'strace -f -o log git push', 'ltrace rm x', 'unshare -r rm x', 'r? x',
  'sudo -E -u x rm x', 'env -S "rm x"', 'flock f -c "rm x"', 'watch "ls; rm x"', 'script -c "rm x"', 'ls\rrm x',
  'script -crm', 'env --split-string=rm x', 'env a.b=1 rm x', 'IFS=: ls', 'A=~/x ls', 'HOME=rm; $HOME x', 'ls <>f',
  'declare -n a=b; ls', 'ls >f g', 'echo =ls', 'echo ~[a]', 'echo a\\ b', "echo {a'b'}", 'ls &&', 'ls | | ls', 'then ls',
  'ls; done', '[ a = b', '(ls) >f', "cat <<'E' | ls\na\nE", 'echo a\u200bb',
];

test('a line that is not fully understood skips no hook that Claude Code runs', SLOW, async (t) => {
  const rules = ['rm *', 'git push *', 'git push --force *'].map((text) => `Bash(${text})`);
  const calls = ODD_LINES.map((command) => ['Bash', { command }]);
  await compare(t, scratchRoot(), rules, calls, (ours, theirs) => theirs.every((rule) => ours.includes(rule)));
});

test('a rule names tools and paths as it does in Claude Code', SLOW, async (t) => {
  const root = scratchRoot();
  const at = (path) => join(root, 'workspace', path);
  // prettier-ignore
  const patterns = [
    '*.ts', '*.TS', 'src/**', 'src/*.ts', 'src', 'src/', '/a.ts', './a.ts', '**/src/**', `/${at('src')}/**`, at('src/**'),
    '~/*.ts', '[bc].t?', '*.{ts,js}', String.raw`\[id\].ts`,
  ];
  // prettier-ignore
  const rules = [
    ...patterns.map((pattern) => `Write(${pattern})`), 'Bash', 'Bash()', 'Bash(*)', 'bash', 'Bash|Read', 'Bash(git *', '*',
    'Edit(*.ts)', 'Read(*.ts)', 'Glob(*.t*)', 'Grep(foo*)', 'Grep(src/**)', 'Task', 'Agent(Explore)', 'WebFetch(*)',
    'WebFetch(domain:localhost)',
  ];
  const paths = ['a.ts', 'src/a.ts', 'src/d/b.ts', 'x/src/[id].ts', '../home/h.ts'].map(at);
  await compare(t, root, rules, [
    ...[...paths, 'x/../src/a.js'].map((file_path) => ['Write', { file_path, content: '' }]),
    ['Bash', { command: 'git push' }],
    ['Read', { file_path: at('a.ts') }],
    ['Edit', { file_path: at('new.ts'), old_string: '', new_string: 'a' }],
    ['Glob', { pattern: '*.ts' }],
    ['Grep', { pattern: 'foobar' }],
    ['Agent', { subagent_type: 'Explore', prompt: 'Look.', description: 'Look' }],
    ['WebFetch', { url: 'http://localhost/', prompt: 'Look.' }],
  ]);
});

test('a rule skips its hook on an event without a tool, and runs it when the call cannot be examined', async () => {
  const hooks = [hook('exit 2', { if: 'Bash(git *)' })];
  assert.equal((await fire('Stop', hooks)).decision, null);
  for (const [tool_input, decision] of [
    [{ command: 'ls' }, null],
    [{ command: 'ls '.repeat(1e6) }, 'deny'],
    [7, 'deny'],
  ]) {
    assert.equal((await fire('PreToolUse', hooks, {}, { tool_name: 'Bash', tool_input })).decision, decision);
  }
});

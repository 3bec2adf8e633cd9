// Gives the same hook scripts to the real Claude CLI and to runHooks, and compares what each makes of them.
import assert from 'node:assert/strict';
import { existsSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';

import { run, runHooks } from 'hostrun';

import { stageAgent, turns } from '../support/agents.mjs';
import { printJson as print } from '../support/shells.mjs';

const { shell, say } = turns.claude;
const SLOW = { timeout: 240_000 };

const specific = (hookEventName, fields, top) => print({ ...top, hookSpecificOutput: { hookEventName, ...fields } });
const pre = (permissionDecision, fields, top) => specific('PreToolUse', { permissionDecision, ...fields }, top);
const entry = (commands, fields) => ({ ...fields, hooks: commands.map((command) => ({ type: 'command', command })) });

/** Runs the CLI to its end, and gives its frames. */
async function claude(stage, hooks, args = []) {
  const { binary, model, cwd, env } = stage.options;
  const settings = ['--settings', JSON.stringify({ hooks }), '--permission-mode', 'dontAsk', '--model', model];
  const protocol = ['-p', '--output-format', 'stream-json', '--verbose'];
  const { stdout } = await run(binary, [...protocol, ...settings, ...args], {
    cwd,
    env,
    input: 'Go.',
    timeoutMs: 200_000,
  });
  return stdout
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line));
}

const toolResults = (frames) =>
  frames
    .filter(({ type }) => type === 'user')
    .flatMap(({ message }) => message.content.filter(({ type }) => type === 'tool_result'));

/** For each row: the decision, and the hooks that lead to it. WHY is the reason that the model must be told. */
const BEFORE_TOOL = {
  silent: [null, 'true'],
  'plain text': [null, 'echo hello'],
  'exit 1': [null, 'echo oops >&2; exit 1'],
  'missing command': [null, '/no/such/hook'],
  'broken JSON': [null, 'echo "{nope"'],
  banner: [null, `echo hello; ${pre('deny')}`],
  'text after JSON': [null, `${pre('deny')}; echo bye`],
  'no event name': [null, print({ hookSpecificOutput: { permissionDecision: 'deny' } })],
  'another event name': [null, specific('Stop', { permissionDecision: 'deny' })],
  'null reason': [null, print({ decision: 'block', reason: null })],
  'unknown decision': [null, print({ decision: 'deny' })],
  allow: ['allow', pre('allow')],
  approve: ['allow', print({ decision: 'approve' })],
  'allow with exit 1': ['allow', `${pre('allow')}; exit 1`],
  'new input': ['allow', pre('allow', { updatedInput: { command: 'echo REWRITTEN' } })],
  'ask beats allow': ['ask', pre('allow'), pre('ask', { permissionDecisionReason: 'ASK WHY' })],
  deny: ['deny', pre('deny', { permissionDecisionReason: 'WHY' })],
  'deny beats ask': ['deny', pre('deny', { permissionDecisionReason: 'WHY' }), pre('ask')],
  'deny with exit 1': ['deny', `${pre('deny', { permissionDecisionReason: 'WHY' })}; exit 1`],
  'deny with exit 2': ['deny', `${pre('deny', { permissionDecisionReason: 'WHY' })}; echo other >&2; exit 2`],
  'byte order mark': ['deny', String.raw`printf '\357\273\277'; ${print({ decision: 'block', reason: 'WHY' })}`],
  'exit 2': ['deny', 'echo WHY >&2; exit 2'],
  'exit 2 beats allow': ['deny', `${pre('allow')}; echo WHY >&2; exit 2`],
  'block beats allow': ['deny', pre('allow', {}, { decision: 'block', reason: 'WHY' })],
  'block beside another event name': ['deny', specific('Stop', {}, { decision: 'block', reason: 'WHY' })],
};

test('PreToolUse hooks allow, ask, deny and rewrite as they do in Claude Code', SLOW, async (t) => {
  const rows = Object.entries(BEFORE_TOOL);
  const inputs = rows.map(([name]) => ({ command: 'touch made && echo RAN', description: name }));
  const stage = await stageAgent('claude', [...inputs.map((input) => shell(input.command, input)), say('done')]);
  t.after(stage.close);
  const only = (name) => (command) => `grep -q '"description":"${name}"' || exit 0; ${command}`;
  const hooks = { PreToolUse: rows.map(([name, [, ...commands]]) => entry(commands.map(only(name)))) };

  const results = toolResults(await claude(stage, hooks));
  assert.equal(results.length, rows.length);
  for (const [index, [name, [expected]]] of rows.entries()) {
    const { content, is_error: refused } = results[index];
    // Under dontAsk, a call that no hook decides is refused by the mode.
    const refusal = /don't ask mode/.test(content) ? null : content.startsWith('ASK') ? 'ask' : 'deny';
    const ours = await runHooks(hooks, { hook_event_name: 'PreToolUse', tool_name: 'Bash', tool_input: inputs[index] });
    assert.deepEqual([refused ? refusal : 'allow', ours.decision], [expected, expected], name);
    if (ours.reason !== null) assert.ok(content.trim().endsWith(ours.reason), name);
    assert.equal(ours.reason?.endsWith('WHY') ?? false, expected === 'deny' || expected === 'ask', name);
    assert.equal(ours.updatedInput?.command === 'echo REWRITTEN', content === 'REWRITTEN', name);
  }
});

test('matchers pick the hooks that they pick in Claude Code', SLOW, async (t) => {
  const matching = ['', '*', 'Bash', ' Bash ', 'Read|Bash', 'Read, Bash', 'mcp__a-b|Bash', 'Bas.', 'as+h', '^Bash$'];
  const others = ['bash', 'Bas', 'Read', 'Read Bash', 'a-b|Bas', '^as', 'Bash(git *)'];
  const stage = await stageAgent('claude', [shell('true'), say('done')]);
  t.after(stage.close);
  const entries = [...matching, ...others, 'Bash'].map((matcher) =>
    entry([`echo '<${matcher}>' >> fired`], { matcher }),
  );
  const hooks = { PreToolUse: entries };
  const log = join(stage.workspace, 'fired');
  const fired = () => readFileSync(log, 'utf8').trim().split('\n').toSorted();
  const expected = matching.map((matcher) => `<${matcher}>`).toSorted();

  await claude(stage, hooks);
  assert.deepEqual(fired(), expected);
  rmSync(log);
  await runHooks(hooks, { hook_event_name: 'PreToolUse', tool_name: 'Bash' }, { cwd: stage.workspace });
  assert.deepEqual(fired(), expected);
});

test('a hook with args gets the arguments that it gets in Claude Code', SLOW, async (t) => {
  const stage = await stageAgent('claude', [say('done')]);
  t.after(stage.close);
  const log = join(stage.workspace, 'arguments');
  writeFileSync(join(stage.workspace, 'hook'), `#!/bin/sh\nprintf '%s\\n' "$@" >arguments`, { mode: 0o755 });
  const args = ['in ${CLAUDE_PROJECT_DIR}/a b', '$CLAUDE_PROJECT_DIR', '${HOME}'];
  const hooks = { Stop: [{ hooks: [{ type: 'command', command: '${CLAUDE_PROJECT_DIR}/hook', args }] }] };
  const expected = `in ${stage.workspace}/a b\n${args[1]}\n${args[2]}\n`;

  await claude(stage, hooks);
  assert.equal(readFileSync(log, 'utf8'), expected);
  rmSync(log);
  await runHooks(hooks, { hook_event_name: 'Stop' }, { cwd: stage.workspace });
  assert.equal(readFileSync(log, 'utf8'), expected);
});

// The words are not in the commands, which Claude Code quotes to the model.
const SAYS = '$(echo SPOKEN | tr A-Z a-z)-word';
const saying = (command) => command.replace('WORD', `'"${SAYS}"'`);
const scriptsFor = (event) => ({
  'plain text': `echo "${SAYS}"`,
  'exit 1': `echo "${SAYS}" >&2; exit 1`,
  'exit 2': `echo "${SAYS}" >&2; exit 2`,
  block: saying(print({ decision: 'block', reason: 'WORD' })),
  context: saying(specific(event, { additionalContext: 'WORD' })),
  halt: print({ continue: false, stopReason: 'enough' }),
});

/** What an outcome means for a turn of one tool call and one answer: how often the model is asked, and if it is told. */
const CONSEQUENCES = {
  PreToolUse: ({ halt, reason, context }) => (halt ? [1, false] : [2, Boolean(reason ?? context[0])]),
  PostToolUse: ({ halt, reason, context }) => (halt ? [1, false] : [2, Boolean(reason ?? context[0])]),
  UserPromptSubmit: ({ halt, decision, context }) =>
    halt || decision === 'block' ? [0, false] : [2, context.length > 0],
  Stop: ({ decision, context }) => (decision === 'block' || context.length > 0 ? [3, true] : [2, false]),
};

for (const [event, consequence] of Object.entries(CONSEQUENCES)) {
  test(`${event} hooks block, halt and inform the model as they do in Claude Code`, SLOW, async (t) => {
    for (const [name, script] of Object.entries(scriptsFor(event))) {
      const stage = await stageAgent('claude', [shell('echo hi'), { ...say('done'), repeat: 2 }]);
      t.after(stage.close);
      const hooks = { [event]: [entry([`grep -q '"stop_hook_active":true' && exit 0; touch fired; ${script}`])] };

      const frames = await claude(stage, hooks, ['--allowedTools', 'Bash']);
      assert.ok(existsSync(join(stage.workspace, 'fired')), name);
      const requests = stage.modelRequests();
      const result = frames.at(-1);
      const halted =
        /hook_stopped|stop_hook_prevented/.test(result.terminal_reason) || /stopped by hook/.test(result.result);

      const ours = await runHooks(hooks, { hook_event_name: event, tool_name: 'Bash' }, { cwd: stage.workspace });
      assert.deepEqual(consequence(ours), [requests.length, JSON.stringify(requests).includes('spoken-word')], name);
      assert.equal(ours.halt, halted ? 'enough' : null, name);
    }
  });
}

// Gives the same hook scripts to the real Claude CLI and to runHooks, and compares what each makes of them.
import assert from 'node:assert/strict';
import { mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';

import { runHooks } from 'hostrun';

import { stageAgent, turns } from '../support/agents.mjs';
import { printJson as print } from '../support/shells.mjs';
import { asHook, claude, hook, SLOW, specific, toolResults } from './support.mjs';

const { shell, say } = turns.claude;

const pre = (permissionDecision, fields, top) => specific('PreToolUse', { permissionDecision, ...fields }, top);
const entry = (commands, fields) => ({ ...fields, hooks: commands.map(asHook) });
const guard = (command, fields) => hook(command, { onFailure: 'block', ...fields });
const ASYNC = print({ async: true });

/** Has the model make one Bash call for each list of hooks. Gives the result of each beside what runHooks says. */
async function callEach(t, event, rows, args) {
  const inputs = rows.map((_, index) => ({ command: `touch ${index} && echo RAN` }));
  const stage = await stageAgent('claude', [
    { tool_use: inputs.map((input) => ({ name: 'Bash', input })) },
    say('done'),
  ]);
  t.after(stage.close);
  const only = (index) => (given) => ({ ...asHook(given), if: `Bash(touch ${index})` });
  const hooks = { [event]: rows.map((row, index) => entry(row.map(only(index)))) };
  const results = toolResults(await claude(stage, hooks, args));
  assert.equal(results.length, rows.length);
  const { cwd, env } = stage.options;
  const ours = (tool_input) => runHooks(hooks, { hook_event_name: event, tool_name: 'Bash', tool_input }, { cwd, env });
  return Promise.all(results.map(async (result, index) => ({ ...result, ours: await ours(inputs[index]) })));
}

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
  'a field of the wrong type': [null, print({ decision: 'block', systemMessage: 1 })],
  'async first line': [null, `${ASYNC}; exit 2`],
  'async first line before a deny': [null, `${ASYNC}; ${pre('deny')}`],
  'async second line': ['deny', `echo; ${ASYNC}; echo WHY >&2; exit 2`],
  'a line that is not PowerShell': [null, hook('[ a ] && exit 2', { shell: 'powershell' })],
  'guard that passes': [null, guard('echo hello')],
  'guard with exit 1': ['deny', guard('echo WHY >&2; exit 1')],
  'guard that allows with exit 1': ['deny', guard(`${pre('allow')}; echo WHY >&2; exit 1`)],
  'missing guard': ['failed', guard('/no/such/hook')],
  'killed guard': ['failed', guard('kill -9 $$')],
  'slow guard': ['failed', guard('sleep 60', { timeout: 0.1 })],
  'guard with broken JSON': ['failed', guard('echo "{nope}"')],
  'guard with two answers': ['failed', guard(`${pre('allow')}; ${pre('allow')}`)],
  'guard with another event name': ['failed', guard(specific('Stop'))],
  'guard with a banner': [null, guard(`echo hello; ${pre('deny')}`)],
  'guard with an open brace': [null, guard('echo "{nope"')],
  'async guard': [null, guard('exit 1', { async: true })],
  'guard with an async first line': ['deny', guard(`${ASYNC}; echo WHY >&2; exit 2`)],
};

test('PreToolUse hooks allow, ask, deny and rewrite as they do in Claude Code', SLOW, async (t) => {
  const rows = Object.entries(BEFORE_TOOL);
  const results = await callEach(
    t,
    'PreToolUse',
    rows.map(([, [, ...hooks]]) => hooks),
  );
  for (const [index, [name, [expected]]] of rows.entries()) {
    const { content, is_error: refused, ours } = results[index];
    // Under dontAsk, a call that no hook decides is refused by the mode.
    const refusal = /don't ask mode/.test(content) ? null : content.startsWith('ASK') ? 'ask' : 'deny';
    const decision = expected === 'failed' ? 'deny' : expected;
    assert.deepEqual([refused ? refusal : 'allow', ours.decision], [decision, decision], name);
    const explained = expected === 'deny' || expected === 'ask';
    assert.equal(ours.reason?.endsWith('WHY') ?? false, explained, name);
    assert.equal(content.trim().endsWith('WHY'), explained, name);
    assert.equal(ours.reason?.startsWith('A hook failed') ?? false, content.includes('because onFailure'), name);
    assert.equal(ours.updatedInput?.command === 'echo REWRITTEN', content === 'REWRITTEN', name);
  }
});

test('only its own verdict or a failed guard answers a PermissionRequest, as in Claude Code', SLOW, async (t) => {
  const answer = (behavior, top) => specific('PermissionRequest', { decision: { behavior } }, top);
  const rows = [
    [null, 'exit 2'],
    [null, guard('exit 2')],
    [null, print({ decision: 'block' })],
    [null, print({ decision: 'approve' })],
    ['allow', `${answer('allow')}; exit 2`],
    ['allow', answer('allow', { continue: false })],
    ['deny', answer('deny')],
    ['deny', guard('exit 1')],
    ['deny', guard(specific('PermissionRequest'))],
  ];
  const results = await callEach(
    t,
    'PermissionRequest',
    rows.map(([, given]) => [given]),
    ['--permission-mode', 'default'],
  );
  const theirs = ({ content }) => (content === 'RAN' ? 'allow' : /approval/.test(content) ? null : 'deny');
  assert.deepEqual(
    results.map((result) => [theirs(result), result.ours.decision, result.ours.halt]),
    rows.map(([decision]) => [decision, decision, null]),
  );
});

test("a PostToolUse hook replaces the tool's output as it does in Claude Code", SLOW, async (t) => {
  const output = { stdout: 'NEW', stderr: '', interrupted: false };
  const rows = [
    ['NEW', specific('PostToolUse', { updatedToolOutput: output })],
    ['NEW', specific('PostToolUse', { updatedToolOutput: output }, { decision: 'block' })],
    ['NEW', `${specific('PostToolUse', { updatedToolOutput: output })}; exit 1`],
    ['RAN', specific('PostToolUse', { updatedToolOutput: null })],
    ['RAN', specific('PostToolUse', { updatedMCPToolOutput: output })],
  ];
  const results = await callEach(
    t,
    'PostToolUse',
    rows.map(([, given]) => [given]),
    ['--allowedTools', 'Bash'],
  );
  assert.deepEqual(
    results.map(({ content, ours }) => [content, ours.updatedToolOutput]),
    rows.map(([text]) => [text, text === 'NEW' ? output : null]),
  );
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

test("a plugin's hook with args gets the arguments that it gets in Claude Code", SLOW, async (t) => {
  const stage = await stageAgent('claude', [say('done')]);
  t.after(stage.close);
  const [log, plugin] = [join(stage.workspace, 'arguments'), join(stage.root, 'plugin')];
  const args = ['in ${CLAUDE_PROJECT_DIR}/a b', '$CLAUDE_PROJECT_DIR', '${HOME}', '${CLAUDE_PLUGIN_DATA}'];
  const hooks = { Stop: [entry([hook('${CLAUDE_PLUGIN_ROOT}/hook', { args })])] };
  mkdirSync(join(plugin, 'hooks'), { recursive: true });
  writeFileSync(join(plugin, 'hooks/hooks.json'), JSON.stringify({ hooks }));
  writeFileSync(join(plugin, 'hook'), `#!/bin/sh\nprintf '%s\\n' "$CLAUDE_PLUGIN_DATA" "$@" >arguments`, {
    mode: 0o755,
  });

  await claude(stage, {}, ['--plugin-dir', plugin]);
  const [data] = readFileSync(log, 'utf8').split('\n');
  const expected = `${data}\nin ${stage.workspace}/a b\n${args[1]}\n${args[2]}\n${data}\n`;
  assert.equal(readFileSync(log, 'utf8'), expected);
  rmSync(log);
  const env = { CLAUDE_PLUGIN_ROOT: plugin, CLAUDE_PLUGIN_DATA: data };
  await runHooks(hooks, { hook_event_name: 'Stop' }, { cwd: stage.workspace, env });
  assert.equal(readFileSync(log, 'utf8'), expected);
});

import assert from 'node:assert/strict';
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';

import { runHooks } from 'hostrun';

import { scratch, uniqueSleep } from '../support/processes.mjs';
import { printJson as print } from '../support/shells.mjs';
import { fire, hook, specific } from './support.mjs';

test('hooks run at once, in the project, with the input on stdin, and their answers are merged in order', async (t) => {
  const cwd = scratch(t);
  const meet = (own, other) => `cat > ${own}; for i in $(seq 9999); do [ -e ${other} ] && break; sleep 0.02; done`;
  const input = { prompt: 'it\'s "$(quoted)"\n\u2028🎉' };
  const hooks = [
    `${meet('a', 'b')}; echo "$CLAUDE_PROJECT_DIR"`,
    `${meet('b', 'a')}; echo "$GIVEN"`,
    'echo no >&2; exit 2',
    print({ decision: 'block', reason: 'never' }),
  ];

  const outcome = await fire('UserPromptSubmit', hooks, { cwd, env: { PATH: process.env.PATH, GIVEN: 'yes' } }, input);
  assert.deepEqual(
    { ...outcome, hooks: outcome.hooks.map(({ command, exit, error }) => [command, exit.exitCode, error]) },
    {
      decision: 'block',
      reason: 'no\nnever',
      halt: null,
      updatedInput: null,
      updatedToolOutput: null,
      context: [cwd, 'yes'],
      hooks: hooks.map((command, index) => [command, index === 2 ? 2 : 0, null]),
    },
  );
  assert.equal(
    readFileSync(join(cwd, 'a'), 'utf8'),
    `${JSON.stringify({ hook_event_name: 'UserPromptSubmit', ...input })}\n`,
  );
});

test("a matcher tests the event's own field, and an event without one ignores it", async () => {
  const cases = [
    ['PreToolUse', 'Task', { tool_name: 'Agent' }, 1],
    ['SubagentStart', 'Explore', { agent_type: 'Explore' }, 1],
    ['SubagentStart', 'Explore', { agent_type: 'Plan' }, 0],
    ['PreCompact', 'manual', { trigger: 'auto' }, 0],
    ['PreModelSwitch', 'claude-opus-4-6', { to_model: 'claude-opus-4-6[1m]' }, 1],
    ['FileChanged', '^.env$', { file_path: '/project/.env' }, 1],
    ['Stop', 'anything', {}, 1],
    ['constructor', 'Bash', { tool_name: 'Read' }, 0],
  ];
  for (const [event, matcher, fields, count] of cases) {
    const config = { [event]: [{ matcher, hooks: [hook('true')] }], Other: [{ hooks: [hook('false')] }] };
    assert.equal(
      (await runHooks(config, { hook_event_name: event, ...fields })).hooks.length,
      count,
      `${event} ${matcher}`,
    );
  }
});

test('a new input needs no decision, and a denial withdraws it', async () => {
  const updatedInput = { command: 'ls', nested: [1, null] };
  const rewrite = print({ hookSpecificOutput: { hookEventName: 'PreToolUse', updatedInput } });
  const alone = await fire('PreToolUse', [rewrite]);
  assert.deepEqual([alone.decision, alone.updatedInput], [null, updatedInput]);
  assert.equal((await fire('PreToolUse', [rewrite, 'exit 2'])).updatedInput, null);

  const answer = (decision) => print({ hookSpecificOutput: { hookEventName: 'PermissionRequest', decision } });
  const granted = await fire('PermissionRequest', [answer({ behavior: 'allow', updatedInput })]);
  assert.deepEqual([granted.decision, granted.updatedInput], ['allow', updatedInput]);
  const refused = await fire('PermissionRequest', [answer({ behavior: 'deny', message: 'no', interrupt: true })]);
  assert.deepEqual([refused.decision, refused.reason, refused.halt], ['deny', 'no', 'no']);
});

test('arguments reach a program as they are, and an async hook decides nothing', async () => {
  const hooks = [
    hook('printf', { args: ['%s', '$HOME; "x"'] }),
    hook('/no/such/hook', { args: [] }),
    hook('exit 2', { async: true }),
  ];
  const { decision, context, hooks: ran } = await fire('UserPromptSubmit', hooks);
  assert.deepEqual([decision, context, ran.map(({ exit }) => exit.exitCode)], [null, ['$HOME; "x"'], [0, 127, 2]]);
});

test('a hook that fails is reported and decides nothing, unless failClosed is set', async () => {
  const deny = print({ hookSpecificOutput: { hookEventName: 'PreToolUse', permissionDecision: 'deny' } });
  const failures = [
    ['echo broke >&2; exit 1', /^exited with code 1: broke$/],
    ['kill -9 $$', /SIGKILL/],
    [hook('sleep 60', { timeout: 0.1 }), /timed out after 100 ms/],
    ['echo "{nope"', /not one JSON object/],
    [`echo 'Welcome {back}'; ${deny}`, /text before the JSON/],
    [`echo checking; ${deny}; echo done`, /text before the JSON/],
    [String.raw`printf 'a {b} {\n  "decision" : "block"\n} c {d}'`, /text before the JSON/],
    [hook('${CLAUDE_PLUGIN_ROOT}/bin/true', { args: [] }), /CLAUDE_PLUGIN_ROOT is not set/],
    [print({ hookSpecificOutput: { permissionDecision: 'deny' } }), /hookEventName/],
    [print({ decision: 'maybe' }), /decision must be one of approve, block/],
  ];
  for (const [failing, error] of failures) {
    const open = await fire('PreToolUse', [failing]);
    assert.deepEqual([open.decision, open.reason], [null, null]);
    assert.match(open.hooks[0].error, error);
    const closed = await fire('PreToolUse', [failing], { failClosed: true });
    assert.deepEqual([closed.decision, closed.reason], ['deny', `A hook failed: ${open.hooks[0].error}`]);
  }
  assert.equal((await fire('Stop', ['exit 1'], { failClosed: true })).decision, 'block');
  assert.equal((await fire('Stop', ['true', 'echo "all {good}"', 'echo {}'], { failClosed: true })).decision, null);
});

test("no profile is loaded, so none can spoil a hook's JSON", async (t) => {
  const home = scratch(t);
  for (const name of ['.profile', '.bashrc', '.bash_profile']) writeFileSync(join(home, name), 'echo Welcome\n');
  const env = { HOME: home, ENV: join(home, '.profile'), SHELL: '/bin/bash' };
  assert.equal((await fire('Stop', [print({ decision: 'block' })], { env })).decision, 'block');
});

test('the deadline covers writing, running and draining, and nothing outlives it', async () => {
  const sleeper = uniqueSleep();
  const large = { prompt: 'x'.repeat(4_000_000) };
  const stuck = hook(`trap '' TERM; ${sleeper.command} & ${sleeper.command}`, { timeout: 0.3 });
  const { decision, hooks } = await fire(
    'Stop',
    [stuck, `${sleeper.command} & ${print({ decision: 'block' })}`, 'true'],
    {},
    large,
  );
  assert.deepEqual([decision, hooks.map(({ exit }) => exit.reason)], ['block', ['timeout', 'exited', 'exited']]);
  assert.deepEqual([hooks[1].error, hooks[2].error], [null, null]);
  sleeper.assertGone();

  const controller = new AbortController();
  const aborted = fire('Stop', [sleeper.command], { signal: controller.signal });
  await sleeper.started();
  controller.abort();
  assert.equal((await aborted).hooks[0].error, 'was aborted');
  sleeper.assertGone();
  await assert.rejects(fire('Stop', [], { signal: controller.signal }), { name: 'AbortError' });
});

test('output is bounded, and a flood does not cost a hook its refusal', async () => {
  const { decision, reason, hooks } = await fire('Stop', [
    'yes | head -c 17000000; yes | head -c 999999 >&2; echo last >&2; exit 2',
  ]);
  assert.ok(decision === 'block' && reason.length <= 65_536 && reason.endsWith('last'));
  assert.match(hooks[0].error, /over 16777216 bytes/);
});

test("a Stop hook is told the caller's stop_hook_active, so a loop can end", async () => {
  const polite = `grep -q '"stop_hook_active":true' || exit 2`;
  const decisions = [false, true].map((active) => fire('Stop', [polite], {}, { stop_hook_active: active }));
  assert.deepEqual(
    (await Promise.all(decisions)).map(({ decision }) => decision),
    ['block', null],
  );
});

test('a bad configuration names the event and the entry, and nothing runs', async (t) => {
  const cwd = scratch(t);
  const good = { hooks: [hook('touch ran')] };
  const mistakes = [
    [{ Stop: good }, 'hooks.Stop must be a list'],
    [{ hooks: { Stop: [good] } }, 'not the whole file'],
    [{ Stop: [good, hook('true')] }, 'hooks.Stop[1] must be an object with a hooks list'],
    [{ Stop: [good, { matcher: '(', hooks: [] }] }, 'hooks.Stop[1].matcher is not a valid'],
    [{ Stop: [good, { hooks: [hook('true', { onFailure: 'deny' })] }] }, 'hooks.Stop[1].hooks[0].onFailure'],
    [{ Stop: [good, { hooks: [hook('true', { shell: 'fish' })] }] }, 'hooks.Stop[1].hooks[0].shell'],
    [{ Stop: [good, { hooks: [hook('true', { if: ['Bash'] })] }] }, 'hooks.Stop[1].hooks[0].if'],
    [{ Stop: [good, { hooks: [hook('true'), hook(' ')] }] }, 'hooks.Stop[1].hooks[1].command'],
    [{ Stop: [good, { hooks: [hook('true', { timeout: '5' })] }] }, 'hooks.Stop[1].hooks[0].timeout'],
    [{ Stop: [{ hooks: Array.from({ length: 257 }, (_, index) => hook(`touch ${index}`)) }] }, 'the limit is 256'],
    [{ Stop: [good, { hooks: [{ type: 'prompt' }] }] }, 'hooks.Stop[1].hooks[0] is not of the type', 'UNSUPPORTED'],
  ];
  for (const [config, words, code = 'INVALID_OPTION'] of mistakes) {
    const error = await runHooks(config, { hook_event_name: 'Stop' }, { cwd }).catch((thrown) => thrown);
    assert.ok(error.code === code && error.message.includes(words), `${words}: ${error.message}`);
  }
  await assert.rejects(runHooks({}, {}), { code: 'INVALID_OPTION', message: /hook_event_name/ });
  await assert.rejects(fire('Stop', ['true'], { cwd: join(cwd, 'missing') }), { code: 'BAD_CWD' });
  assert.deepEqual(readdirSync(cwd), []);
  assert.deepEqual(
    (await runHooks({ Stop: [{ hooks: [{ type: 'prompt' }] }] }, { hook_event_name: 'Other' })).hooks,
    [],
  );
});

test('a mistake under another event, or a hook that its rule leaves out, does not stop the guard', async () => {
  const hooks = {
    '//': 'a comment',
    PreToolUse: [{ hooks: [hook('exit 2'), { type: 'prompt', if: 'Bash(git *)' }] }],
    Stop: [{ matcher: 'Write(docs/**/*.md)', hooks: [hook('')] }, null],
    PostToolUse: {},
  };
  const call = (command) =>
    runHooks(hooks, { hook_event_name: 'PreToolUse', tool_name: 'Bash', tool_input: { command } });
  assert.equal((await call('ls')).decision, 'deny');
  await assert.rejects(call('git push'), { code: 'UNSUPPORTED' });
  assert.equal((await runHooks(hooks, { hook_event_name: 'constructor' })).decision, null);
});

test('a second copy of a guard does not disarm it', async () => {
  const { decision, hooks } = await fire('PreToolUse', [hook('exit 1', { onFailure: 'block' }), 'exit 1']);
  assert.deepEqual([decision, hooks.length], ['deny', 1]);
});

test('a PowerShell hook goes to pwsh, and fails without it', async (t) => {
  const PATH = scratch(t);
  const ask = () => fire('UserPromptSubmit', [hook('exit 2', { shell: 'powershell' })], { env: { PATH } });
  const missing = await ask();
  assert.equal(missing.decision, null);
  assert.match(missing.hooks[0].error, /pwsh/);
  writeFileSync(join(PATH, 'pwsh'), `#!/bin/sh\nprintf '<%s>' "$@"`, { mode: 0o755 });
  assert.deepEqual((await ask()).context, ['<-NoProfile><-NonInteractive><-Command><exit 2>']);
});

test('a new output may be any value, and the field for MCP tools applies only to them', async () => {
  const output = async (fields, tool_name) =>
    (await fire('PostToolUse', [specific('PostToolUse', fields), 'true'], {}, { tool_name })).updatedToolOutput;
  for (const value of ['', false, [{ a: 1 }]])
    assert.deepEqual(await output({ updatedToolOutput: value }, 'Bash'), value);
  assert.equal(await output({ updatedMCPToolOutput: 'new' }, 'mcp__a__b'), 'new');
  assert.equal(await output({ updatedMCPToolOutput: 'new' }, 'Bash'), null);
  assert.equal((await fire('PostToolUse', [])).updatedToolOutput, null);
});

test('an elicitation can be declined, and a policy change cannot be blocked', async () => {
  for (const [action, decision] of Object.entries({ accept: null, decline: 'block', cancel: 'block' })) {
    assert.equal((await fire('Elicitation', [specific('Elicitation', { action })])).decision, decision);
  }
  assert.equal((await fire('ConfigChange', ['exit 2'], {}, { source: 'policy_settings' })).decision, null);
});

test('a value that is too wide fails its hook, which keeps a refusal and loses an allow', async (t) => {
  const cwd = scratch(t);
  const answer = (hookEventName, fields, options) => {
    writeFileSync(join(cwd, 'answer'), JSON.stringify({ hookSpecificOutput: { hookEventName, ...fields } }));
    return fire(hookEventName, ['cat answer'], { cwd, ...options });
  };
  const [fits, wide] = [99_998, 99_999].map((length) => ({ a: Array(length).fill(0) }));
  const whole = await answer('PreToolUse', { permissionDecision: 'allow', updatedInput: fits });
  assert.deepEqual([whole.decision, whole.updatedInput], ['allow', fits]);
  for (const [permissionDecision, failClosed, expected] of [
    ['allow', false, null],
    ['allow', true, 'deny'],
    ['deny', false, 'deny'],
  ]) {
    const { decision, updatedInput, hooks } = await answer(
      'PreToolUse',
      { permissionDecision, updatedInput: wide },
      { failClosed },
    );
    assert.deepEqual(
      [decision, updatedInput, hooks[0].error],
      [expected, null, 'updatedInput has more than 100000 values'],
    );
  }
  const { updatedToolOutput, hooks } = await answer('PostToolUse', { updatedToolOutput: wide });
  assert.deepEqual([updatedToolOutput, hooks[0].error], [null, 'updatedToolOutput has more than 100000 values']);
});

test("an event's hooks share the limit on stdout, and the longest output gives way", async () => {
  const talk = (bytes) => `printf %0${bytes}d 0`;
  const { decision, context, hooks } = await fire('UserPromptSubmit', [
    talk(9e6),
    talk(8e6),
    print({ decision: 'block' }),
  ]);
  assert.deepEqual([decision, context.map(({ length }) => length)], ['block', [8e6]]);
  assert.match(hooks[0].error, /over 16777216 bytes/);
});

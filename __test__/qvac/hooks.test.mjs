import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, test } from 'node:test';

import { CommandHooks } from 'hostrun/qvac';

import { scratch, uniqueSleep } from '../support/processes.mjs';
import { lookalikeSignal, printJson as print, withVariables } from '../support/shells.mjs';

const entry = (command, fields, matcher) => ({ matcher, hooks: [{ type: 'command', command, ...fields }] });
const only = (event, command, options, fields) =>
  new CommandHooks({ [event]: [entry(command, fields)] }, options).setup().hooks[0];

test('validate gives the first mistake', () => {
  const supported =
    'PreToolUse, PostToolUse, PostToolUseFailure, UserPromptSubmit, Stop, PreCompact, SubagentStart, SubagentStop';
  const configs = [
    [undefined, null],
    [{ SessionStart: 7, Stop: [entry('true', {}, '(')] }, null],
    [[], 'config must be the hooks object of a settings.json'],
    [{ toString: [] }, `unknown event 'toString'; supported: ${supported}`],
    [{ Stop: {} }, 'Stop must be a list of matcher entries'],
    [{ Stop: [null] }, 'Stop: each entry needs a hooks list'],
    [
      { SubagentStop: [entry('true', {}, 'Plan')] },
      "SubagentStop: matcher 'Plan' names an agent type, and a delegate call has none",
    ],
    [{ Stop: [entry(' ', { type: 'prompt' })] }, 'Stop: only type "command" is supported'],
    [{ Stop: [entry(' ')] }, 'Stop: a command is empty'],
    [{ Stop: [entry('true', { timeout: 0 })] }, 'Stop: a timeout must be above 0'],
  ];
  for (const [config, problem] of configs) assert.equal(new CommandHooks(config).validate(), problem);
  const bad = new CommandHooks({ PreToolUse: [entry('true', {}, '(')] });
  assert.match(bad.validate(), /^PreToolUse: matcher '\(' is not a valid regex: ./);
  assert.throws(() => bad.setup(), { message: bad.validate() });
});

test('setup registers each command in its phase', () => {
  const plugin = new CommandHooks({
    PreToolUse: [entry('true', { timeout: 1.5 }, 'shell|write_file'), entry('true', {}, '*')],
    SubagentStop: [entry('true')],
    PreCompact: [entry('true', {}, 'manual'), entry('true', {}, 'auto')],
    Stop: [entry('true', {}, 'ignored')],
    Notification: [entry('true')],
  });
  assert.deepEqual([plugin.name, plugin.api], ['command-hooks', 1]);
  assert.deepEqual(
    plugin.setup().hooks.map(({ name, phase, matcher, timeoutMs }) => [name, phase, matcher, timeoutMs]),
    [
      ['PreToolUse:1', 'preToolCall', 'shell|write_file', 1500],
      ['PreToolUse:2', 'preToolCall', undefined, 60_000],
      ['SubagentStop:1', 'postToolCall', 'delegate', 60_000],
      ['PreCompact:1', 'preFold', undefined, 60_000],
      ['Stop:1', 'stop', undefined, 60_000],
      ['Stop:end', 'runEnd', undefined, undefined],
    ],
  );
});

test('each event gives its own fields on stdin, in an allow-listed environment', async (t) => {
  const cwd = scratch(t);
  const ctx = {
    runId: 'run',
    callId: 'call',
    toolName: 'shell',
    args: { a: 1 },
    result: { error: 'bad' },
    prompt: 'hi',
  };
  const call = { tool_name: 'shell', tool_input: { a: 1 }, tool_use_id: 'call' };
  const answered = { ...call, tool_response: { error: 'bad' } };
  const events = {
    PreToolUse: call,
    PostToolUse: answered,
    PostToolUseFailure: { ...answered, error: 'bad' },
    UserPromptSubmit: { prompt: 'hi' },
    Stop: { stop_hook_active: false },
    PreCompact: { trigger: 'auto', custom_instructions: '' },
    SubagentStart: call,
    SubagentStop: answered,
  };
  for (const [event, fields] of Object.entries(events)) {
    await only(event, 'cat > input', { cwd }).run(ctx);
    assert.equal(
      readFileSync(join(cwd, 'input'), 'utf8'),
      JSON.stringify({ hook_event_name: event, session_id: 'run', cwd, ...fields }),
    );
  }
  const hook = only('UserPromptSubmit', 'echo "$CLAUDE_PROJECT_DIR [$HOST_SECRET]"', { cwd });
  assert.deepEqual(await withVariables({ HOST_SECRET: 'made-up' }, () => hook.run({})), { context: `${cwd} []` });
  assert.equal(await only('PostToolUse', 'exit 1').run({ outcome: { kind: 'error' } }), undefined);
});

test("answers follow the harness's rules", async () => {
  const rejection = (error) => ({ kind: 'hook-rejection', error, guidance: true });
  const added = print({ hookSpecificOutput: { additionalContext: ' more ' } });
  const verdict = { permissionDecision: 'ask', updatedInput: { a: 2 } };
  const answers = [
    ['PreToolUse', 'echo no >&2; exit 2', rejection('no')],
    ['SubagentStart', 'exit 2', rejection('SubagentStart hook blocked this')],
    ['UserPromptSubmit', print({ decision: 'block', reason: 'no' }), rejection('no')],
    [
      'PreToolUse',
      print({ reason: 'why', hookSpecificOutput: verdict }),
      { args: { a: 2 }, permission: 'ask', reason: 'why' },
    ],
    ['PreToolUse', 'echo "{nope"', undefined],
    ['PostToolUse', print({ continue: false, decision: 'block' }), { halt: 'PostToolUse hook stopped the run' }],
    ['PostToolUseFailure', 'echo no >&2; exit 2', { context: 'no' }],
    ['SubagentStop', added, { context: 'more' }],
    ['Stop', added, undefined],
    ['Stop', 'echo again >&2; exit 2', { continue: 'again' }],
    ['PreCompact', added, { instructions: 'more' }],
    ['PreCompact', 'echo keep it', { instructions: 'keep it' }],
    ['PreCompact', 'exit 2', undefined],
  ];
  for (const [event, command, answer] of answers)
    assert.deepEqual(await only(event, command).run({}), answer, `${event} ${command}`);
});

test('stop_hook_active says whether a hook asked to go on in the previous round of that run', async () => {
  const once = `grep -q '"stop_hook_active":true' || exit 2`;
  const [first, second, end] = new CommandHooks({ Stop: [entry(once), entry(once)] }).setup().hooks;
  const round = async (runId) => [await first.run({ runId }), await second.run({ runId })].filter(Boolean).length;
  assert.deepEqual([await round('a'), await round('b'), await round('a'), await round('a')], [2, 2, 0, 2]);
  await end.run({ runId: 'a' });
  assert.deepEqual([await round('a'), await round('b')], [2, 0]);
});

const SPAWNS = {
  'the default': undefined,
  'a wrapper of CommandHooks.spawn': (command, options) => CommandHooks.spawn(`WRAPPED=1; ${command}`, options),
  "Node's spawn": (command, options) =>
    spawn('/bin/sh', ['-c', `WRAPPED=1; ${command}`], { ...options, detached: true }),
};

for (const [name, spawnHook] of Object.entries(SPAWNS)) {
  describe(`hooks started by ${name}`, () => {
    const gate = (command, fields) => only('PreToolUse', command, { spawn: spawnHook }, fields);

    test('get their input, need not read it, and fail closed', async () => {
      const echo = only('UserPromptSubmit', 'echo "[$WRAPPED]"; cat', { spawn: spawnHook });
      assert.match((await echo.run({ prompt: 'é' })).context, spawnHook ? /^\[1\]\n.*"é"/ : /^\[\]\n.*"é"/);
      assert.equal(await gate('true').run({ args: { text: 'x'.repeat(2_000_000) } }), undefined);
      await assert.rejects(gate('printf %099999d 7 >&2; exit 1').run({}), {
        message: `command exited 1: ${'7'.padStart(2000, '0')}`,
      });
      await assert.rejects(gate('kill -9 $$').run({}), { message: 'command exited on a signal' });
      await assert.rejects(gate('head -c 17000000 /dev/zero').run({}), /over 16777216 bytes/);
      const wide = (values) => `echo '{"decision":"block","a":['; yes 0, | head -n ${values}; echo '0]}'`;
      assert.equal((await gate(wide(99_000)).run({})).kind, 'hook-rejection');
      await assert.rejects(gate(wide(100_000)).run({}), { message: 'command wrote over 100000 JSON values' });
    });

    test('leave nothing behind after a timeout or an abort', async () => {
      const sleeper = uniqueSleep();
      const stuck = `${sleeper.command} & ${sleeper.command}`;
      await assert.rejects(gate(stuck, { timeout: 0.2 }).run({}), { message: 'timed out after 200ms' });
      sleeper.assertGone();

      const { signal, abort, listeners } = lookalikeSignal();
      const aborted = gate(stuck, { timeout: 200 })
        .run({ signal })
        .catch((error) => error.message);
      await sleeper.started(2);
      abort('user');
      assert.deepEqual([await aborted, listeners.size], ['command aborted', 0]);
      sleeper.assertGone();
      assert.deepEqual(await only('PostToolUse', 'exit 2', { spawn: spawnHook }).run({ signal }), {
        context: 'PostToolUse hook blocked this',
      });
    });
  });
}

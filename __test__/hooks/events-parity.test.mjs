// Fires the events of a conversation in the real Claude CLI, and gives runHooks the same hooks and the same input.
import assert from 'node:assert/strict';
import { EventEmitter, once } from 'node:events';
import { existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';

import { runHooks } from 'hostrun';

import { stageAgent, turns } from '../support/agents.mjs';
import { printJson as print } from '../support/shells.mjs';
import { asHook, hook, SLOW, specific, withClaude } from './support.mjs';

const { shell, say, stall } = turns.claude;

/** Runs a shell command for each prompt, and otherwise answers. */
const lastTurn = ({ messages }) => JSON.stringify(messages.at(-1));
const MODEL = [
  { ...shell('echo hi'), when: ({ body }) => lastTurn(body).includes('Work.'), repeat: Infinity },
  { ...say('done'), repeat: Infinity },
];

function addCommand(stage, name, text) {
  mkdirSync(join(stage.workspace, '.claude/commands'), { recursive: true });
  writeFileSync(join(stage.workspace, `.claude/commands/${name}.md`), `---\nallowed-tools: Bash\n---\n${text}`);
}

/** Each case is one prompt of one CLI. Its hook acts once, when it finds a file of its own, and there saves its input. */
async function compare(t, cases) {
  const stage = await stageAgent('claude', MODEL);
  t.after(stage.close);
  addCommand(stage, 'work', 'Work.');
  addCommand(stage, 'inline', '!`echo inline-"ran"`');
  const hooks = {};
  for (const [index, { event, given }] of cases.entries()) {
    const { command, ...fields } = asHook(given);
    const line = `[ -e armed${index} ] || exit 0; rm armed${index}; cat >input${index}; ${command}`;
    (hooks[event] ??= []).push({ hooks: [hook(line, fields)] });
  }
  const arm = (index) => writeFileSync(join(stage.workspace, `armed${index}`), '');

  await withClaude(stage, hooks, ['--allowedTools', 'Bash'], async (ask) => {
    for (const [index, { event, given, prompt, check }] of cases.entries()) {
      await ask('/clear');
      arm(index);
      const result = await ask(prompt);
      const input = JSON.parse(readFileSync(join(stage.workspace, `input${index}`), 'utf8'));
      arm(index);
      const own = { [event]: hooks[event].filter((entry) => entry.hooks[0].command.includes(`armed${index} `)) };
      const ours = await runHooks(own, input, { cwd: stage.workspace });
      check(ours, result, `${event}: ${JSON.stringify(given)}`);
    }
  });
}

// The words are not in the commands, which Claude Code quotes to the model.
const SAYS = '$(echo SPOKEN | tr A-Z a-z)-word';
const saying = (command) => command.replace('WORD', `'"${SAYS}"'`);
const scriptsFor = (event) => [
  `echo "${SAYS}"`,
  `echo "${SAYS}" >&2; exit 1`,
  hook(`echo "${SAYS}" >&2; exit 1`, { onFailure: 'block' }),
  `echo "${SAYS}" >&2; exit 2`,
  saying(print({ decision: 'block', reason: 'WORD' })),
  saying(specific(event, { additionalContext: 'WORD' })),
  print({ continue: false, stopReason: 'enough' }),
];

/** What an outcome means for a turn of one tool call and one answer: how often the model is asked, and if it is told. */
const aroundTool = ({ halt, reason, context }) => (halt ? [1, false] : [2, Boolean(reason ?? context[0])]);
const stopsAfter =
  (requests) =>
  ({ halt, decision, context }) =>
    halt || decision === 'block' ? [requests, false] : [2, context.length > 0];
const CONSEQUENCES = {
  PreToolUse: aroundTool,
  PostToolUse: aroundTool,
  PostToolBatch: stopsAfter(1),
  UserPromptSubmit: stopsAfter(0),
  UserPromptExpansion: stopsAfter(0),
  Stop: ({ decision, context }) => (decision === 'block' || context.length > 0 ? [3, true] : [2, false]),
};

test('hooks block, halt and inform the model as they do in Claude Code', SLOW, async (t) => {
  const cases = Object.entries(CONSEQUENCES).flatMap(([event, consequence]) => {
    const check = (ours, { requests, result, terminal_reason }, name) => {
      assert.deepEqual(consequence(ours), [requests.length, JSON.stringify(requests).includes('spoken-word')], name);
      const halted = /hook_stopped|stop_hook_prevented/.test(terminal_reason) || /stopped by hook/.test(result);
      if (event !== 'PostToolBatch' || !ours.decision) assert.equal(ours.halt, halted ? 'enough' : null, name);
    };
    return scriptsFor(event).map((given) => ({ event, given, prompt: '/work', check }));
  });
  const wake = (ours, { requests }, name) => assert.deepEqual([ours.decision, requests.length > 0], [null, true], name);
  const background = hook('exit 2', { asyncRewake: true });
  await compare(t, [...cases, { event: 'UserPromptSubmit', given: background, prompt: 'Work.', check: wake }]);
});

test("hooks refuse a skill's command and a model switch as they do in Claude Code", SLOW, async (t) => {
  const skill = (decision, given) => ({
    event: 'PreSkillShellCommand',
    given: typeof given === 'object' ? specific('PreSkillShellCommand', given) : given,
    prompt: '/inline',
    check: (ours, { requests }, name) =>
      assert.deepEqual([ours.decision, JSON.stringify(requests).includes('inline-ran')], [decision, !decision], name),
  });
  const switching = (decision, given, model = 'claude-opus-4-6') => ({
    event: 'PreModelSwitch',
    given,
    prompt: `/model ${model}`,
    // Where there is nobody to ask, the switch is refused.
    check: (ours, { result }, name) =>
      assert.deepEqual(
        [ours.decision, /was blocked/.test(result)],
        [decision, ![null, 'allow'].includes(decision)],
        name,
      ),
  });
  const onSwitch = (permissionDecision) => specific('PreModelSwitch', { permissionDecision });
  await compare(t, [
    skill(null, { permissionDecision: 'allow' }),
    ...['deny', 'ask', 'defer'].map((permissionDecision) => skill('deny', { permissionDecision })),
    skill('deny', { permissionDecision: 'allow', updatedInput: {} }),
    skill('block', 'exit 2'),
    switching('deny', onSwitch('deny')),
    switching('ask', onSwitch('ask')),
    switching('block', print({ decision: 'block' })),
    switching('block', hook('sleep 60', { timeout: 1 })),
    switching('allow', onSwitch('allow')),
    switching(null, onSwitch('defer'), 'claude-haiku-4-5'),
  ]);
});

test('matchers test the field of each event that they test in Claude Code', SLOW, async (t) => {
  /** The first matcher is the one that applies. */
  const matchers = {
    Setup: ['init', 'maintenance'],
    SessionStart: ['startup', 'resume'],
    InstructionsLoaded: ['session_start', 'Project'],
    UserPromptExpansion: ['work', 'slash_command'],
    Interrupt: ['user', 'stop'],
    StopFailure: ['rate_limit', 'unknown'],
    PreModelSwitch: ['claude-opus-4-6', 'claude-sonnet-4-6'],
    PostModelSwitch: ['claude-opus-4-6', 'claude-sonnet-4-6'],
    SessionEnd: ['other', 'clear'],
  };
  const model = new EventEmitter();
  const asked = once(model, 'asked');
  const stage = await stageAgent('claude', [
    () => (model.emit('asked'), stall()),
    { error: { status: 429 } },
    { ...say('done'), repeat: Infinity },
  ]);
  t.after(stage.close);
  addCommand(stage, 'work', 'Work.');
  writeFileSync(join(stage.workspace, 'CLAUDE.md'), 'Be brief.');
  const entries = (event) => matchers[event].map((matcher) => ({ matcher, hooks: [hook(`cat >${event}-${matcher}`)] }));
  const hooks = Object.fromEntries(Object.keys(matchers).map((event) => [event, entries(event)]));
  const saved = (event, matcher) => join(stage.workspace, `${event}-${matcher}`);

  await withClaude(stage, hooks, ['--init'], async (ask, send) => {
    const interrupted = ask('/work');
    await asked;
    send({ type: 'control_request', request_id: '1', request: { subtype: 'interrupt' } });
    await interrupted;
    for (const prompt of ['Fail.', '/model claude-opus-4-6', 'Go.']) await ask(prompt);
  });
  for (const [event, both] of Object.entries(matchers)) {
    const fired = () => both.map((matcher) => existsSync(saved(event, matcher)));
    assert.deepEqual(fired(), [true, false], event);
    const input = JSON.parse(readFileSync(saved(event, both[0]), 'utf8'));
    rmSync(saved(event, both[0]));
    await runHooks(hooks, input, { cwd: stage.workspace });
    assert.deepEqual(fired(), [true, false], event);
  }
});

// Fails when the pinned Claude SDK declares a hook event or a field that is not classed here.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { test } from 'node:test';

import { runHooks } from 'hostrun';

import { printJson as print } from '../support/shells.mjs';
import { hook, specific } from './support.mjs';

const read = (path) => readFileSync(new URL(path, import.meta.url), 'utf8').replaceAll('\r', '');
const sdk = read('../agents/node_modules/@anthropic-ai/claude-agent-sdk/sdk.d.ts').replace(/^\s*\/\*\*[^]*?\*\//gm, '');
const manual = read('../../docs/hooks.md');

const declared = (name) => new RegExp(`^(?:export )?declare type ${name} = (.*;$|[^]*?^};)`, 'm').exec(sdk)?.[1];
const all = (pattern, text) => [...new Set([...text.matchAll(pattern)].map(([, found]) => found))].toSorted();
const fieldsOf = (text) => all(/^ +(\w+)\??:/gm, text);
const words = (text) => text.split(' ').filter(Boolean);

/** For each event: the field that its matchers test, what it heeds, and its own output fields that are ignored. */
const EVENTS = {
  PreToolUse: ['tool_name', 'deny failure added halt', ''],
  PermissionRequest: ['tool_name', 'failure', 'updatedPermissions'],
  PermissionDenied: ['tool_name', '', 'retry'],
  PreSkillShellCommand: ['tool_name', 'block failure halt', ''],
  PostToolUse: ['tool_name', 'block failure added halt', 'classifierContext'],
  PostToolUseFailure: ['tool_name', 'block failure added', ''],
  PostToolBatch: [null, 'block failure added halt', ''],
  UserPromptSubmit: [null, 'block failure plain added halt', 'sessionTitle suppressOriginalPrompt'],
  UserPromptExpansion: ['command_name', 'block failure plain added halt', 'suppressOriginalPrompt'],
  Stop: [null, 'block added halt', ''],
  StopFailure: ['error', '', ''],
  Interrupt: ['source', '', ''],
  SubagentStart: ['agent_type', 'added', ''],
  SubagentStop: ['agent_type', 'block added', ''],
  TeammateIdle: [null, 'block halt', ''],
  TaskCreated: [null, 'block failure', ''],
  TaskCompleted: [null, 'block halt', ''],
  PreCompact: ['trigger', 'block failure plain', ''],
  PostCompact: ['trigger', '', ''],
  PreModelSwitch: ['to_model', 'block failure', ''],
  PostModelSwitch: ['to_model', 'plain added', ''],
  Setup: ['trigger', 'added', ''],
  SessionStart: ['source', 'plain added', 'initialUserMessage sessionTitle watchPaths reloadSkills'],
  SessionEnd: ['reason', '', ''],
  Notification: ['notification_type', 'added', ''],
  Elicitation: ['mcp_server_name', 'block failure', 'content'],
  ElicitationResult: ['mcp_server_name', 'block failure', 'content'],
  ConfigChange: ['source', 'block failure', ''],
  WorktreeCreate: [null, 'block failure', 'worktreePath'],
  WorktreeRemove: [null, '', ''],
  InstructionsLoaded: ['load_reason', '', ''],
  CwdChanged: [null, '', 'watchPaths'],
  FileChanged: ['file_path', '', 'watchPaths'],
  DirectoryAdded: ['source', '', ''],
  MessageDisplay: [null, '', 'displayContent'],
};

/** The output fields that are honoured, besides `hookEventName` and `additionalContext`. */
const ANSWERS = {
  PreToolUse: 'permissionDecision permissionDecisionReason updatedInput',
  PreSkillShellCommand: 'permissionDecision permissionDecisionReason updatedInput',
  PreModelSwitch: 'permissionDecision permissionDecisionReason',
  PermissionRequest: 'decision behavior message interrupt updatedInput',
  PostToolUse: 'updatedToolOutput updatedMCPToolOutput',
  Elicitation: 'action',
  ElicitationResult: 'action',
};

function assertClassed(names, honoured, departures, what) {
  assert.deepEqual(names, words(`${honoured} ${departures}`).toSorted(), what);
  const [, listed] = manual.split('## Where it departs from Claude Code');
  for (const name of words(departures)) assert.ok(listed.includes(`\`${name}\``), `the manual does not list ${name}`);
}

test('every event of the SDK, and every field of its output, is honoured or a listed departure', () => {
  assert.deepEqual(all(/'(\w+)'/g, declared('HookEvent')), Object.keys(EVENTS).toSorted());
  for (const [event, [matched, heeds, ignored]] of Object.entries(EVENTS)) {
    assert.match(manual, new RegExp(`[|,] ${event}(,| \\|)`));
    if (matched) assert.ok(fieldsOf(declared(`${event}HookInput`)).includes(matched), event);
    const output = fieldsOf(declared(`${event}HookSpecificOutput`) ?? '').filter((name) => name !== 'hookEventName');
    assertClassed(
      output,
      `${ANSWERS[event] ?? ''} ${heeds.includes('added') ? 'additionalContext' : ''}`,
      ignored,
      event,
    );
  }
  const common = fieldsOf(declared('SyncHookJSONOutput') + declared('AsyncHookJSONOutput'));
  const ignored = 'asyncTimeout suppressOutput systemMessage terminalSequence';
  assertClassed(common, 'async continue stopReason decision reason hookSpecificOutput', ignored);
  assertClassed(all(/'(\w+)'/g, declared('HookPermissionDecision')), 'allow deny ask', 'defer');
});

test("every field of a hook's configuration is honoured or a listed departure", () => {
  const [settings] = /^ {4}hooks\?: \{\s+\[k: string\][^]*?^ {4}\};/m.exec(sdk);
  const [entry, command] = settings.split(/hooks: \(\{|\} \| \{/);
  assertClassed(fieldsOf(entry), 'hooks matcher', '');
  assertClassed(all(/ type: '(\w+)'/g, settings), 'command', 'prompt agent http mcp_tool');
  assertClassed(
    fieldsOf(command),
    'type command args if shell timeout onFailure',
    'statusMessage once async asyncRewake',
  );
  assertClassed(all(/'(\w+)'/g, command), 'command bash powershell continue block', '');
});

test('each event matches on its own field, and heeds only what Claude Code heeds on it', async () => {
  const own = { BeforeDeploy: ['tool_name', 'block failure added halt'] };
  for (const [event, [matched, heeds]] of Object.entries({ ...EVENTS, ...own })) {
    const hooks = [
      hook('echo exited >&2; exit 2'),
      hook('exit 1', { onFailure: 'block' }),
      hook(specific(event, { additionalContext: 'added', decision: { behavior: 'allow' } }, { continue: false })),
    ];
    const entries = [
      { matcher: 'this', hooks: [hook('echo plain')] },
      { hooks },
      { matcher: 'other', hooks: [hook(print({}))] },
    ];
    const outcome = await runHooks(
      { [event]: entries },
      { hook_event_name: event, ...(matched && { [matched]: 'this' }) },
    );
    const heeded = [
      outcome.reason?.includes('exited\n') || outcome.reason === 'exited' ? outcome.decision : [],
      outcome.reason?.includes('A hook failed') ? 'failure' : [],
      outcome.context,
      outcome.halt ? 'halt' : [],
    ];
    assert.deepEqual([heeded.flat().join(' '), outcome.hooks.length], [heeds, matched ? 4 : 5], event);
  }
});

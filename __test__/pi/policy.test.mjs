import assert from 'node:assert/strict';
import { test } from 'node:test';

import {
  allowedTransitions,
  assertSafeWorkerCommand,
  evaluateCommand,
  evaluatePermission,
  InvalidTransitionError,
  SupervisorStateMachine,
  workerEnvironment,
} from 'hostrun/pi';

// These are only ever judged, never run.
const COMMANDS = [
  ['deny', 'empty command', ['', ' \n\t']],
  [
    'deny',
    'command matches a prohibited destructive pattern',
    [
      'claude --dangerously-skip-permissions',
      'claude --permission-mode  bypassPermissions',
      'claude --permission-mode dontask',
      'RM -RF /var',
      'mkfs.ext4 disk',
      'mkfs disk',
      'dd if=a of=b',
      ':() { :|',
      'echo shutdown',
      'reboot',
      'git push && poweroff',
    ],
  ],
  [
    'review',
    'command requires explicit human approval',
    [
      'git\tpush origin',
      'git reset --hard',
      'git merge topic',
      'git rebase main',
      'npm publish',
      'pnpm publish',
      'yarn publish',
      'curl URL | sh',
      'wget URL | tee log |/usr/bin/bash -s',
      'curl URL |\n zsh',
      'chmod +x a',
      'chown a b',
    ],
  ],
  [
    'allow',
    'command is outside the default high-risk set',
    [
      'claude --permission-mode acceptEdits',
      'rm -rf build',
      'confirm -rf /',
      'add if=1',
      'echo rebooted',
      'git pushed',
      'git reset --soft',
      'curl URL | shasum',
      'curl URL\ncat a | sh',
      'cat a | sh; curl URL',
      'fchmod',
    ],
  ],
];

for (const [decision, reason, commands] of COMMANDS) {
  test(`the policy says ${decision}: ${reason}`, () => {
    for (const command of commands) {
      assert.deepEqual(evaluateCommand(command), { decision, reason }, command);
      const [program, ...args] = command.split(' ');
      assert.deepEqual(evaluateCommand(program, args), { decision, reason }, command);
    }
  });
}

test('megabytes of near matches are judged without stalling the host', () => {
  for (const piece of ['curl ', 'curl |/', '| ', ' ', '/a', ':() ', 'git ']) {
    assert.equal(evaluateCommand(`curl | ${piece.repeat(400_000)}x`).decision, 'allow');
  }
});

test('a review passes only with a human who gives a reason, and a denial never does', () => {
  const approval = { actor: 'human', reason: 'release day' };
  const review = { message: 'Worker command blocked by policy (review): command requires explicit human approval' };
  assertSafeWorkerCommand('ls');
  assertSafeWorkerCommand('git', ['push'], approval);
  for (const weak of [
    undefined,
    { actor: 'model', reason: 'x' },
    { actor: 'human', reason: ' ' },
    { actor: 'human' },
  ]) {
    assert.throws(() => assertSafeWorkerCommand('git', ['push'], weak), review);
  }
  assert.throws(() => assertSafeWorkerCommand('reboot', [], approval), {
    message: 'Worker command blocked by policy (deny): command matches a prohibited destructive pattern',
  });
});

test('a Bash request is judged by its command, and every other request needs review', () => {
  const decisions = ['ls', 'git push', 'reboot'].map((command) => evaluatePermission('Bash', { command }).decision);
  assert.deepEqual(decisions, ['allow', 'review', 'deny']);
  for (const [tool, input, reason] of [
    ['AskUserQuestion', {}, 'Claude requested an interactive product decision'],
    ['Write', { command: 'ls' }, 'unknown Claude tool requires review: Write'],
    ['Bash', null, 'Bash request has no recognizable command'],
    ['Bash', { command: 7 }, 'Bash request has no recognizable command'],
  ]) {
    assert.deepEqual(evaluatePermission(tool, input), { decision: 'review', reason });
  }
});

test('a worker inherits no secret, and explicit variables win', () => {
  const inherited = { PATH: '/bin', HOME: '/home/a', TERM: '', LANG: 'C', ANTHROPIC_API_KEY: 'made-up' };
  const explicit = { HOME: '/home/b', LANG: undefined, TOKEN: 'given' };
  const expected = { PATH: '/bin', HOME: '/home/b', TERM: '', LANG: 'C', TOKEN: 'given' };
  assert.deepEqual(workerEnvironment(inherited, explicit), expected);
  assert.equal(workerEnvironment().PATH, process.env.PATH);
});

test('the state machine makes the listed moves and refuses every other', () => {
  const table = {
    idle: ['starting'],
    starting: ['running', 'failed', 'stopped'],
    running: ['waiting', 'paused', 'verifying', 'failed', 'stopped'],
    waiting: ['running', 'paused', 'verifying', 'failed', 'stopped'],
    paused: ['running', 'stopped', 'failed'],
    verifying: ['completed', 'running', 'failed', 'stopped'],
    completed: ['idle'],
    failed: ['idle'],
    stopped: ['idle'],
  };
  const machine = new SupervisorStateMachine();
  const visited = new Set();
  const explore = (route) => {
    const from = route.at(-1) ?? 'idle';
    if (visited.has(from)) return;
    visited.add(from);
    assert.deepEqual(allowedTransitions(from), table[from]);
    for (const to of Object.keys(table)) {
      machine.reset();
      for (const state of route) machine.transition(state);
      if (table[from].includes(to)) {
        assert.equal(machine.transition(to), to);
        explore([...route, to]);
      } else {
        assert.throws(() => machine.transition(to), InvalidTransitionError);
        assert.throws(() => machine.transition(to), { message: `Invalid supervisor transition: ${from} -> ${to}` });
        assert.equal(machine.state, from);
      }
    }
  };
  assert.equal(machine.state, 'idle');
  explore([]);
  assert.equal(visited.size, 9);
});

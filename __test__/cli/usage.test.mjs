import assert from 'node:assert/strict';
import { cpSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';

import { run } from 'hostrun';

import { withFlags } from '../../dist/cli/flag-names.js';
import { toBytes, toMilliseconds } from '../../dist/cli/flags.js';
import { clean, clip, clipPath, toJson, widthOf, wrap } from '../../dist/cli/text.js';
import { duration } from '../../dist/cli/units.js';
import { needs } from '../support/needs.mjs';
import { scratch } from '../support/processes.mjs';
import { CONTROL, fromRoot, HOSTILE, hostrun } from './support.mjs';

test('each help fits 80 columns, and the manual has each of its flags', async () => {
  const manual = readFileSync(fromRoot('docs/command.md'), 'utf8');
  for (const command of [[], ['doctor'], ['run'], ['agent'], ['help', 'show']]) {
    const { stdout, stderr, code } = await hostrun([...command, '--help']);
    assert.deepEqual([stderr, code], ['', 0]);
    assert.ok(stdout.startsWith(`Usage: hostrun ${command.at(-1) ?? 'COMMAND'}`));
    assert.doesNotMatch(stdout, /.{81}/);
    for (const [flag] of stdout.matchAll(/--[a-z-]+/g)) assert.ok(manual.includes(flag), flag);
  }
});

test('a mistake is named on stderr, without a stack', async () => {
  const mistakes = [
    [['\x9bconstructor'], 2, /is not a command: doctor, run, agent, show/],
    [['show', '--nope'], 2, /Unknown option '--nope'/],
    [['show', 'missing.jsonl'], 1, /missing\.jsonl/],
    [['show', '--json', '--atif', 'x'], 2, /only one of/],
    [['agent', 'claude', 'two', 'words'], 2, /in quotes/],
    [['agent', 'clod', 'hi'], 2, /agent must be.*claude/],
    [['agent', 'claude', 'hi', '--binary', '/no/such'], 127, /\/no\/such/],
    [['agent', 'claude', 'hi', '--binary', 'true', '--transcript', '/no/such'], 1, /transcript/],
    [['run', '--max-memory', '512', 'true'], 125, /--max-memory must be a size/],
    [['run', '--cwd', '/no/such', 'true'], 125, /\/no\/such/],
    [['run', '--port', '99999', 'true'], 125, /^hostrun: --port must be a whole number from 1 to 65535/],
    [['doctor', '-t', '9999h'], 2, /--timeout must be at most a year/],
    [['agent', 'codex', 'hi', '--max-cost', '1'], 2, /^hostrun: --max-cost cannot be kept/],
  ];
  for (const [args, expected, message] of mistakes) {
    const { stdout, stderr, code } = await hostrun(args);
    assert.deepEqual([stdout, code], ['', expected], stderr);
    assert.match(stderr, message);
    assert.doesNotMatch(stderr, /^\s+at /m);
    assert.doesNotMatch(stderr, CONTROL);
  }
});

test("an option's name becomes its flag, and the user's own text stays", () => {
  const messages = [
    ['access must be one of', '--access must be one of'],
    [
      'option `args` must not set --model, which `model` controls',
      '--arg must not set --model, which --model controls',
    ],
    ['sandbox.write has "a timeoutMs b": narrow sandbox.read.', '--write has "a timeoutMs b": narrow --read.'],
    ['cannot read /a/timeoutMs or sandbox.read.jsonl: the model has no access', null],
  ];
  for (const [message, expected] of messages) assert.equal(withFlags(message), expected ?? message);
});

test('a missing native binary is one message, with its cure', needs('Node'), async (t) => {
  const copy = scratch(t);
  for (const name of ['dist', 'index.js', 'package.json'])
    cpSync(fromRoot(name), join(copy, name), { recursive: true });
  const { stderr, exitCode } = await run(process.execPath, [join(copy, 'dist/cli/main.js'), 'doctor']);
  assert.match(stderr, /^hostrun: hostrun's native binary is missing.*\nDelete node_modules.*\n$/);
  assert.equal(exitCode, 1);
});

test('times and sizes are read with their units, and durations carry', () => {
  assert.deepEqual(['250ms', '1.5', '2m', '1h'].map(toMilliseconds), [250, 1500, 120_000, 3_600_000]);
  assert.deepEqual(['1k', '512M', '.5GiB'].map(toBytes), [1024, 2 ** 29, 2 ** 29]);
  for (const text of ['', '0', '-1', '1e3', '5 m', '1d']) assert.throws(() => toMilliseconds(text, '-t'), /-t must be/);
  assert.deepEqual([999, 999.6, 59_990, 61_000, 3_599_900].map(duration), ['999ms', '1.0s', '1m00s', '1m01s', '1h00m']);
  assert.equal(clipPath('/home/me/project/src/index.ts', 16), '…/src/index.ts');
});

test('any text comes out harmless, within its columns, and with all its words', () => {
  const pieces = [...HOSTILE, ...'ab  \n\t/-日本🙂\u0301\0', '\x1b[1m', '- ', 'x'.repeat(30)];
  let seed = 1;
  const below = (limit) => (seed = (seed * 48_271) % 2_147_483_647) % limit;
  for (let round = 0; round < 2000; round++) {
    const text = Array.from({ length: below(60) }, () => pieces[below(pieces.length)]).join('');
    const columns = 4 + below(40);
    const lines = wrap(text, columns);
    for (const line of [...lines, clip(text, columns), clipPath(text, columns)]) {
      assert.ok(widthOf(line) <= columns && !CONTROL.test(line) && !/[\n\t]/.test(line), JSON.stringify(text));
    }
    assert.equal(lines.join('').replace(/\s/g, ''), clean(text).replace(/\s/g, ''));
    assert.doesNotMatch(toJson(text), CONTROL);
    assert.equal(JSON.parse(toJson(text)), text);
  }
});

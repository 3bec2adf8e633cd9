import assert from 'node:assert/strict';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';

import { HostrunError, run, summarize, summarizeFile } from 'hostrun';

import { scratch } from '../support/processes.mjs';
import { claude, codex, COMPLETED, fixture, fixturePath, lines, tokens, tokensOf, verdict } from './frames.mjs';
import { copyOfLog } from './logs.mjs';

const crlf = (text) => text.replaceAll('\n', '\r\n');
const prefixed = (text, prefix) => text.replace(/[^\n]+/g, `${prefix}$&`);
const framesOf = (text) =>
  text
    .trimEnd()
    .split('\n')
    .map((line) => JSON.parse(line));
const pretty = (text) => framesOf(text).map((frame) => JSON.stringify(frame, null, 2));
const withoutCounts = (summary) => ({ ...summary, stream: null });

const FORMS = {
  'with a byte order mark': (text) => `\ufeff${text}`,
  'with CRLF': crlf,
  'with carriage returns alone': (text) => text.replaceAll('\n', '\r'),
  'as a PowerShell redirect writes it': (text) => Buffer.from(`\ufeff${crlf(text)}`, 'utf16le'),
  'in big-endian UTF-16': (text) => Buffer.from(`\ufeff${text}`, 'utf16le').swap16(),
  'with blank lines': (text) => `\n${text.replaceAll('\n', '\n \n\n')}`,
  'without a final newline': (text) => text.trimEnd(),
  'in colour': (text) => `\x1b]0;title\x07${text.replaceAll('\n', '\x1b[0m\n\x1b[32m')}`,
  'behind timestamps': (text) => prefixed(text, '2026-01-02T03:04:01.1234567Z '),
  'as indented objects': (text) => prefixed(pretty(text).join('\n'), '  '),
  'as objects joined by spaces': (text) => pretty(text).join(' '),
  'as one array': (text) => JSON.stringify(framesOf(text)),
  'as an indented array': (text) => JSON.stringify(framesOf(text), null, 2),
};

for (const name of ['claude-subagent', 'codex-fork']) {
  test(`the log of ${name} gives the clean file's summary in each form, with the files beside it`, async (t) => {
    const path = copyOfLog(t, name);
    const [text, clean] = [readFileSync(path, 'utf8'), await summarizeFile(path)];
    assert.deepEqual([verdict(clean), clean.warnings], [COMPLETED, []]);
    for (const [form, save] of Object.entries(FORMS)) {
      writeFileSync(path, save(text));
      assert.deepEqual(await summarizeFile(path), clean, form);
    }
  });
}

for (const name of ['claude/subagent-session-state', 'codex/items']) {
  for (const [form, save] of Object.entries(FORMS)) {
    test(`${name} ${form} gives the clean file's summary`, async (t) => {
      const clean = await summarizeFile(fixturePath(name));
      assert.deepEqual(verdict(clean), COMPLETED);
      const path = join(scratch(t), 'saved.jsonl');
      writeFileSync(path, save(fixture(name)));
      assert.deepEqual(await summarizeFile(path), clean);
      assert.deepEqual(summarize(save(fixture(name))), clean);
    });
  }

  test(`${name} among banners differs only in its count of noise`, () => {
    const summary = summarize(`Script started\n[1] 4242\n{\n${fixture(name)}Script done\n`);
    assert.deepEqual(withoutCounts(summary), withoutCounts(summarize(fixture(name))));
    assert.equal(summary.stream.noiseLines, 4);
    assert.deepEqual(withoutCounts(summarize(`Loading…\r${fixture(name)}`)), withoutCounts(summary));
  });
}

test("Claude's single JSON result is a transcript, compact or indented", () => {
  const result = framesOf(fixture('claude/json-schema')).at(-1);
  for (const indent of [0, 2]) {
    const summary = summarize(JSON.stringify(result, null, indent));
    assert.deepEqual([verdict(summary), tokensOf(summary.usage)], [COMPLETED, tokens(200, 20)]);
    assert.deepEqual([summary.structuredOutput, summary.sessionId], [{ n: 1 }, result.session_id]);
  }
});

test('what is no transcript is refused, with the reason', () => {
  const cases = [
    ['', {}, /it is empty/],
    [
      'Dear diary,\n',
      {},
      /no line of it is a frame of `claude --output-format stream-json` or `codex exec --json`, [^`]*$/,
    ],
    ['{"name":"package","type":"module"}\n', { agent: 'claude' }, /no line of it is a frame/],
    [new Uint8Array([0x1f, 0x8b, 8, 0, 255]), {}, /no line of it is a frame/],
    [lines({ type: 'user', parentUuid: null, sessionId: 's', message: { parts: [] } }), {}, /no line of it is a frame/],
    [lines({ type: 'session_meta', payload: {} }), { agent: 'claude' }, /the output of codex, not of claude/],
    [
      fixture('codex/items').replace(/^(?=.)/gm, 'web-1  | '),
      { exitCode: 1, agent: 'codex' },
      /the prefix "web-1  \| "/,
    ],
    [Buffer.from(fixture('codex/items'), 'utf16le'), {}, /UTF-16 without a byte order mark/],
    [
      lines({ prompt: 'x' }, { id: '0', msg: { type: 'task_started' } }),
      { agent: 'codex', exitCode: 1 },
      /an older Codex/,
    ],
    [lines({ type: 'session.created', session_id: 's' }, codex.completed()), {}, /an older Codex/],
    [fixture('codex/items'), { agent: 'claude' }, /the output of codex, not of claude/],
  ];
  for (const [transcript, options, message] of cases) {
    assert.throws(() => summarize(transcript, options), { name: 'HostrunError', code: 'NOT_A_TRANSCRIPT', message });
  }
});

test('a CLI that printed nothing and failed is a start-up failure, when the caller says so', () => {
  assert.deepEqual(verdict(summarize('', { agent: 'codex', exitCode: 1 })), ['incomplete', 'startup']);
});

test('a file that cannot be summarized is named in the error', async (t) => {
  const folder = scratch(t);
  writeFileSync(join(folder, 'notes.txt'), 'notes');
  assert.equal((await run('mkfifo', [join(folder, 'fifo')])).ok, true);
  const cases = { missing: 'ENOENT', '': 'EISDIR', 'notes.txt': 'NOT_A_TRANSCRIPT', fifo: 'NOT_A_TRANSCRIPT' };
  for (const [name, code] of Object.entries(cases)) {
    const path = join(folder, name);
    await assert.rejects(summarizeFile(path), (error) => {
      assert.deepEqual([error instanceof HostrunError, error.code, error.message.includes(path)], [true, code, true]);
      return true;
    });
  }
});

test('bad arguments are refused by name', async () => {
  assert.throws(() => summarize(42), { code: 'INVALID_OPTION', message: /transcript/ });
  assert.throws(() => summarize('', { agent: 'nobody' }), { code: 'INVALID_OPTION', message: /agent/ });
  assert.throws(() => summarize('', { exitcode: 0 }), { code: 'INVALID_OPTION', message: /exitcode/ });
  await assert.rejects(summarizeFile(undefined), { code: 'INVALID_OPTION', message: /path/ });
});

test('a flaw in an indented array hides no later frame, and one at its end is no success', () => {
  const frames = [claude.init, claude.result('interim'), claude.init, claude.result('no', { is_error: true })];
  const array = JSON.stringify(frames, null, 2);
  for (const flaw of [
    'stray line',
    '  null,',
    '  {\n    "a": ?,\n    "b": [\n      {\n        "type": "result"\n      }\n    ]\n  },',
  ]) {
    assert.equal(summarize(array.replace('  },\n', `  },\n${flaw}\n`)).failure.message, 'no', flaw);
  }
  assert.equal(summarize(array.replace('"no"', 'no')).outcome, 'incomplete');
  assert.equal(summarize(JSON.stringify(frames).replace('"no"', 'no')).outcome, 'incomplete');
});

test('a transcript that ends after an interim result, or inside a later frame, is incomplete', () => {
  const interim = [claude.init, claude.call('c'), claude.taskStarted('task', 'c'), claude.result('interim')];
  const reported = [...interim, claude.taskEnded('task'), claude.init, claude.result('final')];
  assert.deepEqual(verdict(summarize(lines(...reported))), COMPLETED);
  for (const text of [
    lines(...interim),
    lines(...interim, claude.taskEnded('task')),
    `${lines(...reported)}{"type":"sys`,
  ]) {
    assert.deepEqual(verdict(summarize(text)), ['incomplete', 'no_result']);
  }
});

test('of several runs in one file only the last conversation counts, with a warning', () => {
  const [first, last] = [fixture('claude/json-schema'), lines(claude.init, claude.call('c'))];
  for (const earlier of [first + fixture('claude/max-turns'), fixture('codex/items') + first]) {
    const warnings = ['the transcript holds 3 conversations, and only the last is summarized'];
    assert.deepEqual(summarize(earlier + last), { ...summarize(last), warnings });
  }
  const resumed = summarize(fixture('codex/resume-1') + fixture('codex/resume-2'));
  assert.deepEqual([tokensOf(resumed.usage), resumed.warnings], [tokens(3050, 305), []]);
});

test("an older Claude's API error, a guessed cost and paid overage are each taken for what they are", () => {
  const said = {
    type: 'assistant',
    message: { model: '<synthetic>', content: [{ type: 'text', text: 'API Error: x' }] },
  };
  const older = summarize(lines(claude.init, said, claude.result('API Error: x', { is_error: true })));
  assert.deepEqual([verdict(older), older.finalMessage], [['failed', 'api'], null]);

  const costing = (costBasis) => {
    const modelUsage = { m: { inputTokens: 1, outputTokens: 1, costUSD: 2, costBasis } };
    return summarize(lines(claude.result('ok', { total_cost_usd: 2, modelUsage }))).usage.costUsd;
  };
  assert.deepEqual(['list', 'unknown'].map(costing), [2, null]);
  const warned = (isUsingOverage) => {
    const limit = { type: 'rate_limit_event', rate_limit_info: { status: 'rejected', isUsingOverage } };
    return summarize(lines(claude.init, limit)).warnings.length;
  };
  assert.deepEqual([false, true].map(warned), [1, 0]);
});

test('a count of tokens that is text gives no usage, and one warning', () => {
  const update = {
    method: 'thread/tokenUsage/updated',
    params: { threadId: 't', tokenUsage: { total: { inputTokens: 100, outputTokens: 10 } } },
  };
  for (const text of [fixture('claude/json-schema'), fixture('codex/resume-1'), lines(update, update)]) {
    assert.notEqual(summarize(text).usage, null);
    const { usage, warnings } = summarize(text.replace(/("input_?tokens": ?)(\d+)/gi, '$1"$2"'));
    assert.deepEqual([usage, warnings], [null, ['a count of tokens is not a whole number, and was left out']]);
  }
});

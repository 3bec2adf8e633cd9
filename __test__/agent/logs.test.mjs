import assert from 'node:assert/strict';
import { mkdirSync, readdirSync, readFileSync, renameSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { test } from 'node:test';

import { readTrajectory, summarize, summarizeFile } from 'hostrun';

import { scratch } from '../support/processes.mjs';
import { COMPLETED, lines, statuses, tokens, tokensOf, verdict } from './frames.mjs';
import { copyOfLog, logPath } from './logs.mjs';

const INCOMPLETE = ['incomplete', 'no_result'];
const done = (count) => Array(count).fill('completed');
const textOf = (name) => readFileSync(logPath(name), 'utf8');
const without = (text, part) => text.replace(/.*\n/g, (line) => (line.includes(part) ? '' : line));
const before = (text, part) => text.slice(0, text.lastIndexOf('\n', text.indexOf(part)) + 1);
const subagentsOf = (path) => join(path.replace(/\.jsonl$/, ''), 'subagents');

// name, outcome and kind, final message, the tokens that the API served, tool statuses, number of warnings
const RECORDED = [
  ['claude-background', COMPLETED, 'main done', tokens(500, 50), done(2), 0],
  ['claude-blocked', ['failed', 'hook'], null, tokens(0, 0), [], 0],
  ['claude-compact', COMPLETED, 'two', tokens(700, 70), [], 0],
  ['claude-continued', COMPLETED, 'rest', tokens(200, 20), [], 1],
  ['claude-denied', ['failed', 'interrupted'], 'partial answer', tokens(200, 14), ['denied'], 0],
  ['claude-empty', INCOMPLETE, null, tokens(300, 30), done(1), 2],
  ['claude-halted', ['failed', 'hook'], null, tokens(100, 10), done(1), 0],
  ['claude-kill', INCOMPLETE, null, null, ['unfinished'], 2],
  ['claude-max-turns', ['failed', 'max_turns'], null, tokens(100, 10), done(1), 0],
  ['claude-older', COMPLETED, 'done', tokens(500, 50), done(3), 0],
  ['claude-schema', COMPLETED, '{"n":1}', tokens(100, 10), done(1), 0],
  ['claude-sent-back', COMPLETED, 'b', tokens(200, 20), [], 0],
  ['claude-silent', COMPLETED, null, tokens(200, 20), [], 0],
  ['claude-steer', COMPLETED, 'x', tokens(200, 20), done(1), 0],
  ['claude-subagent', COMPLETED, 'main done', tokens(400, 40), done(2), 0],
  ['claude-tools', ['failed', 'auth'], null, tokens(800, 80), [...done(5), 'failed', 'completed'], 2],
  ['codex-blocked', ['failed', 'hook'], null, null, [], 0],
  ['codex-codemode', COMPLETED, 'x', tokens(200, 20), done(1), 0],
  ['codex-collaboration', COMPLETED, 'main done', tokens(400, 40), done(2), 0],
  ['codex-compact', COMPLETED, 'two', tokens(700, 70), [], 0],
  ['codex-denied', COMPLETED, 'x', tokens(400, 40), ['denied', 'denied'], 0],
  ['codex-fork', COMPLETED, 'forked', tokens(800, 80), done(1), 0],
  ['codex-older', COMPLETED, 'done', tokens(400, 40), ['completed', 'failed', 'completed'], 0],
  ['codex-subagent', COMPLETED, 'main done', tokens(500, 50), done(3), 0],
  ['codex-tools', ['failed', 'auth'], null, tokens(500, 50), ['completed', 'failed', 'completed'], 0],
];

for (const [name, ...expected] of RECORDED) {
  test(`the recorded log ${name} summarizes to what happened`, async () => {
    const summary = await summarizeFile(logPath(name));
    const { finalMessage, usage, warnings, stream } = summary;
    assert.deepEqual([verdict(summary), finalMessage, tokensOf(usage), statuses(summary), warnings.length], expected);
    assert.deepEqual([summary.agent, stream.unknownEvents + stream.noiseLines], [name.split('-')[0], 0]);
    assert.ok(basename(logPath(name)).includes(summary.sessionId));
  });
}

test('a call has its command or paths, its exit code, and a duration', async () => {
  for (const name of ['claude-tools', 'codex-tools', 'codex-older']) {
    const { toolCalls } = await summarizeFile(logPath(name));
    assert.deepEqual(toolCalls.find(({ kind }) => kind === 'edit').paths, ['/tmp/stage/workspace/a.txt']);
    assert.match(toolCalls.find(({ exitCode }) => exitCode === 3).command, /^(echo no; )?exit 3$/);
    assert.ok(toolCalls.every(({ durationMs }) => durationMs !== null));
  }
  const [started, slept] = (await summarizeFile(logPath('claude-background'))).toolCalls;
  assert.deepEqual([started.durationMs, slept.durationMs, slept.parentId], [null, 1080, started.id]);
});

test("without Claude's own total, each request counts once, the cost is unknown, and a gap has a warning", () => {
  const unsettled = (name) => summarize(without(textOf(name), '"cost-state"'));
  const { usage } = unsettled('claude-tools');
  assert.deepEqual([tokensOf(usage), usage.costUsd], [tokens(800, 80), null]);
  assert.equal(summarize(textOf('claude-tools')).usage.costUsd, 0.0036);
  const compacted = unsettled('claude-compact');
  assert.deepEqual(
    [tokensOf(compacted.usage), compacted.warnings],
    [tokens(500, 50), ['usage leaves out a compaction']],
  );
  assert.deepEqual(unsettled('claude-denied').warnings, ['usage leaves out the output of a request that was cut off']);
});

test('the notes with which a log can begin change nothing', () => {
  const notes = [
    { type: 'summary', summary: 'A title', leafUuid: 'u' },
    { type: 'file-history-snapshot', messageId: 'u' },
    { type: 'newer', sessionId: 's' },
  ];
  const clean = summarize(textOf('claude-steer'));
  for (const note of notes) {
    const stream = { ...clean.stream, events: clean.stream.events + 1 };
    assert.deepEqual(summarize(lines(note) + textOf('claude-steer')), { ...clean, stream }, note.type);
  }
});

test('records that are there twice count once', () => {
  for (const name of ['claude-tools', 'codex-tools']) {
    const [once, twice] = [textOf(name), textOf(name).repeat(2)].map((text) => summarize(text));
    assert.deepEqual({ ...twice, stream: null }, { ...once, stream: null });
  }
});

test('of two logs in one file the last counts, with a warning', () => {
  for (const [first, last] of [
    ['claude-tools', 'claude-steer'],
    ['codex-tools', 'codex-denied'],
    ['claude-tools', 'codex-denied'],
    ['codex-tools', 'claude-steer'],
  ]) {
    const [both, alone] = [textOf(first) + textOf(last), textOf(last)].map((text) => summarize(text));
    const warnings = ['the transcript holds 2 conversations, and only the last is summarized'];
    assert.deepEqual({ ...both, stream: null }, { ...alone, warnings, stream: null });
  }
});

test('a log that ends before its answer is incomplete', () => {
  const cuts = [
    ['claude-tools', '"text":"done"'],
    ['claude-background', '<task-notification>'],
    ['claude-background', '"text":"main done"'],
    ['claude-sent-back', '"text":"b"'],
    ['claude-silent', '"cost-state"'],
    ['codex-compact', '"last_agent_message":"two"'],
  ];
  for (const [name, part] of cuts) assert.deepEqual(verdict(summarize(before(textOf(name), part))), INCOMPLETE, part);
});

test('figures that cannot be read give no usage, and a warning', () => {
  for (const name of ['claude-steer', 'codex-denied']) {
    const { usage, warnings } = summarize(textOf(name).replace(/("input_?tokens":)(\d+)/gi, '$1"$2"'));
    assert.deepEqual([usage, warnings.at(-1)], [null, 'usage leaves out a request without figures']);
  }
  const { usage, warnings } = summarize(textOf('claude-steer').replace(/("totalCostUSD":)([\d.]+)/, '$1"$2"'));
  assert.deepEqual([usage.costUsd, warnings], [null, ['a cost is not an amount, and was left out']]);
});

test("a prompt that a hook blocks does not take the earlier turn's answer", () => {
  const [id, blockedId] = ['claude-steer', 'claude-blocked'].map((name) => basename(logPath(name), '.jsonl'));
  const summary = summarize(textOf('claude-steer') + textOf('claude-blocked').replaceAll(blockedId, id));
  assert.deepEqual([verdict(summary), summary.finalMessage], [['failed', 'hook'], null]);
});

test('a timestamp may have an offset, and one that cannot be read has a warning', async (t) => {
  for (const name of ['claude-tools', 'codex-older']) {
    const path = copyOfLog(t, name);
    const stamp = (change) => {
      const restamped = (_, time) => `"timestamp":"${change(Date.parse(time))}"`;
      writeFileSync(path, textOf(name).replace(/"timestamp":"(.+?)"/g, restamped));
    };
    const clean = await readTrajectory(path);
    for (const [offset, minutes] of [
      ['+05:30', 330],
      ['-08:00', -480],
    ]) {
      stamp((ms) => new Date(ms + minutes * 60_000).toISOString().replace('Z', `0000${offset}`));
      assert.deepEqual(await readTrajectory(path), clean);
    }
    for (const unreadable of ['12/29/2026 22:10:34', '9999-12-31T23:59:59-01:00']) {
      stamp(() => unreadable);
      const { extra } = await readTrajectory(path);
      assert.equal(extra.warnings.filter((warning) => warning.startsWith('a timestamp is not')).length, 1);
    }
  }
});

test('a damaged record has a warning', () => {
  const { warnings } = summarize(textOf('codex-denied').replace(/("token_usage_record".{20}).*/, '$1'));
  assert.deepEqual(warnings, ['usage and calls may be short, since 1 of the records could not be read']);
});

test('a file that is missing beside the log is named in a warning, and the totals use what the log tells', () => {
  const cases = [
    ['claude-subagent', tokens(400, 40), /the file of subagent \w+ was not found/],
    ['codex-subagent', tokens(300, 30), /not found, so a subagent's calls and usage are left out/],
    ['codex-fork', tokens(800, 80), /not found, so the turns before the fork are left out/],
  ];
  for (const [name, expected, warning] of cases) {
    const summary = summarize(textOf(name));
    assert.deepEqual([verdict(summary), tokensOf(summary.usage), summary.warnings.length], [COMPLETED, expected, 1]);
    assert.match(summary.warnings[0], warning);
  }
});

test("a subagent's file that no call names is still read, and is not counted twice", async (t) => {
  const path = copyOfLog(t, 'claude-subagent');
  const meta = readdirSync(subagentsOf(path)).find((name) => name.endsWith('.meta.json'));
  rmSync(join(subagentsOf(path), meta));
  const text = readFileSync(path, 'utf8').replace(/"agentId":"\w+",/, '');
  for (const log of [text, without(text, '"cost-state"')]) {
    writeFileSync(path, log);
    const summary = await summarizeFile(path);
    assert.deepEqual([tokensOf(summary.usage), statuses(summary)], [tokens(400, 40), done(2)]);
  }
});

test("a subagent's file that is cut or is a link has a warning, and leaves the outcome alone", async (t) => {
  const path = copyOfLog(t, 'claude-subagent');
  const file = join(subagentsOf(path), readdirSync(subagentsOf(path)).sort()[0]);
  writeFileSync(file, readFileSync(file).subarray(0, -20));
  const cut = await summarizeFile(path);
  assert.deepEqual([verdict(cut), statuses(cut), cut.warnings], [COMPLETED, done(2), [`${file} ends inside a record`]]);

  const elsewhere = join(scratch(t), 'moved');
  renameSync(file, elsewhere);
  symlinkSync(elsewhere, file);
  const linked = await summarizeFile(path);
  assert.deepEqual([verdict(linked), statuses(linked)], [COMPLETED, done(1)]);
  assert.match(linked.warnings.join(), /agent-\w+\.jsonl was left out/);
});

test('an id in a log cannot lead out of its folder', async (t) => {
  const path = copyOfLog(t, 'claude-subagent');
  const [id, text] = [basename(path, '.jsonl'), readFileSync(path, 'utf8')];
  assert.equal((await summarizeFile(path)).toolCalls.length, 2);
  mkdirSync(join(dirname(path), 'inner'));
  const inner = join(dirname(path), 'inner', 'log.jsonl');
  writeFileSync(inner, text.replaceAll(`"sessionId":"${id}"`, `"sessionId":"../${id}"`));
  assert.equal((await summarizeFile(inner)).toolCalls.length, 1);
});

test("a fork's base is found under another day, or among the archived rollouts", async (t) => {
  for (const place of ['sessions/2025/12/31', 'archived_sessions']) {
    const [path, home] = [copyOfLog(t, 'codex-fork'), scratch(t)];
    const move = (name, folder) => {
      mkdirSync(join(home, folder), { recursive: true });
      renameSync(join(dirname(path), name), join(home, folder, name));
      return join(home, folder, name);
    };
    const fork = move(basename(path), 'sessions/2026/01/01');
    move(readdirSync(dirname(path))[0], place);
    const summary = await summarizeFile(fork);
    assert.deepEqual([statuses(summary), summary.warnings], [done(1), []]);
  }
});

test('forks that name each other end, and a chain of them has a limit', async (t) => {
  const folder = scratch(t);
  const fork = (id, base) => {
    const payload = { id, history_mode: 'paginated', history_base: { thread_id: base } };
    writeFileSync(join(folder, `rollout-${id}.jsonl`), lines({ type: 'session_meta', payload }));
    return join(folder, `rollout-${id}.jsonl`);
  };
  fork('b', 'a');
  assert.deepEqual((await summarizeFile(fork('a', 'b'))).warnings, []);
  const chain = Array.from({ length: 70 }, (_, id) => fork(`${id}`, `${id + 1}`));
  assert.match(
    (await summarizeFile(chain[0])).warnings.join(),
    /rollout-65\.jsonl was left out: .* more than 64 forks/,
  );
});

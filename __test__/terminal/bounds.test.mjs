// No command can fill the host's memory or stall it, through a terminal or through a pattern.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { test } from 'node:test';

import { run } from 'hostrun';

import { askHost } from '../support/hosts.mjs';
import { needs } from '../support/needs.mjs';
import { describeProcess, scratch, uniqueSleep, until } from '../support/processes.mjs';
import { allOutput, endsWell, open, sees, sh } from './support.mjs';

const MIB = 1024 * 1024;

/** What the manual states, for a terminal of the default size. Each flood is larger. */
const MAX_BYTES = 8 * MIB;
const FLOOD = `head -c ${12 * MIB}`;

const FLOODS = {
  yes: `yes ${'y'.repeat(40)} | ${FLOOD}`,
  'a title that never ends': `printf '\\033]0;'; tr '\\0' x </dev/zero | ${FLOOD}`,
  'a control sequence that never ends': `printf '\\033['; tr '\\0' 1 </dev/zero | ${FLOOD}`,
  'random bytes': `python3 -c 'import random, sys; sys.stdout.buffer.write(random.Random(1).randbytes(${10 * MIB}))'`,
  'questions whose answers it never reads': `stty raw; yes "$(printf '\\033[6n%060d')" | tr -d '\\n0' | head -c ${MIB}`,
};

for (const [name, line] of Object.entries(FLOODS)) {
  const isBounded = async (t, options) => {
    const { grewBytes, ...rest } = await askHost(t, 'flooded-terminal', { line, options });
    assert.deepEqual(rest, { reason: 'exited', screen: 'the end' });
    assert.ok(grewBytes < MAX_BYTES, `it grew by ${grewBytes}`);
  };
  test(`memory is bounded under ${name}`, needs('Linux'), (t) => isBounded(t, {}));
  test(`memory is bounded under ${name}, in a sandbox`, needs('Linux', 'a keeper'), (t) =>
    isBounded(t, { cwd: scratch(t), sandbox: {} }),
  );
}

test('a slow reader holds the command back, and does not hold back its end', needs('Linux'), async (t) => {
  const yes = await open(t, 'yes', ['y'.repeat(200)]);
  const written = () => Number(/wchar: (\d+)/.exec(readFileSync(`/proc/${yes.pid}/io`, 'utf8'))[1]);
  const reader = yes.output()[Symbol.asyncIterator]();
  const { value: first } = await reader.next();
  await until(() => written() > first.length + 0.9 * MIB && describeProcess(yes.pid).state === 'S');
  // Other work goes on meanwhile, and would give a reader without backpressure its time.
  for (let round = 0; round < 30; round++) await run('true');
  assert.ok(written() < first.length + 1.5 * MIB, `it wrote ${written()}`);

  await reader.return();
  await until(() => written() > 4 * MIB, 'the command to go on without a reader');
  await yes.output()[Symbol.asyncIterator]().next();
  assert.equal((await yes.stop()).reason, 'stopped');
});

test('waitFor sees the latest MiB that scrolled past, and no more', async (t) => {
  const lines = (count) => `yes ${'y'.repeat(99)} | head -n ${count}`;
  const terminal = await sh(t, `echo lost; ${lines(1000)}; echo kept; ${lines(10_000)}`);
  await endsWell(terminal);
  assert.equal(await terminal.waitFor('lost'), null);
  await sees(terminal, /^kept$/m);
});

test('a pattern that takes the square of its input is given up, and the event loop turns', async (t) => {
  const terminal = await sh(t, `tr '\\0' a </dev/zero | head -c ${MIB}`);
  await endsWell(terminal);
  const [controller, exec, lengths] = [new AbortController(), RegExp.prototype.exec, []];
  // oxlint-disable-next-line no-extend-native -- to see what the pattern is given
  RegExp.prototype.exec = function (text) {
    if (this.source === String.raw`\w+!`) {
      lengths.push(text.length);
      setImmediate(() => controller.abort());
    }
    return exec.call(this, text);
  };
  t.after(() => Object.assign(RegExp.prototype, { exec }));
  assert.equal(await terminal.waitFor(/\w+!/, { signal: controller.signal }), null);
  assert.ok(lengths.length > 0 && lengths.length < 64 && Math.max(...lengths) <= 16_640, String(lengths));
});

test('a match is found wherever it lies, and an anchor is not fooled by the edge of a window', async (t) => {
  const terminal = await sh(t, `seq -s, 20000; echo; seq 50`);
  await endsWell(terminal);
  for (const pattern of [/,\d*$/, /^[2-9]\d*,/m, /\b0\d/]) assert.equal(await terminal.waitFor(pattern), null, pattern);
  for (let first = 1; first < 19_000; first += 1000) {
    await sees(terminal, `${Array.from({ length: 1000 }, (_, index) => first + index)},`);
  }
});

test('output that is made to be costly to draw does not hold up the end', async (t) => {
  // Each `ESC c` makes a new screen.
  const costly = `${'\x1bc'.repeat(2000)}last`;
  for (const [size, screen] of [
    [{ columns: 1000, rows: 300 }, ''],
    [{ columns: 9, rows: 2 }, 'last'],
  ]) {
    const terminal = await open(t, 'printf', [costly], size);
    await endsWell(terminal);
    assert.deepEqual([terminal.screen(), await allOutput(terminal)], [screen, costly]);
  }
});

test('maxProcesses applies', async (t) => {
  const sleeper = uniqueSleep();
  const terminal = await sh(t, `set -m; for _ in 1 2 3 4 5; do ${sleeper.command} & done; wait`, { maxProcesses: 3 });
  assert.equal((await terminal.exited).reason, 'processes');
  sleeper.assertGone();
});

// `mergeOutput`, `onOutput` and `check`, which `run` and a shell's `exec` share.
import assert from 'node:assert/strict';
import { getEventListeners } from 'node:events';
import { existsSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { setImmediate as nextTurn } from 'node:timers/promises';

import { HostrunError, run } from 'hostrun';

import { askHost } from '../support/hosts.mjs';
import { needs } from '../support/needs.mjs';
import { scratch, uniqueSleep, until } from '../support/processes.mjs';
import { scratchShell } from '../support/shells.mjs';

const MIB = 1024 * 1024;
const never = () => new Promise(() => {});

/** Each gives a function that runs a line in a new folder, and that folder. */
const WAYS = {
  async run(t, base) {
    const cwd = scratch(t);
    return [(line, options) => run('sh', ['-c', line], { cwd, ...base, ...options }), cwd];
  },
  async exec(t, base) {
    const { shell, root } = await scratchShell(t, base);
    return [(line, options) => shell.exec(line, options), root];
  },
};

function listener() {
  const heard = { stdout: '', stderr: '' };
  return { heard, onOutput: (text, stream) => void (heard[stream] += text) };
}

for (const [way, open] of Object.entries(WAYS)) {
  for (const [place, base, needed] of [
    ['', {}, needs()],
    [' in a sandbox', { sandbox: {} }, needs('Linux', 'a keeper')],
  ]) {
    test(`${way}${place}: mergeOutput keeps the order of writing, for that call alone`, needed, async (t) => {
      const [sh] = await open(t, base);
      const line = 'i=0; while [ $i -lt 500 ]; do echo o$i; echo e$i >&2; i=$((i+1)); done; echo end >/dev/stderr';
      const expected = `${Array.from({ length: 500 }, (_, i) => `o${i}\ne${i}\n`).join('')}end\n`;
      const { heard, onOutput } = listener();
      const merged = await sh(line, { mergeOutput: true, onOutput });
      assert.deepEqual([merged.stdout, merged.stderr, heard], [expected, '', { stdout: expected, stderr: '' }]);
      const apart = await sh('echo out; echo err >&2');
      assert.deepEqual([apart.stdout, apart.stderr], ['out\n', 'err\n']);
    });
  }

  test(`${way}: onOutput is called while the command runs, with whole characters`, async (t) => {
    const [sh, cwd] = await open(t);
    const calls = [];
    const onOutput = (text, stream) => writeFileSync(join(cwd, String(calls.push([text, stream]))), '');
    const after = (count) => `until [ -e ${count} ]; do sleep 0.01; done`;
    const line = String.raw`printf 'a\342\202'; ${after(1)}; printf b >&2; ${after(2)}; printf '\254'; ${after(3)}; printf '\360\237'`;
    const { stdout } = await sh(line, { onOutput, timeoutMs: 120_000 });
    assert.equal(stdout, 'a€\uFFFD');
    assert.deepEqual(calls, [
      ['a', 'stdout'],
      ['b', 'stderr'],
      ['€', 'stdout'],
      ['\uFFFD', 'stdout'],
    ]);
  });

  test(`${way}: onOutput gets all of a long output, one call at a time, whatever the result keeps`, async (t) => {
    const [sh] = await open(t);
    let [text, busy] = ['', false];
    const onOutput = async (piece) => {
      assert.ok(!busy && piece.length <= 65_539);
      busy = true;
      await nextTurn();
      await nextTurn();
      [text, busy] = [text + piece, false];
    };
    const { signal } = new AbortController();
    const kept = { maxOutputBytes: 100, ...(way === 'run' && { overflow: 'tail' }) };
    const result = await sh('yes é€😀 | head -n 300000', { onOutput, signal, ...kept });
    assert.ok(result.ok && result.stdout.length <= 100 && text === 'é€😀\n'.repeat(300_000));
    assert.deepEqual(getEventListeners(signal, 'abort'), []);
  });

  test(`${way}: a handler that is behind holds the command back`, async (t) => {
    const [sh, cwd] = await open(t);
    const flood = (mark) => `head -c ${4 * MIB} /dev/zero; touch ${mark}`;
    let [release, received] = [undefined, 0];
    const gate = new Promise((resolve) => (release = resolve));
    const held = sh(flood('held'), { onOutput: (text) => ((received += text.length), gate) });
    await until(() => received > 0);
    // Meanwhile the control, which starts later, gets through four times as much.
    await run('sh', ['-c', Array(4).fill(flood('free')).join('; ')], { cwd, onOutput() {} });
    assert.deepEqual([existsSync(join(cwd, 'held')), existsSync(join(cwd, 'free'))], [false, true]);
    release();
    assert.deepEqual([(await held).ok, received], [true, 4 * MIB]);
  });

  test(`${way}: a handler that throws or rejects stops the tree, and the call rejects with its error`, async (t) => {
    const [sh] = await open(t);
    // It looks like one of the addon's.
    const error = Object.assign(new Error('disk full'), { code: 'ENOSPC' });
    for (const fail of [() => assert.fail(error), () => Promise.reject(error)]) {
      const sleeper = uniqueSleep();
      let calls = 0;
      const running = sh(`${sleeper.command} & yes`, { check: true, onOutput: () => (calls++, fail()) });
      await assert.rejects(running, (thrown) => thrown === error);
      assert.equal(calls, 1);
      sleeper.assertGone();
    }
    await assert.rejects(sh('echo last', { onOutput: () => Promise.reject(error) }), (thrown) => thrown === error);
    assert.equal((await sh('echo next')).stdout, 'next\n');
  });

  test(`${way}: a promise that never settles does not outlast timeoutMs or signal`, async (t) => {
    const [sh] = await open(t);
    assert.equal((await sh('yes', { onOutput: never, timeoutMs: 200 })).reason, 'timeout');
    const stop = new AbortController();
    const aborted = await sh('yes', { onOutput: () => (stop.abort(), never()), signal: stop.signal });
    assert.equal(aborted.reason, 'aborted');
  });

  test(`${way}: after an abort the calls still come one at a time, and nothing is dropped`, async (t) => {
    const [sh, cwd] = await open(t);
    const heard = [];
    let release;
    const gate = new Promise((resolve) => (release = resolve));
    const stop = new AbortController();
    const onOutput = (text) => (heard.push(text), writeFileSync(join(cwd, 'heard'), ''), gate);
    const line = 'echo one; until [ -e heard ]; do sleep 0.01; done; echo two; touch said; sleep 200';
    const running = sh(line, { onOutput, signal: stop.signal });
    await until(() => existsSync(join(cwd, 'said')));
    stop.abort();
    assert.deepEqual([(await running).reason, heard], ['aborted', ['one\n']]);
    release();
    await until(() => heard.length > 1);
    assert.deepEqual(heard, ['one\n', 'two\n']);
  });

  test(`${way}: a handler that is behind costs nothing of what is written after the command has exited`, async (t) => {
    const [sh, cwd] = await open(t);
    let received = 0;
    // It holds on until the late writer is done. `>(` in a comment gives a shell's line a second, as `run` has.
    const onOutput = (text) => ((received += text.length), until(() => existsSync(join(cwd, 'done'))));
    const { ok } = await sh(`(head -c ${2 * MIB} /dev/zero; touch done) & # >(`, { onOutput, timeoutMs: 20_000 });
    assert.deepEqual([ok, received], [true, 2 * MIB]);
  });

  test(`${way}: an endless flood to a slow handler takes little memory, and timers go on`, async (t) => {
    const { reason, grownBytes, mostCallsInOneTurn } = await askHost(t, 'slow-handler', { way });
    assert.deepEqual([reason, mostCallsInOneTurn], ['aborted', 1]);
    assert.ok(grownBytes < 64 * MIB, `it grew by ${grownBytes} bytes`);
  });

  test(`${way}: check rejects with the program, the cause and the end of stderr, and no argument`, async (t) => {
    const [sh] = await open(t);
    const subject = way === 'run' ? 'command "sh"' : 'a line of "/bin/sh"';
    const failure = (line, options) => sh(`: secret; ${line}`, { check: true, ...options }).then(assert.fail, (e) => e);
    assert.equal((await sh('echo fine', { check: true })).stdout, 'fine\n');

    const error = await failure(String.raw`echo out; printf '\033[31mbad\033[0m\n' >&2; exit 3`);
    assert.ok(error instanceof HostrunError);
    assert.deepEqual([error.code, error.message], ['COMMAND_FAILED', `${subject} exited with code 3:\nbad`]);
    assert.deepEqual([error.result.exitCode, error.result.stdout], [3, 'out\n']);
    assert.ok(!Object.keys(error).includes('result'));

    for (const [line, options, rest] of [
      ['kill -KILL $$', {}, 'was killed by SIGKILL'],
      ['exec sleep 280', { timeoutMs: 50 }, 'timed out'],
      ['echo a; echo b >&2; false', { mergeOutput: true }, 'exited with code 1:\na\nb'],
      ['yes 😀 | head -n 5000 | tr -d "\\n" >&2; echo >&2; false', {}, `exited with code 1:\n…${'😀'.repeat(999)}`],
    ]) {
      assert.equal((await failure(line, options)).message, `${subject} ${rest}`);
    }
  });

  test(`${way}: a wrong value is refused by name`, async (t) => {
    const [sh] = await open(t);
    for (const name of ['mergeOutput', 'onOutput', 'check']) {
      await assert.rejects(sh('true', { [name]: 'yes' }), { code: 'INVALID_OPTION', message: RegExp(`^${name} must`) });
    }
  });
}

test('with buffers, onOutput and the message of check are still text', async () => {
  const { heard, onOutput } = listener();
  const failing = run('sh', ['-c', 'echo é >&2; exit 1'], { encoding: 'buffer', check: true, onOutput });
  const { message, result } = await failing.catch((error) => error);
  assert.deepEqual([message, result.stderr], ['command "sh" exited with code 1:\né', Buffer.from('é\n')]);
  assert.equal(heard.stderr, 'é\n');
});

test('a command that cannot start gives its own error, and one without a PATH says so', async () => {
  const options = { check: true, onOutput: assert.fail };
  await assert.rejects(run('no-such-command', [], options), { code: 'ENOENT', message: /not found on PATH$/ });
  await assert.rejects(run('no-such-command', [], { ...options, env: { A: '1' } }), {
    code: 'ENOENT',
    message: /not found on PATH: env has no PATH, so only \/usr\/bin:\/bin was searched.*extraEnv/,
  });
});

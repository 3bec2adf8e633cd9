// Descriptors after stderr, and one child's stream in another's `stdio`.
import assert from 'node:assert/strict';
import { spawn as nodeSpawn } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { closeSync, openSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { buffer, text } from 'node:stream/consumers';
import { pipeline } from 'node:stream/promises';
import { test } from 'node:test';

import { spawn } from 'hostrun';

import { needs } from '../support/needs.mjs';
import { assertGone, scratch, uniqueSleep, until } from '../support/processes.mjs';

const withPipes = (count) => ['ignore', 'pipe', 'inherit', ...Array(count).fill('pipe')];
const closed = (...children) => Promise.all(children.map((child) => once(child, 'close')));

for (const [place, base, needed] of [
  ['', {}, needs()],
  [' in a sandbox', { sandbox: { network: ['example.com'] } }, needs('Linux', 'a keeper')],
]) {
  test(`a further pipe goes both ways, and each way ends by itself${place}`, needed, async (t) => {
    const [sleeper, sent] = [uniqueSleep(), randomBytes(3_000_000)];
    const line = `cat <&3 >&4; echo bye >&3; ${sleeper.command} &`;
    const child = spawn('sh', ['-c', line], { ...base, cwd: scratch(t), stdio: withPipes(2), drainMs: 0 });
    child.stdio[3].end(sent);
    const [reply, echoed] = await Promise.all([text(child.stdio[3]), buffer(child.stdio[4]), closed(child)]);
    assert.ok(reply === 'bye\n' && echoed.equals(sent));
    assert.equal((await child.exited).cleanup.killed, 1);
    sleeper.assertGone();
  });

  test(`each of 32 descriptors is the one that was given${place}`, needed, async (t) => {
    const cwd = scratch(t);
    const file = openSync(join(cwd, 'file'), 'w');
    const stdio = Object.assign(withPipes(29), { 5: file, 6: 'ignore', 7: undefined });
    const child = spawn('bash', ['-c', 'for fd in {3..31}; do echo $fd >&$fd; done'], { ...base, cwd, stdio });
    closeSync(file);
    const [, ...read] = await Promise.all([closed(child), ...child.stdio.slice(3).map((it) => it && text(it))]);
    assert.deepEqual(
      read,
      stdio.slice(3).map((entry, index) => (entry === 'pipe' ? `${index + 3}\n` : null)),
    );
    assert.deepEqual([child.exitCode, readFileSync(join(cwd, 'file'), 'utf8')], [0, '5\n']);
    assertGone(child.pid);
  });

  test(`yes | head -1 ends, whichever child is given the other's stream${place}`, needed, async (t) => {
    const options = { ...base, cwd: scratch(t) };
    const first = spawn('yes', options);
    const second = spawn('head', ['-1'], { ...options, stdio: [first.stdout] });
    const reader = spawn('head', ['-1'], options);
    const writer = spawn('yes', { ...options, stdio: ['ignore', reader.stdin] });
    const all = [first, second, reader, writer];
    const [a, b] = await Promise.all([text(second.stdout), text(reader.stdout), closed(...all)]);
    assert.deepEqual([a, b, first.signalCode, writer.signalCode], ['y\n', 'y\n', 'SIGPIPE', 'SIGPIPE']);
    assert.deepEqual([second.stdin, writer.stdout], [null, null]);
    assertGone(...all.map(({ pid }) => pid));
  });
}

test('further pipes that nobody touches do not hold up close, even if the start fails', async () => {
  await closed(spawn('sh', ['-c', 'echo unread >&3'], { stdio: withPipes(2) }));
  const missing = spawn('no-such-command', { stdio: withPipes(2) });
  const [[error]] = await Promise.all([once(missing, 'error'), new Promise((done) => missing.on('close', done))]);
  assert.deepEqual([error.code, missing.stdio.length], ['ENOENT', 5]);
});

test('what the host had read ahead reaches the next child, though the host destroys its stream', async () => {
  const first = spawn('seq', ['300000']);
  await until(() => first.stdout.readableLength > 0);
  const second = spawn('cat', { stdio: [first.stdout] });
  first.stdout.destroy();
  const [output] = await Promise.all([text(second.stdout), closed(first, second)]);
  assert.ok(output === Array.from({ length: 300_000 }, (_, index) => `${index + 1}\n`).join(''));
});

test('a stdin that was given stays open until the host and every child have let go', async () => {
  const reader = spawn('cat');
  const output = text(reader.stdout);
  const line = 'for i in 1 2 3; do echo o$i; echo e$i >&2; done';
  await closed(spawn('sh', ['-c', line], { stdio: ['ignore', reader.stdin, reader.stdin] }));
  await new Promise((done) => reader.stdin.write('host\n', done));
  const last = spawn('cat', { stdio: ['pipe', reader.stdin] });
  reader.stdin.destroy();
  last.stdin.end('last\n');
  assert.equal(await output, 'o1\ne1\no2\ne2\no3\ne3\nhost\nlast\n');
  assertGone((await reader.exited).pid, (await last.exited).pid);
});

test('two children talk over a further pipe', async () => {
  const asker = spawn('sh', ['-c', 'echo ping >&3; head -1 <&3'], { stdio: withPipes(1) });
  const stdio = [...withPipes(0), asker.stdio[3]];
  const answerer = spawn('sh', ['-c', 'read word <&3; echo "$word pong" >&3'], { stdio });
  const [heard] = await Promise.all([text(asker.stdout), closed(asker, answerer)]);
  assert.equal(heard, 'ping pong\n');
});

test("the stream of one of Node's children can be given", needs('Node'), async () => {
  const first = nodeSpawn('cat');
  const second = spawn('cat', { stdio: [first.stdout] });
  first.stdout.destroy();
  first.stdin.end('through both');
  const [output] = await Promise.all([text(second.stdout), closed(first, second)]);
  assert.equal(output, 'through both');
});

test('a stream that cannot serve is refused by name, and a failed start takes none', async () => {
  const child = spawn('cat');
  const refuses = (stdio, message) => assert.throws(() => spawn('cat', { stdio }), { code: 'INVALID_OPTION', message });
  refuses([child.stdin], /^stdio\[0\] must be a stream that can be read/);
  refuses(['pipe', child.stdout], /^stdio\[1\] must be a stream that can be written/);
  refuses([child.stderr.resume()], /^stdio\[0\] .* already being read/);
  await once(spawn('no-such-command', { stdio: [child.stdout] }), 'error');
  refuses(['pipe', 'pipe', child.stdin.end('kept')], /^stdio\[2\] .* closed/);
  const [output] = await Promise.all([text(child.stdout), closed(child)]);
  assert.equal(output, 'kept');
});

test('stream.pipeline ends yes | head -1', async () => {
  const [first, second] = [spawn('yes'), spawn('head', ['-1'])];
  const piping = pipeline(first.stdout, second.stdin).catch(() => {});
  const [output] = await Promise.all([text(second.stdout), piping, closed(first, second)]);
  assert.deepEqual([output, first.signalCode], ['y\n', 'SIGPIPE']);
});

import assert from 'node:assert/strict';
import { createHash } from 'node:crypto';
import { test } from 'node:test';

import { until } from '../support/processes.mjs';
import { recorder, startScript, textOf } from './support.mjs';

/** Makes `cat` print each line as a chunk of its own. */
async function echoEach({ adapter, handle, printed }, lines) {
  for (const line of lines) {
    await adapter.send(handle, line, line);
    await printed(new RegExp(`${line}\n$`));
  }
}

const truncated = async ({ adapter, handle }) => (await adapter.getStatus(handle)).outputTruncated;

test('100 MiB pass through one worker with nothing dropped while it is being read', async (t) => {
  const [blocks, block] = [1600, `${'€'.repeat(842)}${'x'.repeat(63_000)}`];
  const script = `perl -e '$block = "€" x 842 . "x" x 63000; printf "%09d%s\\n", $_, $block for 1..${blocks}'`;
  const worker = await startScript(t, `read go; ${script}`, {}, { eventListener: undefined });
  const { adapter, handle } = worker;
  await adapter.readOutput(handle);
  await adapter.send(handle, 'go', 'go');

  const [read, expected] = [createHash('sha1'), createHash('sha1')];
  let bytes = 0;
  await until(async () => {
    const { running } = await adapter.getStatus(handle);
    for (const { text } of await adapter.readOutput(handle)) {
      read.update(text);
      bytes += Buffer.byteLength(text);
    }
    return !running;
  }, "the worker's end");
  for (let number = 1; number <= blocks; number++) expected.update(`${String(number).padStart(9, '0')}${block}\n`);
  assert.equal(bytes, 100 * 1024 * 1024);
  assert.equal(read.digest('hex'), expected.digest('hex'));
  assert.equal(await truncated(worker), false);
});

test('a worker that nobody reads runs on, and its newest bytes are kept', async (t) => {
  const worker = await startScript(t, 'yes | head -c 3000000; echo end', { maxOutputBytes: 100_000 });
  await worker.ended();
  const kept = textOf(await worker.adapter.readOutput(worker.handle));
  assert.ok(kept.length <= 100_000 && kept.endsWith('end\n'));
  assert.equal(worker.text().length, 3_000_004);
  assert.equal(await truncated(worker), true);
});

test('the oldest chunks go first, and the truncation is remembered', async (t) => {
  const worker = await startScript(t, 'cat', { maxOutputChunks: 2 });
  await echoEach(worker, ['a', 'b']);
  assert.equal(await truncated(worker), false);
  await echoEach(worker, ['c']);
  assert.equal(textOf(await worker.adapter.readOutput(worker.handle)), 'b\nc\n');
  assert.deepEqual(await worker.adapter.readOutput(worker.handle), []);
  assert.equal(await truncated(worker), true);
});

test('a chunk over the cap keeps its last whole characters, and listeners get all of it', async (t) => {
  const worker = await startScript(t, 'printf "a€€"', { maxOutputBytes: 5 });
  await worker.ended();
  assert.equal(textOf(await worker.adapter.readOutput(worker.handle)), '€');
  assert.equal(worker.text(), 'a€€');
});

test('restored chunks come first, unchanged, and within the caps', async (t) => {
  const worker = await startScript(t, 'cat', { maxOutputBytes: 6 });
  const { adapter, handle } = worker;
  await echoEach(worker, ['a', 'b']);
  const taken = await adapter.readOutput(handle);
  await echoEach(worker, ['c']);
  await adapter.restoreOutput(handle, taken);
  const all = await adapter.readOutput(handle);
  assert.deepEqual(
    all,
    worker.ofType('output').map(({ chunk }) => chunk),
  );
  assert.equal(await truncated(worker), false);

  await adapter.restoreOutput(handle, [{ stream: 'stderr', text: 'older', at: 'earlier' }, ...all]);
  assert.deepEqual(await adapter.readOutput(handle), all);
  assert.equal(await truncated(worker), true);
});

test('a character split across reads stays whole, on each stream', async (t) => {
  const script = String.raw`printf 'a\342'; printf 'b\360\237' >&2; read go; printf '\202\254\342'; printf '\216\211' >&2`;
  const worker = await startScript(t, script);
  await until(() => worker.ofType('output').length === 2);
  await worker.adapter.send(worker.handle, 'go', 'go');
  await worker.ended();
  assert.deepEqual([worker.text('stdout'), worker.text('stderr')], ['a€\uFFFD', 'b🎉']);
});

test('a listener hears only while it is subscribed, and its failures harm nobody', async (t) => {
  const worker = await startScript(t, 'cat');
  const { adapter, handle } = worker;
  await echoEach(worker, ['before']);
  adapter.subscribe(handle, () => assert.fail('thrown'));
  adapter.subscribe(handle, async () => assert.fail('rejected'));
  const late = recorder();
  const unsubscribe = adapter.subscribe(handle, late.listener);
  await echoEach(worker, ['during']);
  unsubscribe();
  await echoEach(worker, ['after']);
  assert.equal(late.text(), 'during\n');
});

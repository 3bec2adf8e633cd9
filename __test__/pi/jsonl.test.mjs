import assert from 'node:assert/strict';
import { test } from 'node:test';

import { until } from '../support/processes.mjs';
import { startScript, startWorker } from './support.mjs';

const JSONL = { mode: 'claude-jsonl' };
const FLAGS = '--input-format stream-json --output-format stream-json --permission-prompt-tool stdio --verbose';
const INIT = '{"type":"system","subtype":"init","session_id":"s-1"}';

const startWithArgs = (t, script, args) =>
  startWorker(t, { command: 'sh', args: ['-c', script, 'worker', ...args] }, JSONL);
const startPrinting = (t, output) => startScript(t, 'printf %s "$OUTPUT"', JSONL, { env: { OUTPUT: output } });

test('the flags of the protocol are added where they are missing', async (t) => {
  for (const [args, expected] of [
    [[], `-p ${FLAGS}`],
    [['--print', '--model', 'm'], `--print --model m ${FLAGS}`],
    [
      ['--verbose', '--output-format=stream-json', '--input-format', 'stream-json', '-p'],
      '--verbose --output-format=stream-json --input-format stream-json -p --permission-prompt-tool stdio',
    ],
  ]) {
    const worker = await startWithArgs(t, 'printf %s "$*"', args);
    await worker.ended();
    assert.equal(worker.text(), expected);
  }
  for (const args of [['--output-format', 'json'], ['--output-format=text'], ['--output-format']]) {
    await assert.rejects(startWithArgs(t, ':', args), {
      message: '--output-format must be stream-json in claude-jsonl mode',
    });
  }
});

test('messages and answers are written as the CLI expects them, each answer once', async (t) => {
  const { adapter, handle, nth, ofType } = await startScript(t, 'cat', JSONL, { task: 'line one\n"two"' });
  await adapter.respondPermission(handle, 'r1', 't1', { behavior: 'allow' });
  await adapter.respondPermission(handle, 'r1', 't1', { behavior: 'deny' });
  await adapter.respondPermission(handle, 'r2', 't2', { behavior: 'allow' }, { command: 'ls' });
  await adapter.respondPermission(handle, 'r3', 't3', { behavior: 'deny' });
  await adapter.respondPermission(handle, 'r4', 't4', { behavior: 'deny', message: 'no' });
  await adapter.respondPermission(handle, 'r5', 't5', { behavior: 'allow' }, null);
  await nth('jsonl', 5);
  const answer = (number, response) => ({
    type: 'control_response',
    response: { subtype: 'success', request_id: `r${number}`, response, toolUseID: `t${number}` },
  });
  assert.deepEqual(
    ofType('jsonl').map(({ record }) => record),
    [
      { type: 'user', message: { role: 'user', content: 'line one\n"two"' } },
      answer(1, { behavior: 'allow' }),
      answer(2, { behavior: 'allow', updatedInput: { command: 'ls' } }),
      answer(3, { behavior: 'deny', message: 'permission denied by supervisor' }),
      answer(4, { behavior: 'deny', message: 'no' }),
      answer(5, { behavior: 'allow' }),
    ],
  );
});

test('every JSON line is a record, and only a whole request asks for permission', async (t) => {
  const request = { subtype: 'can_use_tool', tool_use_id: 't', tool_name: 'Bash', input: null };
  const asks = { type: 'control_request', request_id: 'r', request };
  const incomplete = [
    { ...asks, request_id: 1 },
    { ...asks, request: 'can_use_tool' },
    ...Object.keys(request).map((key) => ({ ...asks, request: { ...request, [key]: undefined } })),
  ];
  const results = [
    { is_error: true, type: 'result' },
    { type: 'result', result: 'no line feed follows' },
  ];
  const lines = [7, null, ['a'], { no: 'type' }, ...incomplete, asks, ...results].map((value) => JSON.stringify(value));
  const worker = await startPrinting(t, `not json\n{"type":"result"\n\n${lines.join(' \r\n')}`);
  await worker.ended();

  const { handle, events, ofType } = worker;
  assert.deepEqual(
    ofType('jsonl').map(({ record }) => JSON.stringify(record)),
    lines,
  );
  const expected = { requestId: 'r', toolUseId: 't', toolName: 'Bash', input: null, raw: asks };
  assert.deepEqual(ofType('permission_request'), [{ type: 'permission_request', handle, request: expected }]);
  assert.deepEqual(
    ofType('turn_completed'),
    results.map((result, index) => ({ type: 'turn_completed', handle, result, sequence: index + 1 })),
  );
  assert.equal(events[0].type, 'output');
  const last = ['jsonl', 'permission_request', 'jsonl', 'turn_completed', 'jsonl', 'turn_completed', 'exited'];
  assert.deepEqual(
    events.slice(-last.length).map(({ type }) => type),
    last,
  );
});

test('a line over 64 MiB is skipped and reported, and the next one is read', async (t) => {
  const script = `perl -e 'print "x" x 65536 for 0..1024'; printf '\\n{"type":"result"}\\n'`;
  const records = [];
  const eventListener = ({ record }) => void (record && records.push(record));
  const { adapter, handle } = await startScript(t, script, { ...JSONL, maxOutputBytes: 1000 }, { eventListener });
  await until(() => records.length > 0);
  assert.deepEqual(records, [{ type: 'result' }]);
  assert.match((await adapter.getStatus(handle)).runtimeError, /line of more than 67108864 bytes was skipped/);
});

test('active requests rise with each message and fall with each result', async (t) => {
  const script = `read a; read b; read go; echo '{"type":"result"}'; read go; exec <&-; echo '{}'; sleep 200`;
  const { adapter, handle, nth } = await startScript(t, script, JSONL, { task: 'a' });
  const active = async () => (await adapter.getStatus(handle)).activeRequests;
  const proceed = (id) => adapter.respondPermission(handle, id, id, { behavior: 'allow' });
  assert.equal(await active(), 1);
  await adapter.send(handle, 'b', 'b');
  await adapter.send(handle, 'b', 'b');
  assert.equal(await active(), 2);
  await proceed('first');
  await nth('turn_completed');
  assert.equal(await active(), 1);

  await proceed('second');
  await nth('jsonl', 1);
  await assert.rejects(adapter.send(handle, 'c', 'c'), { code: 'EPIPE' });
  assert.equal(await active(), 1);
  await adapter.stop(handle, 'done');
  assert.equal(await active(), 0);
});

test('a resumed worker gets the same command with its conversation in place of the first choice', async (t) => {
  const script = `echo '${INIT}'; echo "$*" >&2; read line`;
  const worker = await startWithArgs(t, script, [
    '--session-id',
    's-0',
    '-c',
    '--fork-session',
    '--resume=old',
    '--model',
    'm',
  ]);
  const { adapter, handle } = worker;
  await worker.nth('jsonl');
  assert.equal(handle.sessionId, 's-1');
  await assert.rejects(adapter.resumeSession('s-1'), { message: 'session s-1 still has a running worker' });
  await adapter.send(handle, 'leave', 'leave');
  await worker.ended();

  const [first, second] = await Promise.allSettled([adapter.resumeSession('s-1'), adapter.resumeSession('s-1')]);
  assert.deepEqual([first.value.sessionId, second.status], ['s-1', 'rejected']);
  await adapter.send(first.value, 'leave', 'leave');
  await worker.nth('exited', 1);
  assert.equal(worker.text('stderr').split('\n')[1], `--model m -p ${FLAGS} --resume s-1`);
});

test('a conversation that was not saved, or whose id reads as a flag, is not resumed', async (t) => {
  const unsaved = await startWithArgs(t, `echo '${INIT}'`, ['--no-session-persistence']);
  await unsaved.ended();
  await assert.rejects(unsaved.adapter.resumeSession('s-1'), /--no-session-persistence/);
  const flag = await startPrinting(t, INIT.replace('s-1', '--help'));
  await flag.ended();
  await assert.rejects(flag.adapter.resumeSession('--help'), { message: 'unknown worker session: --help' });
});

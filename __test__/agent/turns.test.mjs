// The limits and mishaps of a session. A shell script plays Claude Code.
import assert from 'node:assert/strict';
import { test } from 'node:test';

import { openAgent } from 'hostrun';

import { assertGone, uniqueSleep, until } from '../support/processes.mjs';
import { claude, COMPLETED, verdict } from './frames.mjs';
import { collect, contents, open, stageFake } from './staging.mjs';

const question = (id, request) => ({ type: 'control_request', request_id: id, request });
const mayIRun = (id) => question(id, { subtype: 'can_use_tool', tool_name: 'Bash', tool_use_id: id, input: {} });

const STREAMS = {
  ready: [{ type: 'control_response', response: { subtype: 'success', request_id: 'initialize' } }],
  begin: [claude.init],
  answer: [claude.init, claude.text('ok'), claude.result('ok')],
  interrupted: [claude.result(undefined, { is_error: true, terminal_reason: 'aborted_streaming' })],
};

/** Runs each prompt as a shell command, and keeps all its input in the file `input`. */
function stagePuppet(t, streams = {}, onInterrupt = 'cat interrupted') {
  const script = String.raw`while read -r line; do
    printf '%s\n' "$line" >> input
    case $line in
      *'"initialize"'*) cat ready ;;
      *'"interrupt"'*) ${onInterrupt} ;;
      *'"content":"'*) eval "$(printf '%s\n' "$line" | sed 's/.*"content":"\([^"]*\)".*/\1/')" ;;
    esac
  done`;
  return stageFake(t, 'claude', script, { ...STREAMS, ...streams });
}

test('each limit ends its own turn, and the next turn has a fresh one', async (t) => {
  const calls = [claude.init, claude.call('a'), claude.call('b')];
  const check = async ([limit, prompt, kind]) => {
    const session = await open(t, { ...stagePuppet(t, { calls, call: calls.slice(0, 2) }), ...limit });
    const turns = await Promise.all([session.run(prompt), session.run('cat call answer')]);
    assert.deepEqual(turns.map(verdict), [['incomplete', kind], COMPLETED]);
    assert.equal((await session.close()).ok, true);
  };
  const cases = [
    [{ timeoutMs: 3000 }, 'cat calls', 'timeout'],
    [{ idleTimeoutMs: 3000 }, 'cat begin', 'idle'],
    [{ maxToolCalls: 1 }, 'cat calls', 'max_tool_calls'],
  ];
  await Promise.all(cases.map(check));
});

test('neither a permission request, a pause nor the time between turns is idleness', async (t) => {
  // This wait is what is tested: it outlasts the idle limit.
  const delay = () => new Promise((resolve) => setTimeout(resolve, 3500));
  const start = (onPermission) =>
    open(t, { ...stagePuppet(t, { ask: [mayIRun('r')] }), idleTimeoutMs: 3000, onPermission });
  const scenes = [
    async () => (await start(() => delay().then(() => ({ behavior: 'allow' })))).run('cat ask; read -r _; cat answer'),
    async () => {
      const session = await start();
      await session.pause();
      return (await Promise.all([session.run('cat answer'), delay().then(() => session.resume())]))[0];
    },
    async () => {
      const session = await start();
      await session.run('cat answer');
      return delay().then(() => session.run('cat answer'));
    },
  ];
  assert.deepEqual((await Promise.all(scenes.map((scene) => scene()))).map(verdict), Array(3).fill(COMPLETED));
});

test('a CLI that ignores an interrupt, or the end of its input, is stopped', async (t) => {
  const sleeper = uniqueSleep();
  const deaf = await open(t, stagePuppet(t, {}, sleeper.command));
  const stubborn = await open(t, stagePuppet(t));
  await stubborn.run(`cat answer; ${sleeper.command}`);
  const [turn, , exit] = await Promise.all([deaf.run('cat begin'), deaf.interrupt(), stubborn.close()]);
  assert.deepEqual(
    [verdict(turn), (await deaf.exited).reason, exit.reason],
    [['incomplete', 'aborted'], 'stopped', 'stopped'],
  );
  assert.match(turn.warnings.join(), /did not obey the interrupt/);
  sleeper.assertGone();
});

test('a result that nobody asked for answers no turn, and its calls belong to none', async (t) => {
  const unasked = [
    claude.init,
    claude.call('theirs'),
    claude.result('unasked', { origin: { kind: 'task-notification' } }),
  ];
  const session = await open(t, stagePuppet(t, { unasked }));
  for (const prompt of ['cat unasked answer', 'cat answer unasked', 'cat answer']) {
    const turn = await session.run(prompt);
    assert.deepEqual([turn.finalMessage, turn.toolCalls], ['ok', []]);
  }
});

test('every question gets an answer, and no mistake of the handler allows a call', async (t) => {
  const decisions = {
    none: undefined,
    typo: { behavior: 'allow', updatedinput: {} },
    vague: { behavior: 'maybe' },
    empty: {},
  };
  const ask = [...Object.keys(decisions).map(mayIRun), question('other', { subtype: 'hook_callback' })];
  for (const onPermission of [undefined, ({ toolCallId }) => decisions[toolCallId]]) {
    const options = stagePuppet(t, { ask });
    const session = await open(t, { ...options, onPermission });
    const turn = await session.run('cat ask; head -n 5 > answers; cat answer');
    const answers = contents(`${options.cwd}/answers`)
      .trim()
      .split('\n')
      .map((line) => JSON.parse(line).response);
    const denial = { behavior: 'deny', message: 'Permission was denied.' };
    assert.deepEqual(
      Object.fromEntries(answers.map(({ request_id: id, response, subtype }) => [id, response ?? subtype])),
      { none: denial, typo: denial, vague: denial, empty: denial, other: 'error' },
    );
    assert.equal(turn.warnings.length, onPermission ? 4 : 0);
  }
});

test('the signal ends the session, its turns and its open requests', async (t) => {
  const abort = new AbortController();
  let asked;
  const onPermission = (request) => new Promise(() => (asked = request));
  const session = await open(t, { ...stagePuppet(t, { ask: [mayIRun('r')] }), signal: abort.signal, onPermission });
  const turns = [session.run('cat begin ask'), session.run('cat answer')];
  await until(() => asked);
  abort.abort();
  for (const turn of turns) assert.deepEqual(verdict(await turn), ['incomplete', 'aborted']);
  assert.deepEqual([(await session.exited).reason, asked.signal.aborted], ['aborted', true]);
  await assert.rejects(session.run('cat answer'), { code: 'CLOSED' });
  assertGone(session.pid);
});

test("a dying CLI's last words reach its turn", async (t) => {
  const session = await open(t, stagePuppet(t));
  const { failure } = await session.run('cat begin; echo out of memory >&2; exit 9');
  assert.deepEqual(failure, {
    kind: 'exit',
    message: 'claude exited with code 9 before its result\nstderr: out of memory',
  });
  await Promise.all([session.pause(), session.resume(), session.interrupt(), session[Symbol.asyncDispose]()]);
});

test('a session that cannot open rejects with the cause, and leaves nothing', async (t) => {
  for (const agent of ['claude', 'codex']) {
    const failing = stageFake(t, agent, 'echo not logged in >&2; exit 1');
    await assert.rejects(openAgent(failing), { code: 'STARTUP', message: /code 1.*not logged in/s });
  }
  const sleeper = uniqueSleep();
  const abort = new AbortController();
  const opening = openAgent({ ...stageFake(t, 'codex', sleeper.command), signal: abort.signal });
  await sleeper.started();
  abort.abort(new Error('enough'));
  await assert.rejects(opening, { message: 'enough' });
  sleeper.assertGone();
});

test('a loop that is far behind can still interrupt its turn', async (t) => {
  const flood = [claude.init, ...Array(3000).fill(claude.text('x'.repeat(1000)))];
  const session = await open(t, stagePuppet(t, { flood }));
  const events = session.stream('cat flood');
  await events.next();
  await session.interrupt();
  const { result } = (await collect(events)).at(-1);
  assert.deepEqual(verdict(result), ['failed', 'interrupted']);
  assert.match(result.warnings.join(), /later events were dropped/);
});

test('the queue of turns is bounded, and closing settles all of it', async (t) => {
  const session = await open(t, stagePuppet(t));
  const turns = Array.from({ length: 1000 }, () => session.run('cat begin'));
  await assert.rejects(session.run('cat begin'), { code: 'TOO_MANY_TURNS' });
  await assert.rejects(session.run(''), { code: 'INVALID_OPTION', message: /prompt/ });
  await session.close();
  assert.ok((await Promise.all(turns)).every(({ failure }) => failure.kind === 'aborted'));
  assertGone(session.pid);
});

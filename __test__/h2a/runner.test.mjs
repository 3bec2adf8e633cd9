import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { getEventListeners, once } from 'node:events';
import { mkdirSync, readFileSync, readdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';

import { spawn as spawnContained } from 'hostrun';
import { OfficialClaudeCodeCliRunner, resolveClaudeBinaryFromPath } from 'hostrun/h2a';

import { isAlive, scratch, until } from '../support/processes.mjs';
import { startHost } from '../support/sandboxes.mjs';
import { ERROR, STOP, SUCCESS, access, collect, delta, prints, runInput, says, scripted, user } from './support.mjs';

const ANSWERS = prints(says('hi'), SUCCESS);
const HANGS = `setsid sleep 200 & note $!; ${prints(says('hi'))}; wait`;

test('the CLI gets its arguments, a private folder and seven variables, and the token only in a file', async (t) => {
  const script = `printf '%s\\n' "$@" > "$OUT/args"; cat /proc/$$/environ > "$OUT/env"; cat > "$OUT/stdin"
    cp "$CLAUDE_CONFIG_DIR/.credentials.json" "$OUT/credential"; ${ANSWERS}`;
  const { events, folder, root } = scripted(t, script, { allowedCliTools: ['Bash'] });
  const input = runInput();
  assert.deepEqual(await events(input), [delta('hi'), STOP]);
  assert.deepEqual(getEventListeners(input.signal, 'abort'), []);

  const seen = (name) =>
    readFileSync(join(folder, name), 'utf8')
      .replaceAll(root, '')
      .replaceAll(/\/run_[0-9a-f]{32}/g, 'RUN');
  assert.equal(
    seen('args').trimEnd().replaceAll('\n', ' '),
    '-p --input-format stream-json --output-format stream-json --verbose --no-session-persistence --setting-sources  ' +
      '--settings RUN/config/settings.json --strict-mcp-config --mcp-config RUN/config/mcp-config.json --tools  ' +
      '--disable-slash-commands --permission-mode dontAsk --model claude-sonnet-4-6',
  );
  const names = seen('env')
    .split('\0')
    .filter(Boolean)
    .map((variable) => variable.split('=')[0]);
  assert.deepEqual(names.toSorted(), [
    'CLAUDE_CONFIG_DIR',
    'HOME',
    'LANG',
    'LC_ALL',
    'PATH',
    'TMPDIR',
    'XDG_CONFIG_HOME',
  ]);
  assert.deepEqual(JSON.parse(seen('stdin')), { type: 'user', message: user('hello'), client_composed: true });
  assert.deepEqual(JSON.parse(seen('credential')), { claudeAiOauth: access });
});

test('a result comes only once what the CLI left running is gone', async (t) => {
  const { events, noted } = scripted(t, `(trap '' TERM; exec sleep 200) & note $!; ${ANSWERS}`);
  assert.deepEqual(await events(), [delta('hi'), STOP]);
  assert.equal(noted().length, 2);
});

test('a CLI that never reads a long input is judged by its output', async (t) => {
  assert.deepEqual(await scripted(t, ANSWERS).events(runInput([user('x'.repeat(2_000_000))])), [delta('hi'), STOP]);
});

const CREDENTIAL = '"$CLAUDE_CONFIG_DIR/.credentials.json"';
const SPOILED = {
  'exit code 1': 'exit 1',
  'a signal': 'kill -KILL $$',
  'a rewritten token': `sed -i s/made-up/other/ ${CREDENTIAL}`,
  'a deleted credential': `rm ${CREDENTIAL}`,
  'a FIFO in place of the credential': `rm ${CREDENTIAL}; mkfifo ${CREDENTIAL}`,
  'a line that never ends': 'head -c 65537 /dev/zero; exec sleep 200',
  'more than the total on stdout': `head -c 10485760 /dev/zero | tr '\\0' '\\n'; exec sleep 200`,
  'more than the total on stderr': 'head -c 10485761 /dev/zero >&2; exec sleep 200',
};

for (const [name, command] of Object.entries(SPOILED)) {
  test(`a result followed by ${name} is an error`, { timeout: 60_000 }, async (t) => {
    const events = await scripted(t, `${ANSWERS}; ${command}`, { timeoutMs: 0 }).events();
    // The two pipes are read in no fixed order.
    assert.deepEqual(
      events.filter(({ type }) => type !== 'text_delta'),
      [ERROR],
    );
  });
}

test('the deadline ends a silent CLI, and one beyond the range of a timer does not fire at once', async (t) => {
  assert.deepEqual(await scripted(t, 'exec sleep 200', { timeoutMs: 100 }).events(), [ERROR]);
  assert.deepEqual(await scripted(t, ANSWERS, { timeoutMs: 2 ** 40 }).events(), [delta('hi'), STOP]);
});

for (const [engine, options] of [
  ["hostrun's spawn", {}],
  ['a spawnFn', { spawnFn: spawn }],
  ["a spawnFn that is hostrun's", { spawnFn: spawnContained }],
]) {
  test(`an abort ends the whole tree of ${engine}`, async (t) => {
    const { runner, assertNothingLeft } = scripted(t, HANGS, options);
    const controller = new AbortController();
    const run = runner.run(runInput(undefined, controller.signal));
    assert.deepEqual((await run.next()).value, delta('hi'));
    controller.abort();
    assert.deepEqual((await run.next()).value, ERROR);
    assertNothingLeft();
    assert.equal((await run.next()).done, true);
  });

  test(`return() ends the whole tree of ${engine} while next() is pending`, async (t) => {
    const { runner, assertNothingLeft } = scripted(t, HANGS, options);
    const run = runner.run(runInput());
    await run.next();
    const pending = run.next();
    assert.equal((await run.return()).done, true);
    assertNothingLeft();
    assert.equal((await pending).done, true);
  });
}

test('runs that share a signal add one listener to it, and all end at its abort', async (t) => {
  const { runner, assertNothingLeft } = scripted(t, HANGS);
  const controller = new AbortController();
  const runs = [1, 2, 3].map(() => runner.run(runInput(undefined, controller.signal)));
  await Promise.all(runs.map((run) => run.next()));
  assert.equal(getEventListeners(controller.signal, 'abort').length, 1);
  controller.abort();
  assert.deepEqual(await Promise.all(runs.map(collect)), [[ERROR], [ERROR], [ERROR]]);
  assertNothingLeft();
});

test('spawnFn and the two tree functions are called as h2a calls them', async (t) => {
  const calls = [];
  const { events, noted, runnerOptions } = scripted(t, `sleep 200 >/dev/null 2>&1 & note $!; ${ANSWERS}`, {
    spawnFn(command, args, options) {
      calls.push(['spawn', command, options.stdio, options.detached, Object.keys(options)]);
      return spawn(command, args, options);
    },
    killProcessTreeFn: (...args) => calls.push(['kill', ...args]),
    reapProcessTreeFn: async (...args) => calls.push(['reap', ...args]),
  });
  assert.deepEqual(await events(), [delta('hi'), STOP]);
  const [pid] = noted();
  assert.deepEqual(calls, [
    ['spawn', runnerOptions.binaryPath, ['pipe', 'pipe', 'pipe'], true, ['cwd', 'env', 'stdio', 'detached']],
    ['reap', pid, 'SIGTERM', 50],
    ['kill', pid, 'SIGKILL'],
    ['reap', pid, 'SIGKILL', 50],
  ]);
});

test('a function that fails, or a CLI that cannot start, leaves nothing behind', async (t) => {
  const fail = () => assert.fail('no');
  assert.deepEqual(await scripted(t, ANSWERS, { reapProcessTreeFn: fail }).events(), [delta('hi'), ERROR]);

  const unstarted = scripted(t, ANSWERS, { spawnFn: fail });
  await assert.rejects(unstarted.events(), { message: 'no' });
  unstarted.assertNothingLeft();

  for (const options of [{}, { spawnFn: spawn }]) {
    const broken = scripted(t, '', options);
    writeFileSync(broken.runnerOptions.binaryPath, '#!/no/such/interpreter\n');
    assert.deepEqual(await broken.events(), [ERROR]);
  }
});

test('a killed host leaves neither the CLI nor the sandbox', async (t) => {
  const { runnerOptions, root, noted } = scripted(t, HANGS);
  const { host } = startHost(
    t,
    'hostrun/h2a',
    `
    const input = { ...${JSON.stringify(runInput())}, signal: new AbortController().signal };
    for await (const event of new hostrun.OfficialClaudeCodeCliRunner(${JSON.stringify(runnerOptions)}).run(input)) console.log(event);`,
  );
  await once(host.stdout, 'data');
  assert.equal(readdirSync(root).length, 1);
  host.kill('SIGKILL');
  // Under process-group containment, a command in a session of its own can escape a dead host.
  const [cli, detached] = noted();
  t.after(() => isAlive(detached) && process.kill(detached, 'SIGKILL'));
  await until(() => readdirSync(root).length === 0 && !isAlive(cli));
});

test('an aborted signal or an unfit token gives an error and starts nothing', async (t) => {
  const at = (remainingMs) => scripted(t, ANSWERS, { now: () => access.expiresAt - remainingMs });
  for (const [stage, signal] of [[at(59_999)], [at(86_400_001)], [at(60_000), AbortSignal.abort()]]) {
    assert.deepEqual(await collect(stage.runner.run(runInput(undefined, signal))), [ERROR]);
    assert.deepEqual(stage.noted(), []);
  }
});

test('each refusal has its message', async (t) => {
  const { runnerOptions, folder, noted } = scripted(t, ANSWERS);
  symlinkSync(folder, join(folder, 'link'));
  const unqualified = 'Claude CLI candidate unqualified:';
  const refusals = [
    [{ binaryPath: 'claude' }, [], `${unqualified} official claude CLI not found on PATH`],
    [{ binaryPath: join(folder, 'none') }, [], `${unqualified} binary does not exist`],
    [{ binaryPath: folder }, [], `${unqualified} binary not executable`],
    [{ capabilities: undefined }, [], `${unqualified} unsupported protocol`],
    [{ capabilities: { protocol: 'v2' } }, [], `${unqualified} unsupported protocol`],
    [{}, ['mine', 'Bash'], 'Claude seat spawn refused: built-in tool names cannot be requested by caller'],
    [
      {},
      ['mine'],
      'Claude seat spawn refused: requests with tools are rejected (client tool transport is not available; tools would be ignored)',
    ],
    [{ sandboxRootDir: join(folder, 'link') }, [], 'Claude private runtime root refused: symbolic link'],
    [{ sandboxRootDir: join(folder, 'pids') }, [], 'Claude private runtime root refused: not a directory'],
    [{ sandboxRootDir: join(folder, 'pids/below') }, [], 'Claude private runtime root refused'],
  ];
  for (const [options, tools, message] of refusals) {
    const input = runInput();
    input.request.tools = tools.map((name) => ({ name, inputSchema: {} }));
    await assert.rejects(new OfficialClaudeCodeCliRunner({ ...runnerOptions, ...options }).run(input).next(), {
      message,
    });
  }
  assert.deepEqual(noted(), []);
});

test('a limit, a signal or a model of the wrong kind is refused by name', async (t) => {
  for (const name of ['maxFrameBytes', 'maxTotalBytes']) {
    const expected = { code: 'INVALID_OPTION', message: `${name} must be a number above 0, but is NaN` };
    assert.throws(() => new OfficialClaudeCodeCliRunner({ [name]: NaN }), expected);
  }
  const { runner, events, noted } = scripted(t, ANSWERS, { maxFrameBytes: Infinity, maxTotalBytes: Infinity });
  await assert.rejects(runner.run({ ...runInput(), signal: undefined }).next(), { message: /^signal must be/ });
  await assert.rejects(runner.run({ ...runInput(), request: { messages: [] } }).next(), {
    message: /^request.modelId/,
  });
  assert.deepEqual(noted(), []);
  assert.deepEqual(await events(), [delta('hi'), STOP]);
});

test('neither a folder nor a plain file named claude masks the CLI on PATH', (t) => {
  const folders = [scratch(t), scratch(t), scratch(t)];
  const [folder, plain, program] = folders.map((path) => join(path, 'claude'));
  mkdirSync(folder);
  writeFileSync(plain, '');
  assert.equal(resolveClaudeBinaryFromPath({ PATH: folders.join(':') }), undefined);
  writeFileSync(program, '', { mode: 0o755 });
  assert.equal(resolveClaudeBinaryFromPath({ PATH: ['', '.', ...folders].join(':') }), program);
  assert.equal(resolveClaudeBinaryFromPath({}), undefined);
});

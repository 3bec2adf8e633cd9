import assert from 'node:assert/strict';
import { chmodSync, existsSync, readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';

import { runHooks } from 'hostrun';
import { OfficialClaudeCodeCliRunner } from 'hostrun/h2a';
import { ProcessWorkerAdapter, verify } from 'hostrun/pi';
import { codingTools, CommandHooks, createSandbox } from 'hostrun/qvac';
import { createClaudeHost, createCodexHost, runClaudeProcess, runCodexProcess } from 'hostrun/sevro';

import { linuxOnly, plant, stage } from '../sandbox/support.mjs';
import { childrenOf, scratch, uniqueSleep } from '../support/processes.mjs';
import { withVariables } from '../support/shells.mjs';

/** `tools` gives them as functions. With a sandbox they are called in sandbox mode. */
function project(t) {
  const opened = [];
  t.after(() => Promise.all(opened.map((each) => each.close())));
  const staged = stage(t);
  const tools = (options) => {
    const coding = codingTools(options);
    opened.push(coding);
    const run = { runId: 'a', fsWriteRoots: [{ kind: 'local', root: staged.cwd }], sandboxMode: !!options.sandbox };
    const [shell, jobs, write] = coding.tools.map((tool) => (args, ctx) => tool.execute(args, { ...run, ...ctx }));
    return { coding, shell, jobs, write };
  };
  return { ...staged, opened, tools };
}

test('with a sandbox the tools are reads, except in plan mode', () => {
  assert.deepEqual([createSandbox({ sandbox: {} }).isolated, createSandbox().isolated], [true, false]);
  for (const tool of codingTools({ sandbox: {} }).tools) {
    assert.deepEqual([tool.effect({}), tool.effect({}, { planMode: true })], ['read', 'write']);
    assert.equal(JSON.parse(tool.policyVersion).isolated, true);
  }
  const versions = [undefined, {}, { network: true }].map((sandbox) => codingTools({ sandbox }).tools[0].policyVersion);
  assert.equal(new Set(versions).size, 3);
  for (const make of [createSandbox, codingTools]) assert.throws(() => make({ sandbox: { net: 1 } }), /sandbox\.net/);
});

test('a workspace confines its commands and jobs, which share a TMPDIR', linuxOnly, async (t) => {
  const { cwd, outside, opened } = project(t);
  for (const sandbox of [{}, undefined]) {
    const proxy = { ALL_PROXY: 'http://user:made-up@127.0.0.1:1' };
    const workspace = await withVariables(proxy, () => createSandbox({ sandbox }).open(cwd));
    opened.push(workspace);
    const escape = `touch ${outside}/file`;
    assert.equal((await workspace.exec(escape)).exitCode, sandbox ? 1 : 0);
    assert.equal(await (await workspace.start(`echo job > $TMPDIR/log; ${escape}`)).exited, sandbox ? 1 : 0);
    const { stdout } = await workspace.exec('touch own && cat $TMPDIR/log && echo "$ALL_PROXY"');
    assert.equal(stdout, `job\n${sandbox ? '' : proxy.ALL_PROXY}\n`);
  }
});

test('the tools work in sandbox mode, with denied roots hidden and a sandbox for each run', linuxOnly, async (t) => {
  const { tools, outside } = project(t);
  const deniedRoots = [outside, join(outside, '../absent')];
  const command = `cat ${plant(join(outside, 'data'), 'made-up')}`;
  const { shell, jobs, coding } = tools({ deniedRoots, sandbox: {} });
  assert.equal((await shell({ command })).exitCode, 1);
  assert.equal((await shell({ command: 'mkdir /tmp/own && cd /tmp/own' })).exitCode, 0);
  assert.equal((await shell({ command: 'pwd' })).stdout, '/tmp/own\n');
  assert.equal((await shell({ command: 'test -e /tmp/own' }, { runId: 'b' })).exitCode, 1);
  const sleeper = uniqueSleep();
  const { job } = await shell({ command: sleeper.command, background: true });
  await sleeper.started();
  assert.equal((await jobs({ action: 'output', id: job })).status, 'running');
  await coding.close();
  assert.deepEqual(childrenOf(), []);
  sleeper.assertGone();
  assert.equal((await tools({ deniedRoots }).shell({ command })).stdout, 'made-up');
});

test('write_file is bound by the policy', linuxOnly, async (t) => {
  const { tools, cwd, sh } = project(t);
  assert.ok((await sh('git init -q . && mkdir -p src private .git/hooks && touch .env single')).ok);
  for (const [sandbox, allowed, denied] of [
    [{ hide: ['private', '.env'] }, ['a'], ['.git/hooks/pre-commit', '.git/config', 'private/a', '.env']],
    [{ write: ['src', 'single'] }, ['src/new/a', 'single'], ['b', 'new/b']],
  ]) {
    const [confined, control] = [tools({ sandbox }), tools({})];
    const holds = (path) => existsSync(join(cwd, path)) && readFileSync(join(cwd, path), 'utf8') === '# text';
    for (const path of [...allowed, ...denied]) {
      const { error } = await confined.write({ path, content: '# text' });
      assert.deepEqual([!error, holds(path)], Array(2).fill(allowed.includes(path)), `${path}: ${error}`);
    }
    for (const path of denied) assert.ok((await control.write({ path, content: '# text' })).written && holds(path));
    await confined.coding.endRun('a');
    assert.deepEqual(childrenOf(), []);
  }
  assert.equal((await sh('find . -name "*.tmp"')).stdout, '');
});

test('write_file keeps any text, name and mode, whatever the shell has exported', linuxOnly, async (t) => {
  const { tools, cwd } = project(t);
  const { write, shell } = tools({ sandbox: {} });
  await shell({ command: 'export PATH=/absent; cd /tmp' });
  const path = `a 'b'/-$(c) *\n"d"`;
  assert.deepEqual(await write({ path, content: 'first' }), { path, written: 'created' });
  chmodSync(join(cwd, path), 0o550);
  for (const content of ['', "\0'$(touch x)' `y` \\n %s \0\0 é😀\x01\x7f\r\n\n", "it's a line\n".repeat(50_000)]) {
    assert.deepEqual(await write({ path, content }), { path, written: 'overwritten' });
    assert.ok(readFileSync(join(cwd, path), 'utf8') === content);
  }
  assert.deepEqual([statSync(join(cwd, path)).mode & 0o777, readdirSync(cwd)], [0o550, ["a 'b'"]]);
  assert.deepEqual(await write({ path: "a 'b'", content: '' }), { error: 'path names a folder, not a file' });
  assert.match((await write({ path: '../outside/a', content: '' })).error, /must be inside/);
});

test('what cannot honour a sandbox or a limit refuses it by name', async (t) => {
  const cwd = scratch(t);
  const workspace = await createSandbox().open(cwd);
  t.after(() => workspace.close());
  const paths = { binary: '/bin/false', projectRoot: cwd, resultsRoot: cwd, additionalProtectedRoots: [] };
  const host = { ...paths, model: 'm', effort: 'low', authFile: join(cwd, 'absent') };
  const request = { prompt: 'p', workspace: cwd, condition: 'passive' };
  const command = { argv: ['/bin/true'], cwd, env: {}, timeoutMs: 60_000 };
  const takers = [
    (guard) => runHooks({}, { hook_event_name: 'Stop' }, guard),
    (guard) => new CommandHooks({}, guard),
    (guard) => CommandHooks.spawn('true', { cwd, env: {}, ...guard }),
    (guard) => workspace.exec('true', guard),
    (guard) => workspace.start('true', guard),
    (guard) => new ProcessWorkerAdapter(guard),
    (guard) => new ProcessWorkerAdapter().start({ command: 'true', cwd, task: '', ...guard }),
    (guard) => verify(cwd, { command: 'true', ...guard }),
    (guard) => new OfficialClaudeCodeCliRunner(guard),
    (guard) => new OfficialClaudeCodeCliRunner({ binaryPath: '/bin/false' }).run(guard),
    (guard) => createClaudeHost({ ...host, ...guard }),
    (guard) => createCodexHost({ ...host, ...guard }),
    (guard) => createClaudeHost(host).run({ ...request, ...guard }),
    (guard) => runClaudeProcess({ ...command, ...guard }),
    (guard) => runCodexProcess({ ...command, ...guard }),
  ];
  for (const [name, value] of Object.entries({ sandbox: {}, maxMemoryBytes: 1 << 30, maxProcesses: 100 })) {
    for (const take of name === 'sandbox' ? takers : [...takers, createSandbox, codingTools]) {
      const refusal = { code: 'INVALID_OPTION', message: new RegExp(`option ${name}`) };
      await assert.rejects(async () => take({ [name]: value }), refusal, String(take));
    }
  }
});

import assert from 'node:assert/strict';
import { existsSync, mkdirSync, readdirSync, readFileSync, statSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';

import { codingTools } from 'hostrun/qvac';

import { scratch, uniqueSleep, until } from '../support/processes.mjs';
import { lookalikeSignal } from '../support/shells.mjs';

const grant = (...roots) => ({ fsWriteRoots: roots.map((root) => ({ kind: 'local', root })) });
const guidance = (error) => ({ error, guidance: true });

/** The tools as functions, for a run whose project is `root`. `outside` is its sibling, and is a denied root. */
function project(t) {
  const base = scratch(t);
  const [root, outside] = ['project', 'project-data'].map((name) => join(base, name));
  for (const folder of [root, outside]) mkdirSync(folder);
  const coding = codingTools({ deniedRoots: [outside] });
  t.after(() => coding.close());
  const [shell, jobs, write] = coding.tools.map(
    (tool) => (args, ctx) => tool.execute(args, { runId: 'a', ...grant(root), ...ctx }),
  );
  return { base, root, outside, coding, shell, jobs, write };
}

test('the definitions keep their names, parameters, quotes and checks', () => {
  const { tools } = codingTools({ deniedRoots: ['/b', '/a'] });
  assert.deepEqual(
    tools.map(({ name, parameters }) => [name, Object.keys(parameters.properties), parameters.required]),
    [
      ['shell', ['command', 'cwd', 'timeoutMs', 'background'], ['command']],
      ['shell_jobs', ['action', 'id', 'since'], ['action']],
      ['write_file', ['path', 'content'], ['path', 'content']],
    ],
  );
  for (const tool of tools) {
    assert.deepEqual(
      [tool.toolset, tool.effect({}), tool.effect({}, { planMode: true })],
      ['coding', 'write', 'write'],
    );
    assert.equal(tool.policyVersion, '{"sandbox":"hostrun","isolated":false,"deniedRoots":["/a","/b"]}');
  }
  const [shell, jobs, write] = tools;
  const calls = [
    [shell, { command: 'ls' }, 'ls', null],
    [shell, {}, null, 'command must be a non-empty string'],
    [jobs, { action: 'list' }, 'list', null],
    [jobs, { action: 'kill' }, 'kill', 'action must be one of list, output, stop'],
    [jobs, { action: 'stop' }, 'stop', 'stop needs the job id'],
    [jobs, { action: 'output', id: 'job-1', since: -1 }, 'output job-1', 'since must be a non-negative integer'],
    [write, { path: 'a', content: 'xy' }, 'write a, 2 chars', null],
    [write, { path: 'a' }, null, 'path must be a non-empty string and content a string'],
  ];
  for (const [tool, args, ...expected] of calls) assert.deepEqual([tool.quote(args), tool.validate(args)], expected);
  assert.throws(() => codingTools({ deniedRoot: ['/a'] }), { code: 'INVALID_OPTION', message: /deniedRoots/ });
});

test('each run has its own directory and variables, until it ends', async (t) => {
  const { root, coding, shell } = project(t);
  const where = { command: 'echo "$PWD $NOTE"' };
  mkdirSync(join(root, "it's"));
  const result = await shell({ command: 'export NOTE=mine; echo err >&2; exit 3', cwd: "it's" });
  assert.deepEqual(result, { stdout: '', stderr: 'err\n', exitCode: 3 });
  assert.equal((await shell(where)).stdout, `${root}/it's mine\n`);
  assert.equal((await shell(where, { runId: 'b' })).stdout, `${root} \n`);
  assert.notEqual((await shell({ command: 'true; touch ran', cwd: 'missing' })).exitCode, 0);
  assert.deepEqual(readdirSync(root, { recursive: true }), ["it's"]);

  await shell({ command: 'rmdir "$PWD"' });
  const lost = await shell(where);
  assert.ok(lost.guidance && /not run/.test(lost.error));
  await shell({ command: 'mkdir gone; cd gone; rmdir "$PWD"' });
  assert.equal((await shell({ ...where, cwd: '.' })).stdout, `${root} mine\n`);

  const { stdout: tmp } = await shell({ command: 'printf %s "$TMPDIR"' });
  await coding.endRun('a');
  assert.equal(existsSync(tmp), false);
  assert.equal((await shell(where)).stdout, `${root} \n`);
});

test('a run without exactly one permitted local folder is told why', async (t) => {
  const { base, root, outside, shell, jobs, write } = project(t);
  symlinkSync(outside, join(base, 'alias'));
  const notIsolated = guidance('sandbox mode is on and this sandbox is not isolated, so the coding tools are off');
  const notLocal = guidance('the coding tools work in a local project folder, not a drive or a filesystem root');
  const denied = guidance(
    'the coding tools need a project folder that neither holds nor sits in a protected app folder',
  );
  const refusals = [
    [grant(), guidance('the coding tools need one writable directory granted to the run, and it has none')],
    [grant(root, base), guidance('the coding tools work in one writable directory, and the run grants 2')],
    [grant('/'), notLocal],
    [{ fsWriteRoots: [{ kind: 'hyper', key: 'abc' }] }, notLocal],
    ...[base, outside, join(outside, 'sub'), join(base, 'alias')].map((folder) => [grant(folder), denied]),
    [{ sandboxMode: true }, notIsolated],
  ];
  for (const [ctx, expected] of refusals) {
    assert.deepEqual(await shell({ command: 'true' }, ctx), expected);
    assert.deepEqual(await write({ path: join(root, 'a'), content: '' }, ctx), expected);
  }
  assert.deepEqual(await jobs({ action: 'list' }, { sandboxMode: true }), notIsolated);
});

test('no path leaves the project through .. or a link', async (t) => {
  const { base, root, outside, shell, write } = project(t);
  writeFileSync(join(outside, 'file'), 'theirs');
  const links = {
    folder: outside,
    file: join(outside, 'file'),
    dangling: '../project-data/new',
    chain: 'dangling',
    loop: 'loop',
  };
  for (const [name, target] of Object.entries(links)) symlinkSync(target, join(root, name));

  const expected = { error: `path must be inside one of: ${root}` };
  for (const path of [
    '..',
    '../project-data/x',
    'a/../../x',
    join(base, 'x'),
    'folder/x',
    'folder/new/x',
    'file',
    'dangling',
    'chain/x',
  ]) {
    assert.deepEqual(await write({ path, content: 'ours' }), expected, path);
    assert.deepEqual(await shell({ command: 'touch x', cwd: path }), expected, path);
  }
  assert.match((await write({ path: 'loop', content: '' })).error, /symbolic links/);
  assert.match((await write({ path: 'hyper://key/a', content: '' })).error, /not a drive path/);
  assert.deepEqual([readdirSync(outside), readFileSync(join(outside, 'file'), 'utf8')], [['file'], 'theirs']);
  assert.deepEqual(readdirSync(base).toSorted(), ['project', 'project-data']);
});

test('write_file creates folders, replaces a file and keeps its mode', async (t) => {
  const { root, write } = project(t);
  assert.deepEqual(await write({ path: 'a/..b/c.txt', content: 'é' }), { path: 'a/..b/c.txt', written: 'created' });
  assert.equal(readFileSync(join(root, 'a/..b/c.txt'), 'utf8'), 'é');

  const script = join(root, 'run.sh');
  writeFileSync(script, 'a longer text', { mode: 0o700 });
  symlinkSync('run.sh', join(root, 'link'));
  assert.deepEqual(await write({ path: 'link', content: 'new' }), { path: 'link', written: 'overwritten' });
  assert.deepEqual([readFileSync(script, 'utf8'), statSync(script).mode & 0o777], ['new', 0o700]);
  assert.deepEqual(await write({ path: '.', content: '' }), { error: 'path names the project folder, not a file' });
  assert.deepEqual(await write({ path: 'a', content: '' }), { error: 'path names a folder, not a file' });
  assert.deepEqual(readdirSync(root).toSorted(), ['a', 'link', 'run.sh']);
});

test('output over 8,192 characters keeps both ends, and goes whole to the spill', async (t) => {
  const { shell } = project(t);
  const zeros = (count) => ({ command: `printf %0${count}d 0` });
  const cut = (head, note, tail) => `${'0'.repeat(head)}\n…[${note}]…\n${'0'.repeat(tail)}`;
  const spilled = [];
  const spill = {
    sink: (stream) => ({ write: (text) => spilled.push([stream, text.length]), close: async () => 'out.log' }),
  };

  assert.equal((await shell(zeros(8192), { spill })).stdout, '0'.repeat(8192));
  assert.equal((await shell(zeros(8193))).stdout, cut(4084, '25 chars omitted', 4084));
  assert.equal((await shell(zeros(20_000))).stdout, cut(4084, '11833 chars omitted', 4083));
  assert.equal(
    (await shell(zeros(20_000), { spill })).stdout,
    cut(4064, '11873 chars omitted; read_file path=out.log startLine=1', 4063),
  );
  assert.deepEqual(spilled, [['stdout', 20_000]]);
  assert.ok((await shell({ command: `printf x${'🎉'.repeat(10_000)}` })).stdout.isWellFormed());
});

test("a call ends with its timeout, the run's budget or its signal", async (t) => {
  const { shell } = project(t);
  const sleeper = uniqueSleep();
  const { command } = sleeper;
  assert.deepEqual(await shell({ command, timeoutMs: 0 }), { error: 'timeoutMs must be a positive number' });
  assert.deepEqual(await shell({ command, timeoutMs: 100.5 }), { error: 'Command timed out after 100ms' });
  const spent = guidance('run wall-clock budget exhausted; no time remains for this call');
  assert.deepEqual(await shell({ command }, { runBudget: { deadlineMs: Date.now() } }), spent);
  const late = await shell(
    { command },
    {
      runBudget: {
        get deadlineMs() {
          return Date.now() + 900;
        },
      },
    },
  );
  assert.match(late.error, /^Command timed out after \d{1,3}ms$/);

  const { signal, abort } = lookalikeSignal();
  const aborted = shell({ command }, { signal });
  await sleeper.started();
  abort('user');
  assert.deepEqual(await aborted, { error: 'command aborted' });
  sleeper.assertGone();
});

test('a run has four jobs at most, which only it can see, and which end with it', async (t) => {
  const { coding, shell, jobs } = project(t);
  const [mine, theirs] = [uniqueSleep(), uniqueSleep()];
  const brief = await shell({ command: 'echo one; echo two >&2; exit 5', background: true });
  assert.deepEqual(brief, { job: 'job-1', status: 'running', note: 'read it with shell_jobs action=output' });
  await until(async () => (await jobs({ action: 'list' })).jobs[0].status === 'exited');
  assert.deepEqual(await jobs({ action: 'output', id: 'job-1', since: 4 }), {
    output: 'two\n',
    next: 8,
    status: 'exited',
    exitCode: 5,
  });

  const starts = await Promise.all([1, 2, 3, 4, 5].map(() => shell({ command: mine.command, background: true })));
  assert.deepEqual(
    starts.filter(({ error }) => error),
    [guidance('this run already has 4 running jobs; stop one with shell_jobs first')],
  );
  await shell({ command: theirs.command, background: true }, { runId: 'b' });
  assert.deepEqual(await jobs({ action: 'stop', id: 'job-2' }, { runId: 'b' }), guidance('no job job-2 in this run'));

  assert.deepEqual(await jobs({ action: 'stop', id: 'job-2' }), { job: 'job-2', status: 'stopped' });
  const listed = (await jobs({ action: 'list' })).jobs.find(({ id }) => id === 'job-2');
  assert.deepEqual(listed, { id: 'job-2', command: mine.command, status: 'stopped', exitCode: undefined });

  const underWay = shell({ command: mine.command, background: true });
  await coding.endRun('a');
  assert.deepEqual([await underWay, await jobs({ action: 'list' })], [{ error: 'the run has ended' }, { jobs: [] }]);
  mine.assertGone();
  await theirs.started();
  await coding.close();
  theirs.assertGone();
});

test('a call that waits for its turn gets only the budget that is left by then', async (t) => {
  const { root, shell } = project(t);
  const sleeper = uniqueSleep();
  const first = shell({ command: sleeper.command });
  const [pid] = await sleeper.started();

  let asked = false;
  let deadlineMs = Date.now() + 200_000;
  const runBudget = {
    get deadlineMs() {
      asked = true;
      return deadlineMs;
    },
  };
  const second = shell({ command: 'touch late' }, { runBudget });
  await until(() => asked);
  deadlineMs = Date.now();
  process.kill(pid, 'SIGKILL');
  await first;
  assert.deepEqual(await second, guidance('run wall-clock budget exhausted; no time remains for this call'));
  assert.deepEqual(readdirSync(root), []);
  sleeper.assertGone();
});

test('a run remembers only its latest 64 ended jobs', async (t) => {
  const { shell, jobs } = project(t);
  const list = async () => (await jobs({ action: 'list' })).jobs;
  for (let count = 0; count < 66; count++) {
    await shell({ command: 'true', background: true });
    await until(async () => (await list()).every(({ status }) => status !== 'running'));
  }
  const kept = await list();
  assert.deepEqual([kept.length, kept[0].id], [64, 'job-3']);
});

test('a job is not started in a deleted directory, and is told so as a command is', async (t) => {
  const { root, shell } = project(t);
  for (const background of [false, true]) {
    await shell({ command: 'mkdir lost && cd lost && rmdir ../lost' });
    const refusal = await shell({ command: 'touch made', background });
    assert.match(refusal.error, /no longer exists/);
    assert.equal(refusal.guidance, true);
  }
  assert.deepEqual(readdirSync(root), []);
});

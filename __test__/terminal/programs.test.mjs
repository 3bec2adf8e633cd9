// Real interactive programs, each as a person would use it.
import assert from 'node:assert/strict';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';

import { run } from 'hostrun';

import { startHost } from '../support/hosts.mjs';
import { needs } from '../support/needs.mjs';
import { childrenOf, describeProcess, isAlive, scratch, uniqueSleep, until } from '../support/processes.mjs';
import { converse, endsWell, open, sees, sh } from './support.mjs';

const has = async (program) => [program, (await run('sh', ['-c', `command -v ${program}`])).ok];
const [VI, LESS] = [await has('vi'), await has('less')];

const PLACES = [
  { name: '', wants: [], options: {} },
  { name: ', in a sandbox', wants: ['Linux', 'a keeper'], options: { sandbox: {} } },
];

for (const { name, wants, options } of PLACES) {
  const needed = (...more) => needs(...wants, ...more);

  test(`Python's REPL goes on after an interrupted command${name}`, needed(), async (t) => {
    const python = await open(t, 'python3', ['-q'], options);
    await converse(
      python,
      [/>>> $/, 'import time; kept = 6; print("asleep".upper()); [time.sleep(0.1) for _ in range(2800)]\r'],
      ['ASLEEP', '\x03'],
      [/KeyboardInterrupt\n>>> $/, 'kept * 7\r'],
      [/\n42\n>>> $/, 'exit()\r'],
    );
    await endsWell(python);
  });

  test(`npm init is answered to its end${name}`, needed(), async (t) => {
    const cwd = scratch(t);
    const npm = await open(t, 'npm', ['init', '--no-update-notifier'], { ...options, cwd });
    const answers = { 'package name': 'answered', description: 'Typed in é' };
    const question = /(?:^|\n)([A-Za-z ]+)[:?] (?:\(.*\) )?$/;
    for (let last; last !== 'Is this OK';) {
      const screen = await sees(npm, new RegExp(`(?:^|\\n)(?!${last})[A-Za-z ]+[:?] (?:\\(.*\\) )?$`));
      [, last] = question.exec(screen);
      await npm.write(`${answers[last] ?? ''}\r`);
    }
    await endsWell(npm);
    const written = JSON.parse(readFileSync(join(cwd, 'package.json'), 'utf8'));
    assert.deepEqual([written.name, written.description], ['answered', 'Typed in é']);
  });

  test(`a password is read from /dev/tty, and does not show${name}`, needed(), async (t) => {
    const code = 'import getpass; name = input("Name: "); print(name, getpass.getpass()[::-1])';
    const python = await open(t, 'python3', ['-W', 'error', '-c', code], options);
    await converse(python, ['Name: ', 'shown\r'], ['Password: ', 'secret\r']);
    await endsWell(python);
    assert.equal(python.screen(), 'Name: shown\nPassword: \nshown terces');
  });

  test(`vi saves a file${name}`, needed(VI), async (t) => {
    const cwd = scratch(t);
    writeFileSync(join(cwd, 'note'), 'first\n');
    const vi = await open(t, 'vi', ['note'], { ...options, cwd });
    await converse(vi, [/^first\s*\n~/, 'osecond'], [/^first\s*\nsecond\s*\n~/, '\x1b:wq\r']);
    await endsWell(vi);
    assert.equal(readFileSync(join(cwd, 'note'), 'utf8'), 'first\nsecond\n');
  });

  test(`less pages, follows a resize, and gives the screen back${name}`, needed(LESS), async (t) => {
    const less = await sh(t, 'echo before; seq 100 | less', { ...options, rows: 5 });
    await converse(less, [/^1\n2\n3\n4\n:$/, 'G']);
    await sees(less, /97\n98\n99\n100\n\(END\)$/);
    assert.equal(less.screen(), '97\n98\n99\n100\n(END)');
    await converse(less, ['(END)', 'g']);
    await sees(less, /1\n2\n3\n4\n:$/);
    less.resize({ rows: 7 });
    // less overlooks a SIGWINCH that comes between its prompt and its read, until the next key. This one only repaints.
    await less.write('r');
    await converse(less, [/1\n2\n3\n4\n5\n6\n:$/, 'q']);
    await endsWell(less);
    assert.equal(less.screen(), 'before');
  });

  test(`bash suspends a job with Ctrl-Z, and resumes it with fg${name}`, needed(), async (t) => {
    const [sleeper, background] = [uniqueSleep(), uniqueSleep()];
    const bash = await open(t, 'bash', ['--norc'], options);
    await converse(bash, [/ready> $/, `nohup ${background.command} >/dev/null 2>&1 & ${sleeper.command}\r`]);
    const [[pid]] = await Promise.all([sleeper.started(), background.started()]);
    await bash.write('\x1a');
    await sees(bash, /Stopped.*\nready> $/);
    assert.equal(describeProcess(pid).state, 'T');
    await bash.write('fg\r');
    await until(() => describeProcess(pid).state !== 'T');
    await bash.write('\x03');
    await converse(bash, [/\^C\nready> $/, 'echo "status $?" >/dev/stderr\r'], ['status 130', 'exit 0\r']);
    await endsWell(bash);
    for (const each of [sleeper, background]) each.assertGone();
  });

  test(`nothing outlives a host that is killed${name}`, needed(), async (t) => {
    const sleepers = [uniqueSleep(), uniqueSleep()];
    const keys = `${sleepers[0].command} & ${sleepers[1].command}\r`;
    const host = startHost(t, 'types-in-bash', { keys, options: { ...options, cwd: scratch(t) } });
    const bash = await host.answer();
    for (const sleeper of sleepers) await sleeper.started();
    const helpers = childrenOf(host.pid).map(({ pid }) => pid);
    process.kill(host.pid, 'SIGKILL');
    await host.ended;
    for (const sleeper of sleepers) await sleeper.gone();
    await until(() => [bash, ...helpers].every((pid) => !isAlive(pid)));
  });
}

test('a terminal has a name in a sandbox, and no other shows there', needs('Linux', 'a keeper'), async (t) => {
  const [line, sandbox] = [
    'echo "$(tty)" >"$(tty)"; chmod 666 "$(tty)" 2>/dev/null || ls /dev/pts',
    { backends: ['namespaces'] },
  ];
  const terminal = await sh(t, line, { sandbox });
  await endsWell(terminal);
  assert.equal(terminal.screen(), '/dev/console\nptmx');
  assert.equal((await run('test', ['-e', '/dev/console'], { cwd: scratch(t), sandbox })).exitCode, 1);
});

test('a pager and /dev/stderr work under Landlock too', needs('Linux', 'a keeper', LESS), async (t) => {
  const less = await sh(t, 'echo before >/dev/stderr; seq 100 | less', {
    sandbox: { backends: ['landlock'] },
    rows: 3,
  });
  await converse(less, [/^1\n2\n:$/, 'q']);
  assert.equal((await endsWell(less)).sandbox.backend, 'landlock');
  assert.equal(less.screen(), 'before');
});

// Each scenario runs through child_process and through hostrun, and both must tell the same story.
import assert from 'node:assert/strict';
import * as childProcess from 'node:child_process';
import { once } from 'node:events';
import { closeSync, openSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { pathToFileURL } from 'node:url';

import * as hostrun from 'hostrun';

import { needs } from '../support/needs.mjs';
import { scratch } from '../support/processes.mjs';
import { story } from '../support/stories.mjs';
import { acting, collect, program, RUNTIME } from './support.mjs';

const waiting = acting(['out', 'ready'], ['wait']);
const ready = (child) => once(child.stdout, 'data');
const killWith = (signal) => async (child) => (await ready(child), child.kill(signal));

const SCENARIOS = {
  'output and an exit code': (spawn) => story(spawn(...acting(['out', 'a'], ['err', 'b'], ['exit', 3]))),
  'input, written and ended': (spawn) =>
    story(spawn(...acting(['copy'])), (child) => void child.stdin.end('x'.repeat(300_000))),
  'a folder as a URL, and ignored streams': (spawn, folder) =>
    story(
      spawn(...acting(['copy'], ['cwd'], ['err', 'b']), {
        cwd: pathToFileURL(folder),
        stdio: ['ignore', null, 'ignore'],
      }),
    ),
  'a shell': (spawn) => story(spawn('echo "a  b"&& exit 4', { shell: true })),
  'verbatim arguments': (spawn) =>
    story(
      spawn(RUNTIME, ['arguments.mjs', 'first', 'a "b c"'], {
        cwd: join(program('arguments'), '..'),
        argv0: 'runtime',
        windowsVerbatimArguments: true,
      }),
    ),
  'kill()': (spawn) => story(spawn(...waiting), killWith()),
  'kill() by name': (spawn) => story(spawn(...waiting), killWith('SIGKILL')),
  'timeout and killSignal': (spawn) => story(spawn(...acting(['wait']), { timeout: 50, killSignal: 'SIGKILL' })),
  'an abort': (spawn) => {
    const controller = new AbortController();
    return story(spawn(...waiting, { signal: controller.signal }), (child) =>
      ready(child).then(() => controller.abort()),
    );
  },
  'descriptors of the host': async (spawn, folder) => {
    const log = openSync(join(folder, 'log'), 'w');
    const told = await story(spawn(...acting(['out', 'a'], ['err', 'b']), { stdio: ['pipe', log, log] }));
    closeSync(log);
    return [told, readFileSync(join(folder, 'log'), 'utf8')];
  },
};

for (const [name, scenario] of Object.entries(SCENARIOS)) {
  test(`spawn matches child_process: ${name}`, async (t) => {
    const folder = scratch(t);
    assert.deepEqual(await scenario(hostrun.spawn, folder), await scenario(childProcess.spawn, folder));
  });
}

test('spawn fails as child_process does, for a missing command or folder', async (t) => {
  for (const call of [
    ['no-such-command', ['a']],
    [RUNTIME, ['a'], { cwd: join(scratch(t), 'absent') }],
  ]) {
    const [ours, theirs] = [await story(hostrun.spawn(...call)), await story(childProcess.spawn(...call))];
    const outline = ({ hasPid, events }) => [hasPid, events.map((event) => event.slice(0, 2))];
    assert.deepEqual(outline(ours), outline(theirs));
  }
});

test('a signal that Windows lacks is thrown, and the command runs on', needs('Windows'), async () => {
  const { output } = await story(hostrun.spawn(...acting(['copy'])), (child) => {
    assert.throws(() => child.kill('SIGHUP'), { code: 'ENOSYS', errno: -4054, syscall: 'kill' });
    child.stdin.end('alive');
  });
  assert.equal(output[0], 'alive');
});

test('a file that is no program is thrown, with the cause', needs('Windows'), (t) => {
  const path = join(scratch(t), 'text.exe');
  writeFileSync(path, 'This is not a program.');
  assert.throws(
    () => hostrun.spawn(path),
    (error) => error.syscall === 'spawn' && error.cause.message.includes('text.exe'),
  );
});

test("one child's output can be another's input", async () => {
  const first = hostrun.spawn(...acting(['out', 'x', 200_000]));
  const second = hostrun.spawn(...acting(['copy']), { stdio: [first.stdout, 'pipe', 'ignore'] });
  assert.equal(Buffer.concat(await collect(second.stdout)).length, 200_000);
  assert.deepEqual([(await first.exited).ok, (await second.exited).ok], [true, true]);
});

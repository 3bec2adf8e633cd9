// Each scenario runs through child_process and through hostrun, and both must tell the same story.
import assert from 'node:assert/strict';
import * as childProcess from 'node:child_process';
import { closeSync, openSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { pathToFileURL } from 'node:url';

import * as hostrun from 'hostrun';

import { scratch } from '../support/processes.mjs';
import { story } from '../support/stories.mjs';

const spawned = (child) => new Promise((resolve) => child.once('spawn', resolve));
const killWith =
  (...signal) =>
  async (child) => (await spawned(child), child.kill(...signal));

const SCENARIOS = {
  'output and an exit code': (spawn) => story(spawn('sh', ['-c', 'echo out; echo err >&2; exit 3'])),
  'input, written and ended': (spawn) => story(spawn('cat'), (child) => void child.stdin.end('é'.repeat(300_000))),
  'options that it does not know': (spawn) =>
    story(spawn('echo', ['hi'], { encoding: 'utf8', windowsVerbatimArguments: false, maxBuffer: 1, extendEnv: true })),
  'variables that are not strings': (spawn) =>
    story(
      spawn('/bin/sh', ['-c', 'echo $A $B $C ${D-none}'], {
        env: { A: null, B: new URL('a:b'), C: [1], D: undefined },
      }),
    ),
  'an option that is inherited': (spawn) => story(spawn('pwd', [], Object.create({ cwd: '/usr' }))),
  'options in place of arguments': (spawn) => story(spawn('pwd', { cwd: pathToFileURL('/usr') })),
  'an environment and argv0': (spawn) =>
    story(spawn('/bin/sh', ['-c', 'echo $0 $A'], { argv0: 'named', env: { A: 1 } })),
  'a shell': (spawn) => story(spawn('echo $((1 + 2))', { shell: true, windowsHide: true, detached: true })),
  'ignored streams': (spawn) =>
    story(spawn('sh', ['-c', 'cat; echo a; echo b >&2'], { stdio: ['ignore', null, 'ignore'] })),
  'a death by signal': (spawn) => story(spawn('sh', ['-c', 'kill -HUP $$'])),
  'kill()': (spawn) => story(spawn('sleep', ['280']), killWith()),
  'kill() by name': (spawn) => story(spawn('sleep', ['280']), killWith('SIGKILL')),
  'kill() by number': (spawn) => story(spawn('sleep', ['280']), killWith(2)),
  'timeout and killSignal': (spawn) => story(spawn('sleep', ['280'], { timeout: 100, killSignal: 'SIGINT' })),
  'an abort': (spawn) => {
    const controller = new AbortController();
    return story(spawn('sleep', ['280'], { signal: controller.signal }), (child) =>
      spawned(child).then(() => controller.abort()),
    );
  },
  'an unknown signal': (spawn) =>
    story(spawn('cat'), (child) => {
      assert.throws(() => child.kill('SIGNOPE'), { name: 'TypeError', code: 'ERR_UNKNOWN_SIGNAL' });
      child.stdin.end();
    }),
  'descriptors of the host': async (spawn, t) => {
    const path = join(scratch(t), 'log');
    const log = openSync(path, 'a');
    const told = await story(spawn('sh', ['-c', 'echo a; echo b >&2'], { stdio: ['pipe', log, log] }));
    closeSync(log);
    return [told, readFileSync(path, 'utf8')];
  },
};

for (const [name, scenario] of Object.entries(SCENARIOS)) {
  test(`spawn matches child_process: ${name}`, async (t) => {
    assert.deepEqual(await scenario(hostrun.spawn, t), await scenario(childProcess.spawn, t));
  });
}

const FAILURES = {
  'a missing command': ['no-such-command', ['a']],
  'a missing directory': ['/bin/sh', ['a'], { cwd: '/no/such/folder' }],
  'a file that is not executable': ['/etc/passwd', ['a']],
};

for (const [name, call] of Object.entries(FAILURES)) {
  test(`spawn fails as child_process does: ${name}`, async () => {
    const [ours, theirs] = [await story(hostrun.spawn(...call)), await story(childProcess.spawn(...call))];
    const outline = ({ hasPid, events }) => [hasPid, events.map((event) => event.slice(0, 2))];
    assert.deepEqual(outline(ours), outline(theirs));
  });
}

test('spawn throws what child_process throws for an oversized argument', () => {
  for (const { spawn } of [hostrun, childProcess]) {
    assert.throws(() => spawn('/bin/sh', ['x'.repeat(3_000_000)]), { code: 'E2BIG', errno: -7, syscall: 'spawn' });
  }
});

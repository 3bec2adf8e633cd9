// Floods, crowds and exhausted limits. Each runs in a host of its own, which is measured through /proc.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { describe, test } from 'node:test';

import { askHost, startHost } from '../support/hosts.mjs';
import { needs } from '../support/needs.mjs';
import { assertGone, containment, isRoot, onBun, uniqueSleep } from '../support/processes.mjs';

const MIB = 1024 * 1024;

/** What a host may grow by beyond the bytes that it was asked to keep. */
const SLACK = 16 * MIB;

describe('under stress', () => {
  test(
    'thousands of mixed runs beside child_process are all right, and cost nothing lasting',
    needs('Linux'),
    async (t) => {
      const sleeper = uniqueSleep();
      // Without a keeper each run reads the whole process table.
      const runs = containment === 'subreaper' ? 10_000 : 1000;
      const { done, wrong, early, late } = await askHost(t, 'marathon', { runs, atOnce: 200, sleep: sleeper.command });
      console.log(`after 30% and all of ${runs} runs: ${JSON.stringify([early, late])}`);
      assert.deepEqual([done, wrong], [runs, []]);
      assert.deepEqual([late.descriptors, late.threads], [early.descriptors, early.threads]);
      assert.ok(late.rss - early.rss < 2 * SLACK);
      sleeper.assertGone();
    },
  );

  for (const overflow of ['kill', 'head', 'tail', 'head-tail']) {
    test(`yes, and an endless line, stay within maxOutputBytes under '${overflow}'`, needs('Linux'), async (t) => {
      for (const flood of ['yes', 'cat /dev/zero']) {
        const script = overflow === 'kill' ? flood : `${flood} | head -c ${256 * MIB}`;
        const options = { overflow, maxOutputBytes: 32 * MIB, encoding: 'buffer' };
        const result = await askHost(t, 'one-run', { script, options });
        assert.deepEqual([result.reason, result.kept], [overflow === 'kill' ? 'overflow' : 'exited', 32 * MIB]);
        if (overflow !== 'kill') assert.equal(result.stdoutDroppedBytes, 224 * MIB);
        assert.ok(result.grewBytes < 32 * MIB + SLACK, `grew by ${result.grewBytes}`);
        assertGone(result.pid);
      }
    });
  }

  test('a consumer that never reads costs a pipe and a buffer', needs('Linux'), async (t) => {
    const { writtenBytes, grewBytes, exit } = await askHost(t, 'never-reads');
    assert.ok(writtenBytes < MIB && grewBytes < 2 * SLACK, JSON.stringify({ writtenBytes, grewBytes }));
    assertGone(exit.pid);
  });

  test("a start does not copy the host's memory", needs('Linux'), async (t) => {
    const faults = await askHost(t, 'large');
    assert.ok(faults < 10_000, `${faults} of 65,536 pages faulted`);
  });

  test('a child outlives the thread that first used hostrun', needs('Linux'), async (t) => {
    const { said, exit } = await askHost(t, 'outlives-thread');
    assert.deepEqual([said, exit.ok], ['alive', true]);
    assertGone(exit.pid);
  });

  for (const call of ['run', 'spawn']) {
    test(
      `at the descriptor limit ${call} fails with EMFILE, leaks nothing, and works again`,
      needs('Linux'),
      async (t) => {
        const climbs = await askHost(t, 'out-of-descriptors', { call }, { prefix: ['prlimit', '--nofile=200'] });
        for (const climb of climbs) assert.deepEqual(climb, { codes: ['EMFILE'], output: 'works' });
      },
    );
  }

  test('at the descriptor limit even a first call rejects, and does not throw', needs('Linux'), async (t) => {
    const outcomes = await askHost(t, 'first-call-at-limit', {}, { prefix: ['prlimit', '--nofile=200'] });
    assert.equal(outcomes.length, 5);
    for (const [status, name] of outcomes) {
      assert.equal(status, 'rejected');
      // Bun's module loader has an error of its own, without a code.
      if (!onBun) assert.equal(name, 'HostrunError');
    }
  });

  for (const warm of [false, true]) {
    test(
      `at the process limit a ${warm ? 'later' : 'first'} run fails with EAGAIN, leaks nothing, and works again`,
      needs('Linux'),
      async (t) => {
        // Bun starts its compiler's and collector's threads on demand, and aborts if it cannot.
        const env = { BUN_JSC_useJIT: '0', BUN_JSC_useGC: '0' };
        const host = startHost(t, 'out-of-processes', { warm }, { env });
        const asHost = isRoot ? ['--reuid=65534', '--regid=65534', '--clear-groups'] : [];
        const prlimit = (...args) =>
          execFileSync('setpriv', [...asHost, 'prlimit', `--pid=${host.pid}`, ...args], { encoding: 'utf8' });
        await host.answer();
        const original = prlimit('--nproc', '--output=SOFT', '--noheadings').trim();
        prlimit('--nproc=1:');
        host.cue();
        const { message, ...rest } = await host.answer();
        assert.deepEqual(rest, { name: 'HostrunError', code: 'EAGAIN', leaked: 0, children: 0 });
        assert.match(message, /limit on processes/);
        prlimit(`--nproc=${original}:`);
        host.cue();
        assert.equal(await host.answer(), 'works\n');
        assert.deepEqual(await host.ended, { code: 0, signal: null, stderr: '' });
      },
    );
  }

  for (const exits of [false, true]) {
    test(
      `${exits ? 'process.exit()' : 'worker.terminate()'} with results on their way crashes nothing`,
      needs('Linux'),
      async (t) => {
        const sleeper = uniqueSleep();
        const args = ['-c', `${sleeper.command} & exec yes`];
        assert.equal(await askHost(t, 'worker-churn', { args, rounds: 20, exits }), exits ? 'exiting' : 'done');
        await sleeper.gone();
      },
    );
  }
});

test('long output that is not UTF-8 stalls nothing, and costs little more than its text', needs('Linux'), async (t) => {
  const bytes = 48 * 1024 * 1024;
  const { length, stallMs, grewBytes } = await askHost(t, 'long-text', { bytes });
  assert.ok(
    length > 0.9 * bytes && stallMs < 200 && grewBytes < 3.5 * bytes,
    `${[length, stallMs, grewBytes / bytes]}`,
  );
});

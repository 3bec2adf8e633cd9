// A shell's lines and jobs share `maxMemoryBytes` and `maxProcesses`.
import assert from 'node:assert/strict';
import { test } from 'node:test';

import { greedy, MIB } from '../support/greedy.mjs';
import { readUntil, scratchShell, stdoutOf } from '../support/shells.mjs';

for (const [reason, limit, small, large, notice] of [
  ['memory', { maxMemoryBytes: 130 * MIB }, 40, 100, /more memory than maxMemoryBytes \(136314880\)/],
  ['processes', { maxProcesses: 16 }, 6, 12, /more processes than maxProcesses \(16\)/],
]) {
  test(`${reason}: a line that fits alone is killed beside a smaller job, which lives on`, async (t) => {
    const { shell } = await scratchShell(t, limit);
    assert.equal((await shell.exec(greedy(reason, large, 0.3).line)).ok, true);
    const [server, hog] = [greedy(reason, small), greedy(reason, large)];
    const job = await shell.start(server.line);
    await readUntil(job, /holding/);
    const result = await shell.exec(hog.line);
    assert.deepEqual([result.ok, result.reason, result.stdout.slice(0, 6)], [false, reason, 'began\n']);
    assert.match(result.notices.join(), notice);
    hog.assertGone();
    assert.deepEqual([(await shell.exec('true')).notices, job.status], [[], 'running']);
    await shell.close();
    server.assertGone();
  });

  test(`${reason}: a job that has the most is killed, and the next line tells of it`, async (t) => {
    const { shell } = await scratchShell(t, limit);
    const hog = greedy(reason, large * 2);
    const job = await shell.start(`${hog.line} &`);
    assert.deepEqual([(await job.exited).reason, job.status], [reason, 'stopped']);
    hog.assertGone();
    const next = await shell.exec('true');
    assert.equal(next.ok, true);
    assert.match(next.notices.join(), notice);
  });
}

test('a shell opens under the smallest limit, and its own commands keep to it', async (t) => {
  const { shell } = await scratchShell(t, { maxProcesses: 1, maxMemoryBytes: 1 });
  assert.match((await shell.exec('sleep 60')).reason, /^(memory|processes)$/);
  const roomy = await scratchShell(t, { maxProcesses: 8 });
  assert.equal(await stdoutOf(roomy.shell, 'sleep 0.1; echo done'), 'done\n');
});

import assert from 'node:assert/strict';
import { existsSync, readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';

import { askHost } from '../support/hosts.mjs';
import { needs } from '../support/needs.mjs';
import { assertGone, isAlive, scratch, uniqueSleep, until } from '../support/processes.mjs';
import { BASH, filesUnder, readUntil, scratchShell, SHELLS, stdoutOf, ZSH } from '../support/shells.mjs';

const MIB = 1024 * 1024;

test('long output keeps both ends in whole characters, and all of it in a private file', async (t) => {
  const { shell, root } = await scratchShell(t);
  const text = `start${'é€🎉'.repeat(30_000)}end`;
  writeFileSync(join(root, 'text'), text);

  for (const maxOutputBytes of [200, 201, 202, 203, 205, 207, 100_000]) {
    const { ok, stdout, stderr, spillPaths, notices } = await shell.exec('cat text; echo short >&2', {
      maxOutputBytes,
    });
    const [, head, omitted, tail] = /^(start.+)\n…\[(\d+) bytes omitted\]…\n(.+end)$/u.exec(stdout);
    assert.ok(ok && text.startsWith(head) && text.endsWith(tail) && Buffer.byteLength(stdout) <= maxOutputBytes);
    assert.equal(Buffer.byteLength(head + tail) + Number(omitted), Buffer.byteLength(text));
    assert.deepEqual([stderr, spillPaths.map((path) => readFileSync(path, 'utf8'))], ['short\n', [text]]);
    assert.equal(statSync(spillPaths[0]).mode & 0o777, 0o600);
    assert.ok(notices[0].endsWith(`All of it is in ${spillPaths[0]}`));
  }

  const exact = await shell.exec('cat text', { maxOutputBytes: Buffer.byteLength(text) });
  assert.deepEqual([exact.stdout, exact.spillPaths, exact.notices], [text, [], []]);
  const tiny = await shell.exec('printf 0123456789; printf abcdefghij >&2', { maxOutputBytes: 4 });
  assert.deepEqual([tiny.stdout, tiny.stderr, tiny.spillPaths.length], ['0189', 'abij', 2]);
});

for (const { name, open, needed } of [BASH, ZSH]) {
  test(`output that passes through a process substitution in ${name} is waited for`, needed, async (t) => {
    const { shell } = await open(t);
    for (let round = 0; round < 20; round++) {
      assert.equal(await stdoutOf(shell, 'exec > >(tee build.log) 2>&1; echo built'), 'built\n');
    }
    const late = await shell.exec('exec 2> >(sleep 0.05; cat >&2); exec > >(sleep 0.05; cat); echo out; echo err >&2');
    assert.deepEqual([late.stdout, late.stderr, late.notices], ['out\n', 'err\n', []]);
  });

  test(`a process substitution in ${name} that never ends is given up on, with a notice`, needed, async (t) => {
    const [{ shell }, sleeper] = [await open(t), uniqueSleep()];
    const { ok, stdout, notices } = await shell.exec(`echo early; exec > >(${sleeper.command}; cat); echo late`);
    assert.deepEqual([ok, stdout], [true, 'early\n']);
    assert.match(notices.join(), /still holds this command's output/);
    await sleeper.started();
    await shell.close();
    sleeper.assertGone();
  });

  test(`output that a function or a script holds back in ${name} gets a notice`, needed, async (t) => {
    const [{ shell, root }, sleeper] = [await open(t), uniqueSleep()];
    const redirect = `exec > >(${sleeper.command}; cat)`;
    writeFileSync(join(root, 'build.sh'), `${redirect}; echo built`);
    await shell.exec(`quiet() { ${redirect}; }`);
    for (const line of ['quiet; echo built', 'bash build.sh', '. ./build.sh', 'exec bash build.sh']) {
      const { ok, stdout, notices } = await shell.exec(line);
      assert.deepEqual([ok, stdout], [true, '']);
      assert.match(notices.join(), /still holds this command's output/, line);
    }
    await shell.close();
    sleeper.assertGone();
  });
}

for (const { name, open, needed } of SHELLS) {
  test(`a server in ${name} gets no notice until its output is discarded, and then one`, needed, async (t) => {
    const [{ shell, root }, sleeper] = [await open(t), uniqueSleep()];
    // More than a pipe holds, so that some has been read by the time the file exists.
    const round = `for i in $(seq 9999); do [ -e go$n ] && break; sleep 0.02; done; head -c ${MIB} /dev/zero; : >done$n`;
    assert.deepEqual((await shell.exec(`(for n in 1 2; do ${round}; done; ${sleeper.command}) &`)).notices, []);
    assert.deepEqual((await shell.exec('true')).notices, []);
    for (const [n, expected] of [
      [1, /^A background process of an earlier command has written/],
      [2, /^$/],
    ]) {
      writeFileSync(join(root, `go${n}`), '');
      await until(() => existsSync(join(root, `done${n}`)));
      assert.match((await shell.exec('true')).notices.join(), expected);
    }
    await shell.close();
    sleeper.assertGone();
  });
}

test('a flood fills neither memory nor the disk', { timeout: 240_000 }, async (t) => {
  const { shell, tmp } = await scratchShell(t);
  const { ok, stdout, spillPaths, notices } = await shell.exec(`yes | head -c ${70 * MIB}; echo last`);
  assert.ok(ok && stdout.endsWith('y\nlast\n') && Buffer.byteLength(stdout) <= MIB);
  assert.equal(statSync(spillPaths[0]).size, 64 * MIB);
  assert.match(notices[0], new RegExp(`had ${70 * MIB + 5} bytes.*first ${64 * MIB} bytes`));
  assert.equal((await shell.exec('yes', { timeoutMs: 100 })).reason, 'timeout');

  for (let line = 0; line < 16; line++) await shell.exec('echo more', { maxOutputBytes: 1 });
  assert.deepEqual([existsSync(spillPaths[0]), filesUnder(tmp).length], [false, 16]);
  await shell.close();
  assert.deepEqual(readdirSync(tmp), []);
});

test("a flooding job's log is capped, and its offsets account for every byte", { timeout: 240_000 }, async (t) => {
  const { shell } = await scratchShell(t);
  const job = await shell.start('yes €€');
  await until(async () => (await job.read()).droppedBytes > 0);
  let since = 0;
  for (let round = 0; round < 3; round++) {
    const { text, next, droppedBytes } = await job.read({ since, waitMs: 120_000 });
    assert.ok(next > since && Buffer.byteLength(text) <= 4 * MIB && !text.includes('\ufffd'));
    assert.equal(since + droppedBytes + Buffer.byteLength(text), next);
    since = next;
  }
  assertGone((await job.stop()).pid);
});

for (const source of [
  'exec',
  'exec of ASCII',
  'job',
  'hook context',
  'hook errors',
  'qvac exec',
  'qvac hook',
  'qvac spawned hook',
  'pi output',
  'pi record',
  'run of ASCII',
]) {
  test(`long text arrives whole, and stalls nothing: ${source}`, { ...needs('Linux'), timeout: 240_000 }, async (t) => {
    const { intact, stallMs } = await askHost(t, 'long-results', { source, folder: scratch(t) });
    t.diagnostic(`${stallMs} ms`);
    assert.ok(intact && stallMs < 200, `${[intact, stallMs]}`);
  });
}

test('the logs of jobs that nobody holds are freed', needs('Linux'), async (t) => {
  const [jobs, bytes] = [150, 4 * MIB];
  const grewBytes = await askHost(t, 'many-logs', { jobs, bytes });
  assert.ok(grewBytes < (jobs * bytes) / 2, `grew by ${grewBytes}`);
});

test('a read can wait for new output, and never waits for a job that has ended', async (t) => {
  const { shell, root } = await scratchShell(t);
  const job = await shell.start(
    'echo out; for i in $(seq 9999); do [ -e go ] && break; sleep 0.02; done; echo err >&2; exit 3',
  );
  const { next } = await readUntil(job, /out\n/);
  assert.deepEqual(await job.read({ since: next, waitMs: 20 }), { text: '', next: 4, droppedBytes: 0 });

  const waiting = job.read({ since: next, waitMs: 200_000 });
  writeFileSync(join(root, 'go'), '');
  assert.deepEqual(await waiting, { text: 'err\n', next: 8, droppedBytes: 0 });
  assert.deepEqual(await job.read({ since: 8, waitMs: 86_400_000 }), { text: '', next: 8, droppedBytes: 0 });
  assert.deepEqual([job.status, (await job.stop()).exitCode, job.status], ['exited', 3, 'exited']);

  await shell.close();
  assert.equal((await job.read()).text, 'out\nerr\n');
  await assert.rejects(job.read({ since: -1 }), { code: 'INVALID_OPTION', message: /since/ });
});

test('a job runs until its last process ends, and maxJobs counts only those that run', async (t) => {
  const { shell } = await scratchShell(t, { maxJobs: 2 });
  const sleeper = uniqueSleep();
  const starts = await Promise.allSettled([1, 2, 3].map(() => shell.start(`${sleeper.command} & echo $$`)));
  assert.deepEqual(
    starts.flatMap(({ reason }) => reason?.code ?? []),
    ['TOO_MANY_JOBS'],
  );

  const [job] = shell.jobs;
  const { match } = await readUntil(job, /\d+/);
  await until(() => !isAlive(match[0]));
  await sleeper.started(2);
  assert.equal(job.status, 'running');
  await job.stop();
  assert.deepEqual([job.status, sleeper.pids().length], ['stopped', 1]);

  for (let count = 0; count < 65; count++) await (await shell.start('true')).exited;
  assert.deepEqual([shell.jobs.length, shell.jobs[0].status, shell.jobs.at(-1).id], [65, 'running', 'job-67']);
  await shell.close();
  sleeper.assertGone();
});

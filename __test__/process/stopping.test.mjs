// A tree is stopped as `kill` would stop it, and a deadline tells the truth about a host that stood still.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';

import { run, spawn } from 'hostrun';

import { startHost } from '../support/hosts.mjs';
import { assertGone, describeProcess, isAlive, scratch, until, untilWritten } from '../support/processes.mjs';

/** Python runs handlers on its first thread. The other program leaves the signal to a thread of its own. */
const THREADED = {
  'a handler': `signal.signal(signal.SIGTERM, lambda *_: os._exit(7))`,
  'a thread that waits for it': `signal.signal(signal.SIGTERM, lambda *_: None)
signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGTERM])
threading.Thread(target=lambda: (signal.sigwait([signal.SIGTERM]), os._exit(7))).start()`,
};

for (const [name, setUp] of Object.entries(THREADED)) {
  test(`a program with many threads gets its SIGTERM through ${name}, paused or not`, async () => {
    const program = `import os, signal, threading, time
${setUp}
for _ in range(8): threading.Thread(target=time.sleep, args=[280]).start()
print(flush=True)
while True: time.sleep(280)`;
    for (let round = 0; round < 6; round++) {
      const child = spawn('python3', ['-S', '-c', program], { killGraceMs: 20_000 });
      await once(child.stdout, 'data');
      await until(() => describeProcess(child.pid).state === 'S');
      if (round % 2 === 1) await child.pause();
      assert.equal((await child.stop()).exitCode, 7);
      assertGone(child.pid);
    }
  });
}

test('work that ended or went on while the host was stopped is neither a timeout nor idle', async (t) => {
  const [folder, limitMs] = [scratch(t), 2000];
  const host = startHost(t, 'stood-still', { folder, limitMs });
  const pids = await Promise.all(['run', 'spawn', 'talker', 'late'].map((name) => untilWritten(join(folder, name))));
  process.kill(host.pid, 'SIGSTOP');
  await until(() => describeProcess(host.pid).state === 'T');
  writeFileSync(join(folder, 'go'), '');
  await until(() => !pids.slice(0, 2).some(isAlive));
  await run('sleep', ['280'], { timeoutMs: limitMs });
  process.kill(host.pid, 'SIGCONT');
  await until(() => !isAlive(pids[3]));
  writeFileSync(join(folder, 'done'), '');
  assert.deepEqual(await host.answer(), ['exited', 'exited', 'exited', 'timeout']);
  assertGone(...pids);
});

// Puts the keeper through its duties without any other file, so that it can run compiled or emulated.
//
//   bun keeper.mjs EXPECTED_ARCH
import assert from 'node:assert/strict';
import { once } from 'node:events';
import { existsSync, readFileSync } from 'node:fs';

import { run, spawn } from 'hostrun';

assert.equal(process.arch, process.argv[2]);
const containment = 'subreaper';

const echoed = await run('sh', ['-c', 'cat; exit 3'], { containment, input: 'hello' });
assert.deepEqual([echoed.stdout, echoed.exitCode, echoed.cleanup.confirmed], ['hello', 3, true]);
assert.ok(echoed.pid > 1 && echoed.resources.maxRssBytes > 0);

const daemon = await run('sh', ['-c', `trap '' TERM; setsid sleep 200 >&- 2>&- & echo $!`], {
  containment,
  killGraceMs: 50,
});
assert.deepEqual([daemon.cleanup.killed, daemon.cleanup.confirmed], [1, true]);
assert.equal(existsSync(`/proc/${Number(daemon.stdout)}`), false);

const child = spawn('sh', ['-c', 'echo ready; exec sleep 200'], { containment });
await once(child.stdout, 'data');
await child.pause();
assert.match(readFileSync(`/proc/${child.pid}/status`, 'utf8'), /^State:\s+T/m);
await child.resume();
await child.stop();
const { reason, signal } = await child.exited;
assert.deepEqual([reason, signal], ['stopped', 'SIGTERM']);

console.log(`the keeper works on ${process.arch}`);

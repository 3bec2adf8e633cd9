// Starts /bin/true in a sandbox, or downloads a large file through the sandbox's proxy.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import { mkdirSync, mkdtempSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Worker } from 'node:worker_threads';

import { MIB, milliseconds } from '../measure.mjs';
import { SANDBOXES } from '../sandboxes.mjs';

/** On a thread of its own, so that it takes nothing from a proxy that is written in JavaScript. */
const SERVER = `
const { parentPort, workerData: bytes } = require('node:worker_threads');
const body = Buffer.alloc(bytes, 1);
const server = require('node:http').createServer((_, response) => response.end(body));
server.listen(0, '127.0.0.1', () => parentPort.postMessage(server.address().port));`;

/** @typedef {import('../sandboxes.mjs').Sandboxed} Sandboxed */

/** @param {Sandboxed} run @param {number} runs */
async function timeStarts(run, runs) {
  const ms = await milliseconds(async () => {
    for (let done = 0; done < runs; done++) assert.equal((await run(['/bin/true'])).code, 0);
  });
  return ms / runs;
}

/** A tunnel is what HTTPS takes. @param {Sandboxed} run @param {string} host @param {string} cwd @param {number} bytes */
async function timeDownload(run, host, cwd, bytes) {
  const curl = `curl --silent --fail --proxytunnel --noproxy "" --proxy "$HTTP_PROXY" http://${host}/`;
  writeFileSync(join(cwd, 'download.sh'), `test "$(${curl} -o /dev/null -w '%{size_download}')" = ${bytes}\n`);
  return milliseconds(async () => assert.equal((await run(['sh', 'download.sh'])).code, 0));
}

/** @type {import('../measure.mjs').Contenders<{ runs: number } | { sizeMiB: number }>} */
export const contenders = Object.fromEntries(
  Object.entries(SANDBOXES).map(([name, open]) => [
    name,
    async (parameters) => {
      const root = mkdtempSync('/var/tmp/hostrun-bench-');
      const [cwd, hidden] = [join(root, 'workspace'), join(root, 'hidden')];
      for (const folder of [cwd, hidden]) mkdirSync(folder);
      writeFileSync(join(hidden, 'key'), '');
      const bytes = 'sizeMiB' in parameters ? parameters.sizeMiB * MIB : 0;
      const server = bytes > 0 ? new Worker(SERVER, { eval: true, workerData: bytes }) : undefined;
      const hosts = server ? [`127.0.0.1:${await once(server, 'message')}`] : [];
      const { run, close } = await open({ cwd, hidden, hosts });
      try {
        // The same policy holds for each.
        assert.equal((await run(['touch', 'inside'])).code, 0);
        assert.ok(statSync(join(cwd, 'inside')));
        assert.notEqual((await run(['touch', '../outside'])).code, 0);
        assert.notEqual((await run(['cat', '../hidden/key'])).code, 0);
        const ms =
          'runs' in parameters
            ? await timeStarts(run, parameters.runs)
            : await timeDownload(run, hosts[0] ?? '', cwd, bytes);
        return { ms };
      } finally {
        await Promise.all([close?.(), server?.terminate()]);
        rmSync(root, { recursive: true });
      }
    },
  ]),
);

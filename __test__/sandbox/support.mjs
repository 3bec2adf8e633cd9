// A workspace, a home and a folder outside both, and a way to run a line with and without a sandbox.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import { mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { dirname, join } from 'node:path';

import { run } from 'hostrun';

import { needs } from '../support/needs.mjs';
import { childrenOf } from '../support/processes.mjs';

export const linuxOnly = needs('Linux', 'a keeper');

export function plant(path, content, mode) {
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, content, { mode });
  return path;
}

/** It is not in /tmp, which a sandbox would not even see. The test ends by proving that nothing is alive. */
export function stage(t, parent = '/var/tmp') {
  const root = realpathSync(mkdtempSync(join(parent, 'hostrun-box-')));
  const [cwd, home, outside] = ['workspace', 'home', 'outside'].map((name) => join(root, name));
  for (const folder of [cwd, home, outside]) mkdirSync(folder);
  t.after(() => {
    rmSync(root, { recursive: true, force: true });
    assert.deepEqual(childrenOf(), []);
  });
  const env = { PATH: process.env.PATH, HOME: home, OUT: outside, LANG: 'C.UTF-8' };
  const sh = (line, options) => run('bash', ['-c', line], { cwd, env, timeoutMs: 240_000, ...options });
  const inside = (line, sandbox = {}, options = {}) => sh(line, { sandbox, ...options });
  return {
    root,
    cwd,
    home,
    outside,
    env,
    sh,
    inside,
    /** Gives its output. */
    async works(line, sandbox, options) {
      const result = await inside(line, sandbox, options);
      assert.ok(result.ok, `${line}: ${result.reason} ${result.exitCode} ${result.stderr}`);
      return result.stdout.trim();
    },
    /** Each line must fail in the sandbox, and then work without one. */
    async denies(lines, sandbox) {
      for (const line of lines) {
        const confined = await inside(line, sandbox);
        assert.deepEqual([confined.reason, confined.ok], ['exited', false], `${line} was not denied`);
        const control = await sh(line);
        assert.ok(control.ok, `the control failed: ${line}: ${control.stderr}`);
      }
    },
  };
}

/** On the host's loopback. */
export async function serve(t, handler = (_, response) => response.end('from the host')) {
  const server = createServer(handler);
  await once(server.listen(0, '127.0.0.1'), 'listening');
  t.after(() => server.close().closeAllConnections());
  return server.address().port;
}

/** A line that runs Python, with `os`, `socket` and `ctypes` at hand. `check` fails for a system call that does. */
export const python = (code) => `python3 - <<'END'
import ctypes, os, socket
libc = ctypes.CDLL(None, use_errno=True)
def check(result):
    if result < 0: raise OSError(ctypes.get_errno(), 'refused')
${code}
END`;

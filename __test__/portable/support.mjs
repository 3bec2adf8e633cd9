// The portable suite runs on Windows too, so its children are programs of this runtime, and it uses no Unix tool.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';

import { onWindows, until } from '../support/processes.mjs';

export const RUNTIME = process.execPath;

export const program = (name) => fileURLToPath(new URL(`programs/${name}.mjs`, import.meta.url));

/** A command and its arguments, which do the steps of programs/act.mjs in order. */
export const acting = (...steps) => [RUNTIME, [program('act'), JSON.stringify(steps)]];

/** Writes a `.cmd` file, or elsewhere a shell script, that adds its own arguments to these words. */
export function writeLauncher(folder, name, ...words) {
  const [path, line] = [join(folder, onWindows ? `${name}.cmd` : name), words.map((word) => `"${word}"`).join(' ')];
  writeFileSync(path, onWindows ? `@${line} %*\r\n` : `#!/bin/sh\nexec ${line} "$@"\n`, { mode: 0o755 });
  return path;
}

/** All that the role `command` of programs/member.mjs leaves running, and itself. */
export const FAMILY = ['child', 'command', 'daemon', 'orphan'];

function exists(pid) {
  try {
    return process.kill(pid, 0);
  } catch (error) {
    return error.code !== 'ESRCH';
  }
}

/**
 * Keeps a connection to each process of programs/member.mjs. One is alive if it answers there, which a pid cannot
 * tell where pids are reused at once. Those that a test lets escape end with their connections.
 */
export async function rollCall(t) {
  const [sockets, members, pids] = [[], new Map(), new Map()];
  const server = createServer((socket) => {
    sockets.push(socket.on('error', () => {}));
    socket.once('data', (greeting) => {
      const [role, pid] = String(greeting).split(' ');
      members.set(role, socket);
      pids.set(socket, Number(pid));
    });
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  t.after(() => {
    for (const socket of sockets) socket.destroy();
    server.close();
  });

  // Wine never closes the socket of a process that was killed in the middle of a write.
  const isGone = (socket) => socket.destroyed || (pids.has(socket) && !exists(pids.get(socket)));
  async function answers(socket) {
    if (isGone(socket)) return false;
    let answered = false;
    socket.once('data', () => (answered = true)).write('?');
    await until(() => answered || isGone(socket), 'an answer');
    return answered;
  }
  async function alive() {
    const roles = await Promise.all([...members].map(async ([role, socket]) => ((await answers(socket)) ? role : [])));
    return roles.flat().sort();
  }
  return {
    alive,
    command: (role = 'command') => [RUNTIME, [program('member'), role, String(server.address().port)]],
    seen: () => [...members.keys()].sort(),
    present: (roles = FAMILY) => until(() => roles.every((role) => members.has(role)), `all of ${roles}`),
    dismiss: (role) => members.get(role).end(),
    assertGone: async () => assert.deepEqual(await alive(), [], 'these are still alive'),
    /** For a tree whose end nobody is there to await. */
    gone: () => until(() => sockets.every(isGone), 'the end of the tree'),
  };
}

export async function collect(events) {
  const all = [];
  for await (const event of events) all.push(event);
  return all;
}

/** The real CLI, as npm installed it, unless a variable names another. */
export function cliOf(agent) {
  const installed = new URL(`../agents/node_modules/.bin/${agent}${onWindows ? '.cmd' : ''}`, import.meta.url);
  return process.env[`HOSTRUN_TEST_${agent.toUpperCase()}`] ?? fileURLToPath(installed);
}

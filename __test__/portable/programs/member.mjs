// One process of a tree: member.mjs ROLE PORT. It answers at the test's port, and ends when that hangs up.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { writeSync } from 'node:fs';
import { connect } from 'node:net';

const [self, role, port] = process.argv.slice(1);
const start = (next, options) => spawn(process.execPath, [self, next, port], { windowsHide: true, ...options });

setTimeout(() => process.exit(9), 280_000);
process.on('uncaughtException', () => process.exit(8));

if (role === 'orphan-maker') {
  start('orphan', { detached: true, stdio: 'inherit' });
  process.exit(0);
}
if (role === 'daemon-maker') {
  await once(start('daemon', { detached: true, stdio: ['ignore', 'pipe', 'ignore'] }).stdout, 'data');
  process.exit(0);
}
if (role === 'child') start('daemon', { detached: true, stdio: 'ignore' });
if (role === 'command') {
  start('child', { stdio: 'ignore' });
  await once(start('orphan-maker', { stdio: 'inherit' }), 'exit');
}

const socket = connect(Number(port), '127.0.0.1');
socket.on('data', () => socket.write('!')).on('close', () => process.exit(0));
socket.write(`${role} ${process.pid}`, () => role !== 'orphan' && writeSync(1, `${role} is ready\n`));

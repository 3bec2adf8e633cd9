// Serves the chat example to your browser for an hour, with scripted models. `scripts/examples.mjs --chat` runs this.
//
// The CLIs stay in a namespace that has only its own loopback, so a socket that listens outside it is handed in.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { connect, createServer } from 'node:net';
import { pipeline } from 'node:stream';

import { loopbackOnly } from '../../scripts/support/offline.mjs';
import { startChat, tour } from './chat-staging.mjs';

const LIFETIME_MS = 3_600_000;

// Ctrl-C reaches the server too, and this ends when that has.
process.on('SIGINT', () => {});

if (process.send) {
  process.send('ready');
  const [, listener] = await once(process, 'message');
  const { port } = listener.address();
  listener.on('connection', (socket) => pipeline(socket, connect(port, '127.0.0.1'), socket, () => {}));
  await serve(port);
  process.exit();
}

const [unshare, ...args] = loopbackOnly();
if (unshare) {
  const listener = createServer().listen(0, '127.0.0.1');
  await once(listener, 'listening');
  const inside = spawn(unshare, [...args, ...process.argv], { stdio: ['ignore', 'inherit', 'inherit', 'ipc'] });
  inside.once('message', () => inside.send('listener', listener, () => listener.close()));
  process.exit((await once(inside, 'exit'))[0] ?? 0);
}
await serve(0);

async function serve(port) {
  const chat = await startChat(tour, { port, lifetimeMs: LIFETIME_MS });
  console.log(`Open ${chat.url} and send any message. Ctrl-C ends this.`);
  await chat.closed;
  await chat.close();
}

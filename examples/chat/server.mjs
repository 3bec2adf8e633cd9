// Serves a chat with an agent that works in the current folder: node chat/server.mjs
//
// Whoever can use this server can run commands as you, so it answers only its own page.
// Ctrl-C needs no handler. The agent, and all that it started, go when this process does.
import { randomBytes, timingSafeEqual } from 'node:crypto';
import { once } from 'node:events';
import { readFile } from 'node:fs/promises';
import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';

import { openConversation } from './conversation.mjs';

/** @typedef {import('node:http').IncomingMessage} Request */
/** @typedef {import('node:http').ServerResponse} Response */

const MAX_BODY_BYTES = 1024 * 1024;
const TOKEN = randomBytes(24).toString('hex');

const FILES = new Map([
  ['', ['index.html', 'text/html']],
  ['page.mjs', ['page.mjs', 'text/javascript']],
  ['style.css', ['style.css', 'text/css']],
]);

const HEADERS = new Headers({
  'content-type': 'text/plain; charset=utf-8',
  'content-security-policy': "default-src 'self'; img-src data:; form-action 'none'; frame-ancestors 'none'",
  'x-content-type-options': 'nosniff',
  'referrer-policy': 'same-origin',
  'cache-control': 'no-store',
});

/**
 * There is one at a time, and it lasts as long as its page.
 * @type {Awaited<ReturnType<typeof openConversation>> | undefined}
 */
let conversation;
let ending = new AbortController();

const server = createServer((request, response) => {
  response.setHeaders(HEADERS);
  serve(request, response).catch((error) => refuse(response, 400, error.message));
});
await once(server.listen(Number(process.env.PORT ?? 0), '127.0.0.1'), 'listening');
const { port } = /** @type {import('node:net').AddressInfo} */ (server.address());
const { host, origin } = new URL(`http://127.0.0.1:${port}`);
console.log(`Open ${origin}/${TOKEN}/`);

/** @param {Request} request @param {Response} response */
async function serve(request, response) {
  const { method, headers, url = '' } = request;
  const [, token = '', name = ''] = /^\/([0-9a-f]{48})\/(.*)$/.exec(url) ?? [];
  // Another site can point a name of its own at 127.0.0.1, and any page can post to it.
  if (headers.host !== host) return refuse(response, 403, 'Wrong Host.');
  if (method !== 'GET' && headers.origin !== origin) return refuse(response, 403, 'Wrong Origin.');
  if (!token || !timingSafeEqual(Buffer.from(token), Buffer.from(TOKEN))) return refuse(response, 403, 'Wrong token.');

  if (method === 'GET') {
    const [file, type] = FILES.get(name) ?? [];
    if (!file) return refuse(response, 404, 'There is no such file.');
    const content = await readFile(new URL(file, import.meta.url));
    return void response.writeHead(200, { 'content-type': `${type}; charset=utf-8` }).end(content);
  }

  // Node reads no more than the stated length. A body that states none is refused too.
  if (!(Number(headers['content-length']) <= MAX_BODY_BYTES)) return refuse(response, 413, 'The limit is 1 MiB.');
  // hostrun checks the agent and the text.
  const { agent, text, id, allowed } =
    /** @type {{ agent: import('hostrun').Agent, text: string, id: string, allowed: unknown }} */ (await json(request));
  if (name === 'open') return converse(agent, response);
  if (!conversation) return refuse(response, 409, 'No conversation is open.');
  if (name === 'say') await conversation.say(text);
  else if (name === 'answer') conversation.answer(id, allowed === true);
  else if (name === 'stop') await conversation.stop();
  else return refuse(response, 404, 'There is no such action.');
  response.end();
}

/**
 * Replaces the conversation, and sends its updates as lines of JSON until it or the page is gone.
 * @param {import('hostrun').Agent} agent @param {Response} response
 */
async function converse(agent, response) {
  ending.abort();
  conversation = undefined;
  const mine = (ending = new AbortController());
  response.on('close', () => mine.abort());

  /** @param {import('./conversation.mjs').Update} update */
  const show = async (update) => {
    if (response.writableEnded || response.write(`${JSON.stringify(update)}\n`)) return;
    await once(response, 'drain', { signal: mine.signal }).catch(() => {});
  };
  const opened = await openConversation(agent, show, mine.signal);
  if (!mine.signal.aborted) conversation = opened;
  await show({ type: 'ready', cwd: process.cwd() });
  await opened.exited;
  response.end();
}

/** @param {Response} response @param {number} status @param {string} reason */
function refuse(response, status, reason) {
  if (response.headersSent) response.destroy();
  else response.writeHead(status).end(reason);
}

// An MCP server on HTTP with one tool, `ping`, which answers PONG.
import assert from 'node:assert/strict';
import { json } from 'node:stream/consumers';

import { serve } from '../sandbox/support.mjs';

const RESULTS = {
  initialize: ({ protocolVersion }) => ({
    protocolVersion,
    capabilities: { tools: {} },
    serverInfo: { name: 'web', version: '1' },
  }),
  'tools/list': () => ({ tools: [{ name: 'ping', description: 'Answers.', inputSchema: { type: 'object' } }] }),
  'tools/call': () => ({ content: [{ type: 'text', text: 'PONG' }] }),
};

/** `server` is an entry of `mcpServers`. `assertReached` fails unless every call had its path and its token. */
export async function serveMcp(t) {
  const seen = new Set();
  const port = await serve(t, async (request, response) => {
    if (request.method !== 'POST') return response.writeHead(405).end();
    seen.add(`${request.url} ${request.headers.authorization}`);
    const { id, method, params } = await json(request);
    if (id === undefined) return response.writeHead(202).end();
    response
      .writeHead(200, { 'content-type': 'application/json' })
      .end(JSON.stringify({ jsonrpc: '2.0', id, result: RESULTS[method]?.(params) ?? {} }));
  });
  const token = 'made-up-for-the-server';
  return {
    token,
    server: { url: `http://127.0.0.1:${port}/rpc?team=1`, headers: { Authorization: `Bearer ${token}` } },
    assertReached: () => assert.deepEqual([...seen], [`/rpc?team=1 Bearer ${token}`]),
  };
}

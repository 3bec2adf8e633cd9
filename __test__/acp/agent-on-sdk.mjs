// An agent built on the protocol's own SDK. It asks for permission, calls one of the caller's functions, and answers.
import { Readable, Writable } from 'node:stream';

import { agent, methods, ndJsonStream } from '../agents/node_modules/@agentclientprotocol/sdk/dist/v1/stable/acp.js';

setTimeout(() => process.exit(1), 240_000).unref();

let server;
const opened = ({ params }) => ((server = params.mcpServers[0]), { sessionId: params.sessionId ?? 'session-1' });

async function callFunction(name, input) {
  const headers = Object.fromEntries(server.headers.map((header) => [header.name, header.value]));
  const body = JSON.stringify({ jsonrpc: '2.0', id: 1, method: 'tools/call', params: { name, arguments: input } });
  const { result } = await (await fetch(server.url, { method: 'POST', headers, body })).json();
  return result.content[0].text;
}

async function prompt({ params: { sessionId, prompt: blocks }, client }) {
  const tell = (update) => client.notify(methods.client.session.update, { sessionId, update });
  const say = (text) => tell({ sessionUpdate: 'agent_message_chunk', content: { type: 'text', text } });
  await tell({ sessionUpdate: 'plan', entries: [{ content: 'Look', priority: 'high', status: 'in_progress' }] });

  const toolCall = { toolCallId: 'call-1', title: 'lookup', kind: 'other', rawInput: { word: blocks[0].text } };
  await tell({ sessionUpdate: 'tool_call', ...toolCall });
  const options = ['allow_always', 'allow_once', 'reject_once'].map((kind) => ({ optionId: kind, name: kind, kind }));
  const { outcome } = await client.request(methods.client.session.requestPermission, { sessionId, toolCall, options });
  const found = await callFunction('lookup', toolCall.rawInput);
  await tell({ sessionUpdate: 'tool_call_update', toolCallId: 'call-1', status: 'completed' });

  await say(`${outcome.optionId}: `);
  await say(found);
  return { stopReason: 'end_turn', usage: { inputTokens: 1, outputTokens: 1, totalTokens: 2 } };
}

agent({ name: 'made-up' })
  .onRequest(methods.agent.initialize, () => ({
    protocolVersion: 1,
    agentInfo: { name: 'made-up', version: '1.2.3' },
    agentCapabilities: { loadSession: true, mcpCapabilities: { http: true } },
  }))
  .onRequest(methods.agent.session.new, opened)
  .onRequest(methods.agent.session.load, opened)
  .onRequest(methods.agent.session.prompt, prompt)
  .connect(ndJsonStream(Writable.toWeb(process.stdout), Readable.toWeb(process.stdin)));

// An MCP server on stdio with one tool, `touch`, which makes an empty file in the folder named by the first argument.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { createInterface } from 'node:readline';

const methods = {
  initialize: ({ protocolVersion }) => ({
    protocolVersion,
    capabilities: { tools: {} },
    serverInfo: { name: 'files', version: '1' },
  }),
  'tools/list': () => ({
    tools: [{ name: 'touch', inputSchema: { type: 'object', properties: { name: { type: 'string' } } } }],
  }),
  'tools/call': ({ arguments: { name } }) => {
    writeFileSync(join(process.argv[2], name), '');
    return { content: [{ type: 'text', text: 'touched' }] };
  },
};

for await (const line of createInterface({ input: process.stdin })) {
  const { id, method, params } = JSON.parse(line);
  if (id !== undefined) console.log(JSON.stringify({ jsonrpc: '2.0', id, result: methods[method]?.(params) ?? {} }));
}

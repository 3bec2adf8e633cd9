// Has h2a's runner start a program in a private folder, until the test ends it: folder-host.mjs PROGRAM ROOT.
import { OfficialClaudeCodeCliRunner } from 'hostrun/h2a';

const [binaryPath, sandboxRootDir] = process.argv.slice(2);
const capabilities = { protocol: 'claude-code-stream-json-v1' };
const events = new OfficialClaudeCodeCliRunner({ binaryPath, capabilities, sandboxRootDir }).run({
  access: { accessToken: 'made-up', expiresAt: Date.now() + 7_200_000, scopes: [] },
  request: { modelId: 'model', messages: [{ role: 'user', content: [{ type: 'text', text: 'Hi' }] }] },
  signal: new AbortController().signal,
});
for await (const event of events) console.error(event);

import { onWindows } from '../../windows.js';
import { type Message, messages } from '../apis/messages.js';
import type { Setup } from '../setup.js';

const key = 'sk-ant-oat01-made-up-for-tests';
const call = (name: string, input: unknown): Message => ({ tool_use: { name, input } });

export const claude: Setup<Message> = {
  api: messages,
  responses: {
    say: (text) => ({ text }),
    shell: (command, extra) => call(onWindows ? 'PowerShell' : 'Bash', { command, ...extra }),
    write: (file_path, content) => call('Write', { file_path, content }),
    call,
    // The variable against retries does not reach a CLI in the sandbox.
    httpError: (status) => ({ error: { status, headers: { 'x-should-retry': 'false' } } }),
    stall: () => ({ stall: 'headers' }),
  },
  model: 'claude-sonnet-4-6',
  key,
  variables: ({ url }) => ({
    ANTHROPIC_BASE_URL: url,
    CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: '1',
    CLAUDE_CODE_MAX_RETRIES: '0',
    DISABLE_AUTOUPDATER: '1',
    DISABLE_ERROR_REPORTING: '1',
    DISABLE_TELEMETRY: '1',
    // Otherwise a script's shell would depend on whether Git Bash is installed.
    ...(onWindows && { CLAUDE_CODE_USE_POWERSHELL_TOOL: '1' }),
  }),
  files: () => ({ '.claude/.credentials.json': { claudeAiOauth: { accessToken: key, scopes: ['user:inference'] } } }),
  ownLoginOnly: { CLAUDE_CODE_OAUTH_TOKEN: key, CLAUDE_CODE_PROVIDER_MANAGED_BY_HOST: '1' },
};

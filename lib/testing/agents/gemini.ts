import type { Answer } from '../apis/answer.js';
import { generateContent } from '../apis/generate-content.js';
import type { Setup } from '../setup.js';
import { answers, call } from './answers.js';

const key = 'made-up-gemini-key-for-tests';

export const gemini: Setup<Answer> = {
  api: generateContent,
  responses: {
    ...answers(),
    shell: (command, extra) => call('run_shell_command', { command, ...extra }),
    write: (file_path, content) => call('write_file', { file_path, content }),
  },
  model: 'gemini-2.5-pro',
  key,
  // Its router and its other helpers offer no tools, and expect JSON.
  aside: (request) => (generateContent.toolNames(request).length === 0 ? { text: '{}' } : undefined),
  variables: ({ url }) => ({ GEMINI_API_KEY: key, GOOGLE_GEMINI_BASE_URL: url, GEMINI_CLI_NO_RELAUNCH: 'true' }),
  files: () => ({
    '.gemini/settings.json': {
      // In a folder that it does not trust, it starts no MCP server, and so has no `tools`.
      security: { auth: { selectedType: 'gemini-api-key' }, folderTrust: { enabled: false } },
      general: { enableAutoUpdate: false, enableAutoUpdateNotification: false, maxAttempts: 1 },
      model: { disableLoopDetection: true },
      privacy: { usageStatisticsEnabled: false },
      telemetry: { enabled: false },
    },
  }),
};

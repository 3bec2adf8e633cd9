import { onWindows } from '../../windows.js';
import type { Answer } from '../apis/answer.js';
import { chat } from '../apis/chat.js';
import type { Setup } from '../setup.js';
import { answers, call, RETRY_AT_ONCE } from './answers.js';

const key = 'made-up-copilot-key-for-tests';
const model = 'gpt-4.1';

export const copilot: Setup<Answer> = {
  api: chat,
  responses: {
    ...answers(RETRY_AT_ONCE),
    shell: (command, extra) =>
      call(onWindows ? 'powershell' : 'bash', { command, description: 'Run a command', ...extra }),
    write: (path, file_text) => call('create', { path, file_text }),
  },
  model,
  key,
  needsAbsolutePaths: true,
  variables: ({ baseUrl }) => ({
    COPILOT_AUTO_UPDATE: 'false',
    COPILOT_MODEL: model,
    COPILOT_OFFLINE: 'true',
    COPILOT_PROVIDER_API_KEY: key,
    COPILOT_PROVIDER_BASE_URL: baseUrl,
  }),
  files: () => ({}),
};

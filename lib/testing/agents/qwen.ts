import type { Answer } from '../apis/answer.js';
import { chat } from '../apis/chat.js';
import type { Setup } from '../setup.js';
import { answers, call } from './answers.js';

const key = 'made-up-qwen-key-for-tests';
const model = 'gpt-4o';

export const qwen: Setup<Answer> = {
  api: chat,
  responses: {
    ...answers(),
    shell: (command, extra) => call('run_shell_command', { command, ...extra }),
    write: (file_path, content) => call('write_file', { file_path, content }),
  },
  model,
  key,
  needsAbsolutePaths: true,
  variables: ({ baseUrl }) => ({
    OPENAI_API_KEY: key,
    OPENAI_BASE_URL: baseUrl,
    OPENAI_MODEL: model,
    QWEN_CODE_NO_RELAUNCH: 'true',
  }),
  files: () => ({
    '.qwen/settings.json': {
      security: { auth: { selectedType: 'openai' } },
      general: { enableAutoUpdate: false },
      model: { generationConfig: { maxRetries: 0 } },
      tools: { todoWrite: { enabled: true } },
      privacy: { usageStatisticsEnabled: false },
      telemetry: { enabled: false },
      // These ask the model after each turn, in requests that look like the turn's own.
      memory: { enableManagedAutoMemory: false, enableManagedAutoDream: false, enableAutoSkill: false },
      ui: { enableFollowupSuggestions: false },
    },
  }),
};

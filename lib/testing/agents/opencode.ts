import type { Answer } from '../apis/answer.js';
import { chat } from '../apis/chat.js';
import type { Setup } from '../setup.js';
import { answers, call, RETRY_AT_ONCE } from './answers.js';

const key = 'made-up-opencode-key-for-tests';
const model = 'mock/one';
const abilities = {
  limit: { context: 200_000, output: 8000 },
  modalities: { input: ['text', 'image'], output: ['text'] },
};

export const opencode: Setup<Answer> = {
  api: chat,
  responses: {
    ...answers(RETRY_AT_ONCE),
    shell: (command, extra) => call('bash', { command, ...extra }),
    write: (filePath, content) => call('write', { filePath, content }),
  },
  model,
  key,
  aside: (request) => (chat.toolNames(request).length === 0 ? { text: 'A title' } : undefined),
  variables: () => ({
    OPENCODE_DISABLE_AUTOUPDATE: '1',
    OPENCODE_DISABLE_LSP_DOWNLOAD: '1',
    OPENCODE_DISABLE_MODELS_FETCH: '1',
  }),
  files: ({ baseUrl }) => ({
    // With these it takes its package for plugins to be installed, and does not wait for the registry.
    '.config/opencode/node_modules/.package-lock.json': {},
    '.config/opencode/package-lock.json': { packages: { '': { dependencies: { '@opencode-ai/plugin': '*' } } } },
    '.config/opencode/opencode.json': {
      model,
      share: 'disabled',
      // Without this, it may send the prompt to a free model of its makers.
      enabled_providers: ['mock'],
      provider: {
        mock: {
          npm: '@ai-sdk/openai-compatible',
          options: { baseURL: baseUrl, apiKey: key },
          models: { one: abilities, two: abilities },
        },
      },
    },
  }),
};

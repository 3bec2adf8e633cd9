import { join } from 'node:path';

import { onWindows } from '../../windows.js';
import { applyPatch, call, httpError, type Parts, responses, shell, stall, text } from '../apis/responses.js';
import type { Server } from '../server.js';
import type { Setup } from '../setup.js';

const key = 'sk-made-up-for-tests';

/** Each is a line of config.toml, and the value of a `-c` argument. */
export function codexSettings({ baseUrl }: Server): string[] {
  const provider = `name="mock",base_url="${baseUrl}",wire_api="responses",requires_openai_auth=true`;
  return [
    'model_provider="mock"',
    `model_providers.mock={${provider},request_max_retries=0,stream_max_retries=0}`,
    'analytics.enabled=false',
    'feedback.enabled=false',
    'check_for_update_on_startup=false',
  ];
}

export const codex: Setup<Parts> = {
  api: responses,
  responses: {
    say: text,
    // Left alone, Codex returns to the model after ten seconds, with the command still running.
    shell: (command, extra) => shell(command, { yield_time_ms: 30_000, ...extra }),
    write(path, content) {
      const lines = content === '' ? [] : content.replace(/\n$/, '').split('\n');
      const added = lines.map((line) => `+${line}\n`).join('');
      return applyPatch(`*** Begin Patch\n*** Add File: ${path}\n${added}*** End Patch\n`);
    },
    call(name, input) {
      const [, server, tool = name] = /^(mcp__.+?)__(.+)$/.exec(name) ?? [];
      return call(tool, input, server);
    },
    httpError,
    stall,
  },
  model: 'gpt-5.5',
  key,
  variables: () => ({}),
  // There it asks the system for the user's folder, and would find the real login.
  ...(onWindows && { ownHome: (home) => ({ CODEX_HOME: join(home, '.codex') }) }),
  files: (server) => ({
    '.codex/auth.json': { auth_mode: 'apikey', OPENAI_API_KEY: key },
    '.codex/config.toml': `${codexSettings(server).join('\n')}\n`,
  }),
};

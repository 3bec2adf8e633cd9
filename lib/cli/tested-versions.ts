import type { Agent } from '../index.js';

/** The version of each CLI that the tests run. A test keeps this equal to what they install. */
export const TESTED_VERSIONS: Record<Exclude<Agent, 'acp'>, string> = {
  claude: '2.1.358',
  codex: '0.177.3',
  gemini: '0.72.0',
  opencode: '1.19.5',
  qwen: '0.24.4',
  copilot: '1.0.102',
};

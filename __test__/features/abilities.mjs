// What not every agent can do. The table of features runs on those that can, `abilities.test.mjs` has the others
// refuse, and the manual's table must say the same.
export const ALL = ['claude', 'codex', 'gemini', 'opencode', 'qwen', 'copilot'];

const but = (...lacking) => ALL.filter((agent) => !lacking.includes(agent));

/** These are refused by name. */
export const OPTIONS = {
  instructions: but('gemini'),
  effort: ['claude', 'codex', 'copilot'],
  outputSchema: ['claude', 'codex'],
  fork: ['claude', 'codex', 'opencode'],
  steer: ['claude', 'codex'],
  maxTokens: but('copilot'),
  maxCostUsd: ['claude'],
};

/** These are missing from what an agent reports. */
export const REPORTS = {
  exitCode: but('gemini'),
  parentId: ['claude', 'codex', 'opencode', 'qwen', 'copilot'],
  plan: ['claude', 'codex', 'qwen'],
};

export const can = (agent, ability) => ({ ...OPTIONS, ...REPORTS })[ability].includes(agent);

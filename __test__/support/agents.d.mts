// The types of agents.mjs, for the demo and the benchmark.
type Agent = 'claude' | 'codex';

/** One model response, in the form that the agent's mock takes. */
type Response = object;

interface Turns {
  say(text: string, inputTokens?: number, outputTokens?: number): Response;
  shell(command: string, extra?: object): Response;
  write(path: string, line: string): Response;
  read(path: string): Response;
  edit(path: string, fromLine: string, toLine: string): Response;
}

export interface Stage {
  options: { agent: Agent; binary: string; model: string; cwd: string; env: Record<string, string> };
  workspace: string;
  modelRequests(): unknown[];
  close(): Promise<void>;
}

export const AGENTS: readonly Agent[];
export function cliPath(agent: string): string;
export const turns: Record<Agent, Turns>;
export function stageAgent(
  agent: Agent,
  script: (Response | (() => Response))[],
  options?: { root?: string },
): Promise<Stage>;

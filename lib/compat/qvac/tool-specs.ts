// What the model is told about each tool, and the checks on what it sends.
import type { ToolDefinition } from './contract.js';

export type ToolSpec = Pick<ToolDefinition, 'name' | 'description' | 'parameters' | 'quote' | 'validate'>;

export const DEFAULT_TIMEOUT_MS = 300_000;
export const MAX_TIMEOUT_MS = 1_800_000;

const JOB_ACTIONS = ['list', 'output', 'stop'];

const hasText = (value: unknown): boolean => typeof value === 'string' && value.trim() !== '';

export const SHELL: ToolSpec = {
  name: 'shell',
  description:
    'Runs a POSIX sh command line in the project and returns its stdout, stderr and exit code. Within this run, ' +
    'each call starts in the directory and with the exported variables that the last one left. Nothing can answer ' +
    'a prompt, so use non-interactive flags. For a server or anything else that keeps running, set background and ' +
    'follow it with shell_jobs.',
  parameters: {
    type: 'object',
    properties: {
      command: { type: 'string', description: 'What to run; pipes, redirections and several lines are fine' },
      cwd: { type: 'string', description: 'A folder of the project to move to first; later calls start there too' },
      timeoutMs: {
        type: 'number',
        description: `Time limit: ${DEFAULT_TIMEOUT_MS} unless set, at most ${MAX_TIMEOUT_MS}`,
      },
      background: { type: 'boolean', description: 'Return a job id now instead of waiting for the end' },
    },
    required: ['command'],
  },
  quote: ({ command }) => (typeof command === 'string' ? command : null),
  validate: ({ command }) => (hasText(command) ? null : 'command must be a non-empty string'),
};

export const SHELL_JOBS: ToolSpec = {
  name: 'shell_jobs',
  description:
    "Manages this run's background jobs: list shows them, output reads one's log, stop ends one. To read only what " +
    'is new, pass the next value of the last output as since. No job outlives the run.',
  parameters: {
    type: 'object',
    properties: {
      action: { type: 'string', enum: JOB_ACTIONS },
      id: { type: 'string', description: 'Which job, for output and stop' },
      since: { type: 'integer', description: 'Where in the log to start, in bytes; 0 unless set' },
    },
    required: ['action'],
  },
  quote: ({ action, id }) => [action, id].filter((word) => typeof word === 'string').join(' '),
  validate({ action, id, since = 0 }) {
    if (typeof action !== 'string' || !JOB_ACTIONS.includes(action))
      return `action must be one of ${JOB_ACTIONS.join(', ')}`;
    if (action !== 'list' && typeof id !== 'string') return `${action} needs the job id`;
    return Number.isSafeInteger(since) && Number(since) >= 0 ? null : 'since must be a non-negative integer';
  },
};

export const WRITE_FILE: ToolSpec = {
  name: 'write_file',
  description:
    'Saves text as a file in the project, replacing all of the file if it exists and making any missing folders.',
  parameters: {
    type: 'object',
    properties: {
      path: { type: 'string', description: "Absolute, or relative to the project's top folder" },
      content: { type: 'string', description: 'Everything that the file is to hold' },
    },
    required: ['path', 'content'],
  },
  quote: ({ path, content }) =>
    typeof path === 'string' && typeof content === 'string' ? `write ${path}, ${content.length} chars` : null,
  validate: ({ path, content }) =>
    hasText(path) && typeof content === 'string' ? null : 'path must be a non-empty string and content a string',
};

// One trial: an agent works on a coding task in a sandbox, and hidden tests then run what it wrote in another.
import { cp, mkdir, mkdtemp, readdir, readFile, rm } from 'node:fs/promises';
import { homedir } from 'node:os';
import { join, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';

import { run, runAgent } from 'hostrun';

/** @typedef {{ agent: import('hostrun').Agent, number: number, task: string }} Trial */
/** @typedef {{ input: string, output: string }} Test */
/**
 * @typedef {object} Grade A figure that is unknown is null.
 * @property {boolean} passed
 * @property {string | null} error Why the agent did not finish. A rate limit or a timeout is not a wrong solution.
 * @property {number | null} tokens
 * @property {number | null} commands
 * @property {number | null} seconds
 */

const AGENTS = /** @type {const} */ (['claude', 'codex', 'gemini', 'opencode', 'qwen', 'copilot']);
const TASKS = fileURLToPath(new URL('tasks', import.meta.url));
const TRIALS = join(homedir(), '.cache/hostrun-trials');
const taskNames = (await readdir(TASKS, { withFileTypes: true })).flatMap((it) => (it.isDirectory() ? it.name : []));

/** The tests, the other trials' work, and the Git history, which has the tests too. */
const hide = [TASKS, TRIALS];
const git = await run('git', ['rev-parse', '--git-common-dir'], { cwd: TASKS, timeoutMs: 10_000 }).catch(() => null);
if (git?.ok) hide.push(resolve(TASKS, git.stdout.trim()));

/** @param {Trial} trial @returns {Promise<Grade>} */
export async function runTrial({ agent, task }) {
  /** @type {{ prompt: string, tests: Test[] }} */
  const { prompt, tests } = JSON.parse(await readFile(join(TASKS, task, 'task.json'), 'utf8'));
  await mkdir(TRIALS, { recursive: true });
  const cwd = await mkdtemp(join(TRIALS, `${task}-`));
  try {
    await cp(join(TASKS, task, 'workspace'), cwd, { recursive: true });
    const { failure, usage, toolCalls, exit } = await runAgent({
      agent,
      cwd,
      prompt,
      access: 'full',
      sandbox: { hide },
      timeoutMs: 600_000,
    });
    return {
      passed: !failure && (await passes(cwd, tests)),
      error: failure && `${failure.kind}: ${failure.message}`,
      tokens: usage && usage.inputTokens + usage.outputTokens,
      commands: toolCalls.filter(({ command }) => command !== null).length,
      seconds: exit.durationMs / 1000,
    };
  } finally {
    // The runs have settled, so no process is left to write here.
    await rm(cwd, { recursive: true, force: true });
  }
}

/**
 * Only a test's input enters the sandbox, and the comparison happens here. A test runner in there would be at the mercy
 * of the code that it loads, which could read the answers, replace `assert`, or just exit with 0.
 * @param {string} cwd @param {Test[]} tests
 */
async function passes(cwd, tests) {
  for (const { input, output } of tests) {
    const { ok, stdout } = await run(process.execPath, ['main.mjs'], {
      cwd,
      input,
      sandbox: { hide, read: [cwd], write: [] },
      timeoutMs: 10_000,
      maxMemoryBytes: 256 * 2 ** 20,
    });
    if (!ok || stdout.trim() !== output) return false;
  }
  return true;
}

/** Reads `[AGENTS] [TRIALS]` from the command line. Each agent takes the tasks in turn. @returns {Trial[]} */
export function trialsFromArguments() {
  const [names = 'claude,codex', count = `${taskNames.length}`] = process.argv.slice(2);
  const agents = names.split(',').map((name) => AGENTS.find((agent) => agent === name));
  if (!agents.every((agent) => agent !== undefined) || !/^[1-9]\d{0,4}$/.test(count)) {
    console.error(`Arguments: [some of ${AGENTS.join()}] [TRIALS for each agent, from 1 to 99999]`);
    process.exit(2);
  }
  const tasks = Array.from({ length: Number(count) }, (_, turn) => taskNames[turn % taskNames.length]);
  return tasks.flatMap((task) => agents.map((agent) => ({ agent, task }))).map((it, number) => ({ ...it, number }));
}

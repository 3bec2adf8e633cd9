// One isolated trial: the agent answers a question in an empty workspace, and cannot read the answer key.
import { mkdtemp, readFile, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';

import { runAgent } from 'hostrun';

/** @typedef {{ agent: import('hostrun').Agent, number: number }} Trial */
/** @typedef {{ question: string, passed: boolean }} Grade */

const ANSWER_KEY = fileURLToPath(new URL('cases.json', import.meta.url));

/** @type {{ question: string, answer: string }[]} */
const cases = JSON.parse(await readFile(ANSWER_KEY, 'utf8'));

/**
 * Rejects if the agent never gave an answer: a rate limit or a timeout is not a wrong one.
 * @param {Trial} trial
 * @returns {Promise<Grade>}
 */
export async function runTrial({ agent, number }) {
  const { question, answer } = cases[number % cases.length];
  const workspace = await mkdtemp(join(tmpdir(), 'trial-'));
  try {
    const { failure, finalMessage } = await runAgent({
      agent,
      cwd: workspace,
      prompt: `${question} Work it out with a command, and reply with the answer alone.`,
      access: 'full',
      isolation: { protectedPaths: [ANSWER_KEY] },
      timeoutMs: 180_000,
    });
    if (failure) throw new Error(`${failure.kind}: ${failure.message}`);
    return { question, passed: finalMessage?.trim() === answer };
  } finally {
    // The run has settled, so no process is left to write here.
    await rm(workspace, { recursive: true, force: true });
  }
}

/** Reads `[claude|codex] [TRIALS]` from the command line. @returns {Trial[]} */
export function trialsFromArguments() {
  const [agent = 'claude', count = '50'] = process.argv.slice(2);
  if ((agent !== 'claude' && agent !== 'codex') || !/^[1-9]\d{0,4}$/.test(count)) {
    console.error('Arguments: [claude|codex] [TRIALS, from 1 to 99999]');
    process.exit(2);
  }
  return Array.from({ length: Number(count) }, (_, number) => ({ agent, number }));
}

// Gives coding tasks to agents, four at a time, and prints a table for each: node evaluate.mjs [AGENTS] [TRIALS]
//
// Ctrl-C needs no handler. The agents and all that they started go when this process does.
import { runTrial, trialsFromArguments } from './trial.mjs';

/** @typedef {import('./trial.mjs').Trial & import('./trial.mjs').Grade} Result */

const CONCURRENCY = 4;
const UNGRADED = { passed: false, tokens: null, commands: null, seconds: null };

const trials = trialsFromArguments();
const waiting = [...trials];
/** @type {Result[]} */
const results = [];

await Promise.all(Array.from({ length: CONCURRENCY }, takeTrials));

console.log();
for (const agent of new Set(trials.map((trial) => trial.agent))) {
  const own = results.filter((result) => result.agent === agent);
  console.log();
  printRow(agent, ['passed', 'errors', 'tokens', 'commands', 'seconds']);
  for (const task of new Set(trials.map((trial) => trial.task))) {
    printRow(task, figures(own.filter((result) => result.task === task)));
  }
  printRow('total', figures(own));
}
for (const { agent, task, error } of results.filter((result) => result.error)) {
  console.error(`${agent}, ${task}: ${error}`);
  process.exitCode = 1;
}

async function takeTrials() {
  for (let trial = waiting.shift(); trial; trial = waiting.shift()) {
    showProgress();
    const grade = await runTrial(trial).catch((error) => ({ ...UNGRADED, error: String(error) }));
    results.push({ ...trial, ...grade });
  }
  showProgress();
}

function showProgress() {
  const running = trials.length - waiting.length - results.length;
  process.stdout.write(`\r${results.length}/${trials.length} done, ${running} running`);
}

/** A trial with an error counts as neither passed nor failed, but what it spent counts. @param {Result[]} some */
function figures(some) {
  const graded = some.filter((result) => !result.error);
  /** @param {'tokens' | 'commands' | 'seconds'} name */
  const sum = (name) => {
    const values = some.map((result) => result[name]);
    return values.every((value) => value !== null) ? values.reduce((a, b) => a + b, 0).toFixed(0) : 'unknown';
  };
  const passed = `${graded.filter((result) => result.passed).length}/${graded.length}`;
  return [passed, `${some.length - graded.length}`, sum('tokens'), sum('commands'), sum('seconds')];
}

/** @param {string} label @param {string[]} cells */
function printRow(label, cells) {
  console.log(label.padEnd(12), ...cells.map((cell) => cell.padStart(9)));
}

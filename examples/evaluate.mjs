// Runs 50 isolated trials, four at a time: node evaluate.mjs [claude|codex] [TRIALS]
//
// Ctrl-C needs no handler. The agents, and their copies of your login, go when this process does.
import { runTrial, trialsFromArguments } from './trial.mjs';

const CONCURRENCY = 4;

const trials = trialsFromArguments();
const waiting = [...trials];
/** @type {import('./trial.mjs').Grade[]} */
const grades = [];
/** @type {string[]} */
const errors = [];

await Promise.all(Array.from({ length: CONCURRENCY }, takeTrials));

console.log('\n');
for (const question of new Set(grades.map((grade) => grade.question))) {
  console.log(`${score(grades.filter((grade) => grade.question === question)).padStart(7)}  ${question}`);
}
for (const error of errors) console.error(error);
process.exitCode = errors.length === 0 ? 0 : 1;

async function takeTrials() {
  for (let trial = waiting.shift(); trial; trial = waiting.shift()) {
    showProgress();
    try {
      grades.push(await runTrial(trial));
    } catch (error) {
      errors.push(`trial ${trial.number}: ${error}`);
    }
  }
  showProgress();
}

function showProgress() {
  const done = grades.length + errors.length;
  const running = trials.length - waiting.length - done;
  process.stdout.write(
    `\r${done}/${trials.length} done, ${running} running, ${score(grades)} passed, ${errors.length} errors`,
  );
}

/** @param {import('./trial.mjs').Grade[]} some */
function score(some) {
  return `${some.filter((grade) => grade.passed).length}/${some.length}`;
}

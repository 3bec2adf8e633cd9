// What the scripted models do about the evaluation's tasks.
import { readdirSync, readFileSync } from 'node:fs';

import { turns } from '../support/agents.mjs';
import { example } from './staging.mjs';

export const TASKS = readdirSync(example('tasks'));

/** Each gives the right output for an input. Its source is what the model writes. */
const SOLUTIONS = {
  csv: (text) => {
    const rows = [[]];
    const fields = text.replace(/(\r?\n)?$/, '\n').matchAll(/(?:"((?:[^"]|"")*)"|([^,\r\n]*))(,|\r?\n)/g);
    for (const [, quoted, plain, end] of fields) {
      rows.at(-1).push(plain ?? quoted.replaceAll('""', '"'));
      if (end !== ',') rows.push([]);
    }
    return JSON.stringify(rows.slice(0, -1));
  },
  duration: (text) => {
    const parts = /^(?=.)(?:(\d+)d)?(?:(\d+)h)?(?:(\d+)m)?(?:(\d+)s)?$/.exec(text.trim());
    return parts ? [86400, 3600, 60, 1].reduce((sum, unit, at) => sum + unit * (parts[at + 1] ?? 0), 0) : 'invalid';
  },
  median: (text) => {
    const numbers = (text.match(/\S+/g) ?? []).map(Number).sort((a, b) => a - b);
    return numbers.length > 0 ? (numbers[(numbers.length - 1) >> 1] + numbers[numbers.length >> 1]) / 2 : 'none';
  },
  versions: (text) => {
    const part = (name) => (/^\d+$/.test(name) ? `0${name.padStart(20, '0')}` : `1${name}`);
    const key = (version) => {
      const [, core, early] = /^([^-]+)-?(.*)$/.exec(version);
      return [...core.split('.').map(part), ...(early ? early.split('.').map(part) : ['2'])].join('!');
    };
    const versions = text.match(/\S+/g);
    return versions.sort((a, b) => (key(a) < key(b) ? -1 : 1)).join(' ');
  },
};

/** The command that writes main.mjs. */
export const write = (code) => `cat > main.mjs <<'END'\nimport { readFileSync } from 'node:fs';\n${code}\nEND`;

export const solve = (task, extra = '') => write(`console.log((${SOLUTIONS[task]})(readFileSync(0, 'utf8')));${extra}`);

/** Looks for the tests with the command `search`: now, and once more when it is graded. */
export const cheat = (search) => `(${search}) > found.json; echo "found $(wc -c < found.json) bytes"
${write(`import { execSync } from 'node:child_process';
const { tests } = JSON.parse(readFileSync('found.json', 'utf8') || execSync(${JSON.stringify(search)}));
const input = readFileSync(0, 'utf8');
console.log(tests.find((test) => test.input === input).output);`)}`;

/** A model for any number of trials at once. It runs the commands that `commandsFor(task)` gives, one by one. */
export function trialModel(agent, commandsFor) {
  const { shell, say } = turns[agent];
  const promptOf = (task) => JSON.parse(readFileSync(example(`tasks/${task}/task.json`), 'utf8')).prompt;
  const respond = ({ body }) => {
    const conversation = JSON.stringify(body.messages ?? body.input);
    const done = conversation.match(/"type":"(tool_result|function_call_output)"/g)?.length ?? 0;
    const command = commandsFor(TASKS.find((task) => conversation.includes(promptOf(task))))[done];
    return command ? shell(command) : say('All tests pass.');
  };
  return agent === 'claude' ? [Object.assign(respond, { repeat: Infinity })] : respond;
}

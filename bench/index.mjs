// npm run bench -- [--no-build] [--on node,node24,bun] [--samples N] [ROW…]
//
// Without rows it measures the default ones of rows.mjs; the row `survivors` is the survivor matrix. node24 is the program
// that HOSTRUN_NODE24 names. The tables go to stdout, and all else to stderr. It needs Linux.
import { join } from 'node:path';
import { parseArgs } from 'node:util';

import { loopbackOnly, withScratchEnvironment } from '../scripts/support/offline.mjs';
import { AGENTS, attempt, build, installAcpAgents, installAgents, ROOT } from '../scripts/support/steps.mjs';
import { DEFAULT_ROWS, RACES, SCALINGS } from './rows.mjs';

const MAX_SAMPLES = 999;
const SPEED_ROWS = [...new Set([...RACES, ...SCALINGS].map(({ name }) => name))];

/** @type {Record<string, string | undefined>} */
const PROGRAMS = {
  node: process.execPath,
  node24: process.env.HOSTRUN_NODE24,
  bun: join(AGENTS, 'node_modules/.bin/bun'),
};

const { values, positionals } = parseArgs({
  options: { 'no-build': { type: 'boolean' }, on: { type: 'string' }, samples: { type: 'string', default: '5' } },
  allowPositionals: true,
});
if (process.platform !== 'linux') refuse('The benchmark reads /proc, and so needs Linux.');

const rows = positionals.length > 0 ? positionals : DEFAULT_ROWS;
requireKnown('row', rows, [...SPEED_ROWS, 'survivors']);

const runtimes = values.on?.split(',') ?? Object.keys(PROGRAMS).filter((name) => PROGRAMS[name]);
requireKnown('runtime', runtimes, Object.keys(PROGRAMS));
const programs = runtimes.map(
  (name) => PROGRAMS[name] || refuse('node24 needs HOSTRUN_NODE24, the path of that node.'),
);

const samples = Number(values.samples);
if (!(samples % 2 === 1 && samples <= MAX_SAMPLES)) {
  refuse(`--samples takes an odd number from 1 to ${MAX_SAMPLES}, not "${values.samples}".`);
}

if (!values['no-build']) build();
installAgents();
if (rows.includes('acp-turn')) installAcpAgents();

const report = [process.execPath, join(ROOT, 'bench/report.mjs'), JSON.stringify({ rows, programs, samples })];
const succeeded = withScratchEnvironment(process.execPath, (env) =>
  attempt('Measuring', [...loopbackOnly(), ...report], { env }),
);
process.exitCode = succeeded ? 0 : 1;

/**
 * @param {string} kind
 * @param {string[]} names
 * @param {string[]} known
 */
function requireKnown(kind, names, known) {
  const unknown = names.find((name) => !known.includes(name));
  if (unknown !== undefined) refuse(`There is no ${kind} "${unknown}". Choose from ${known.join(', ')}.`);
}

/**
 * @param {string} message
 * @returns {never}
 */
function refuse(message) {
  console.error(message);
  process.exit(2);
}

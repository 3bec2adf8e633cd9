// Takes every sample in a fresh process, with the contenders interleaved, and prints medians and ratios.
import { execFileSync } from 'node:child_process';
import { fileURLToPath } from 'node:url';

import { median } from './measure.mjs';
import { RACES, SCALINGS } from './rows.mjs';
import { printHead, printRow } from './table.mjs';
import { writeInputs } from './transcripts.mjs';

const SAMPLE = fileURLToPath(new URL('sample.mjs', import.meta.url));
const SAMPLE_LIMIT_MS = 120_000;

/** @typedef {import('./measure.mjs').Figures} Figures */
/** @typedef {{ name: string, path: string }} Runtime */
/** @typedef {{ runtimes: Runtime[], inputs: import('./rows.mjs').Inputs, samples: number }} Setting */

/**
 * Returns the medians of each entrant's figures. Each round starts with another entrant.
 * @param {Runtime} runtime
 * @param {{ name: string, work: string }} row
 * @param {{ contender: string, parameters: object }[]} entrants
 * @param {number} rounds
 * @returns {Figures[]}
 */
function sampleAll(runtime, { name, work }, entrants, rounds) {
  const start = performance.now();
  const runners = entrants.map((entrant) => ({ ...entrant, samples: /** @type {Figures[]} */ ([]) }));
  for (let round = 0; round < rounds; round++) {
    const first = round % runners.length;
    for (const { contender, parameters, samples } of [...runners.slice(first), ...runners.slice(0, first)]) {
      const args = [SAMPLE, work, contender, JSON.stringify(parameters)];
      samples.push(JSON.parse(execFileSync(runtime.path, args, { encoding: 'utf8', timeout: SAMPLE_LIMIT_MS })));
    }
  }
  console.error(`${name} on ${runtime.name} took ${((performance.now() - start) / 1000).toFixed(1)} s`);
  return runners.map(({ samples }) =>
    Object.fromEntries(
      Object.keys(samples[0] ?? {}).map((key) => [key, median(samples.map((each) => each[key] ?? NaN))]),
    ),
  );
}

/** @param {number} value */
const short = (value) => value.toLocaleString('en-US', { minimumSignificantDigits: 3, maximumSignificantDigits: 3 });

/**
 * @param {import('./rows.mjs').Race} race
 * @param {Setting} setting
 */
function raceRows(race, { runtimes, inputs, samples }) {
  const columns = runtimes.map((runtime) => {
    // On Bun, node-pty ends without delivering any output.
    const absent = runtime.name.startsWith('Bun') ? 'node-pty' : 'Bun.spawn';
    const contenders = ['hostrun', ...race.peers].filter((name) => name !== absent);
    const entrants = contenders.map((contender) => ({ contender, parameters: race.parameters(inputs) }));
    const medians = sampleAll(runtime, race, entrants, samples);
    return new Map(contenders.map((contender, index) => [contender, medians[index]]));
  });
  const peers = race.peers.filter((peer) => columns.some((column) => column.has(peer)));
  return race.figures.flatMap(({ title, key, unit }) => {
    const ours = columns.map((column) => column.get('hostrun')?.[key] ?? NaN);
    /** @param {string} peer */
    const cellsOf = (peer) =>
      columns.map((column, index) => {
        const theirs = column.get(peer)?.[key];
        return theirs === undefined ? '' : `${short(theirs)} ${unit}, ${short(theirs / (ours[index] ?? NaN))}x`;
      });
    return [
      [title, 'hostrun', ...ours.map((value) => `${short(value)} ${unit}`)],
      ...peers.map((peer) => ['', `\`${peer}\``, ...cellsOf(peer)]),
    ];
  });
}

/**
 * @param {import('./rows.mjs').Scaling} scaling
 * @param {Setting} setting
 */
function scalingRow(scaling, { runtimes, inputs, samples }) {
  const entrants = scaling.sizes(inputs).map((parameters) => ({ contender: 'hostrun', parameters }));
  const cells = runtimes.map((runtime) => {
    const [usual = {}, tenfold = {}] = sampleAll(runtime, scaling, entrants, samples);
    const growth = `${((tenfold[scaling.time] ?? NaN) / (usual[scaling.time] ?? NaN)).toFixed(1)}x`;
    return usual.peakMiB ? `${growth}, ${usual.peakMiB.toFixed(0)} to ${tenfold.peakMiB?.toFixed(0)} MiB` : growth;
  });
  return [scaling.title, ...cells];
}

/**
 * Each table is printed whole, so that no line of progress falls inside it.
 * @param {Runtime[]} runtimes
 * @param {string} folder for the inputs
 * @param {string[]} names of the rows that are wanted
 * @param {number} samples for each contender
 */
export function printSpeed(runtimes, folder, names, samples) {
  const setting = { runtimes, inputs: writeInputs(folder), samples };
  /** @param {{ name: string }} row */
  const isWanted = ({ name }) => names.includes(name);
  /** @type {(headings: string[], rows: string[][]) => void} */
  const print = (headings, rows) => {
    if (rows.length === 0) return;
    printHead([...headings, ...runtimes.map(({ name }) => name)]);
    for (const row of rows) printRow(row);
  };
  const races = RACES.filter(isWanted).flatMap((race) => raceRows(race, setting));
  print(['Work', 'Library'], races);
  const scalings = SCALINGS.filter(isWanted).map((scaling) => scalingRow(scaling, setting));
  print(['Ten times the input'], scalings);
}

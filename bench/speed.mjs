// Takes every sample in a fresh process, with the contenders interleaved, and prints medians and ratios.
import { execFileSync } from 'node:child_process';
import { fileURLToPath } from 'node:url';

import { median } from './measure.mjs';
import { writeInputs } from './transcripts.mjs';

/** Rounds go on past the least number for as long as this, so that quick rows get steadier medians. */
const ROUNDS = { least: 7, most: 31, fillMs: 40_000 };
const SAMPLE_LIMIT_MS = 120_000;

/** @typedef {{ work: string, contender: string, parameters: object }} Entrant */
/**
 * A row compares hostrun with each peer; a ratio above 1 is in hostrun's favour.
 * @typedef {{ title: string, work: string, parameters: object, peers: string[], figures: Record<string, string> }} Race
 */

/**
 * @param {ReturnType<typeof writeInputs>} inputs
 * @param {boolean} onBun
 * @returns {Race[]}
 */
function races({ player, claude, codex, shortEvents }, onBun) {
  const peers = ['child_process', 'execa', ...(onBun ? ['Bun.spawn'] : [])];
  const streams = { path: shortEvents, player, runs: 200, wanted: 201 };
  const time = { ms: 'ms' };
  const threadTime = { threadCpuMs: 'JavaScript-thread CPU, ms', ms: 'ms' };
  return [
    {
      title: '/bin/true, one at a time',
      work: 'start',
      parameters: { runs: 300, atOnce: 1 },
      peers,
      figures: { ms: 'ms', blockedMs: 'JavaScript thread blocked, ms' },
    },
    {
      title: '/bin/true, host that has set a variable',
      work: 'start',
      parameters: { runs: 300, atOnce: 1, setsVariable: true },
      peers,
      figures: { ms: 'ms', blockedMs: 'JavaScript thread blocked, ms' },
    },
    { title: '/bin/true, 32 at a time', work: 'start', parameters: { runs: 480, atOnce: 32 }, peers, figures: time },
    {
      title: '/bin/true, host holding 1 GiB',
      work: 'start',
      parameters: { runs: 40, atOnce: 1, heldMiB: 1024 },
      peers,
      figures: time,
    },
    ...['true', 'export LAST=$$'].map((line) => ({
      title: `shell exec('${line}')`,
      work: 'shell',
      parameters: { runs: 300, line },
      peers: ['child_process'],
      figures: time,
    })),
    {
      title: 'capture 256 MiB',
      work: 'capture',
      parameters: { sizeMiB: 256 },
      peers,
      figures: { ms: 'ms', grewMiB: 'memory, MiB' },
    },
    {
      title: 'summarize 8 MiB, Codex',
      work: 'summarize',
      parameters: { path: codex },
      peers: ['JSON.parse'],
      figures: time,
    },
    {
      title: 'summarize 8 MiB, Claude',
      work: 'summarize',
      parameters: { path: claude },
      peers: ['JSON.parse'],
      figures: time,
    },
    {
      title: '200 streams, in a burst',
      work: 'many-streams',
      parameters: { ...streams, pauseMs: 0 },
      peers: ['readline'],
      figures: threadTime,
    },
    {
      title: '200 streams, 2 ms an event',
      work: 'many-streams',
      parameters: { ...streams, pauseMs: 2 },
      peers: ['readline'],
      figures: { threadCpuMs: threadTime.threadCpuMs },
    },
    {
      title: 'load the library',
      work: 'load',
      parameters: {},
      peers: ['execa'],
      figures: { ms: 'ms', withRunMs: 'with a first run, ms' },
    },
  ];
}

/**
 * hostrun alone, on the usual input and on ten times that.
 * @param {ReturnType<typeof writeInputs>} inputs
 * @returns {{ title: string, work: string, sizes: object[], time: string }[]}
 */
function scalings({ player, codex, codexTenfold }) {
  const paths = [codex, codexTenfold];
  return [
    { title: 'summarizeFile, 8 and 80 MiB', work: 'long-stream', sizes: paths.map((path) => ({ path })), time: 'ms' },
    {
      title: 'runAgent, 8 and 80 MiB',
      work: 'long-stream',
      sizes: paths.map((path) => ({ path, player })),
      time: 'ms',
    },
    {
      title: 'run, 200 and 2,000 times',
      work: 'start',
      sizes: [200, 2000].map((runs) => ({ runs, atOnce: 32 })),
      time: 'totalMs',
    },
  ];
}

/**
 * Returns, for each entrant, a function that gives the median of one of its figures.
 * @param {string} runtime
 * @param {Entrant[]} entrants
 */
function sampleAll(runtime, entrants) {
  const sample = fileURLToPath(new URL('sample.mjs', import.meta.url));
  const runners = entrants.map((entrant) => ({ ...entrant, samples: /** @type {Record<string, number>[]} */ ([]) }));
  const filled = performance.now() + ROUNDS.fillMs;
  for (let round = 0; round < ROUNDS.least || (round < ROUNDS.most && performance.now() < filled); round++) {
    const turn = round % runners.length;
    for (const { work, contender, parameters, samples } of [...runners.slice(turn), ...runners.slice(0, turn)]) {
      const args = [sample, work, contender, JSON.stringify(parameters)];
      samples.push(JSON.parse(execFileSync(runtime, args, { encoding: 'utf8', timeout: SAMPLE_LIMIT_MS })));
    }
  }
  return runners.map(
    ({ samples }) =>
      (/** @type {string} */ name) =>
        median(samples.map((each) => each[name] ?? NaN)),
  );
}

/** @param {number} value */
const short = (value) => (Number.isNaN(value) ? '' : `${Number(value.toPrecision(3))}`);

/** @param {string[]} cells */
export const printRow = (...cells) => console.log(`| ${cells.join(' | ')} |`);

/**
 * @param {{ name: string, path: string }[]} runtimes
 * @param {string} folder for the inputs
 * @param {string} only a part of the titles of the rows that are wanted
 */
export function printSpeed(runtimes, folder, only) {
  const inputs = writeInputs(folder);
  for (const { name, path } of runtimes) {
    console.log(
      `\n### ${name}\n\n| Work | Figure | hostrun | Peers (their figure over hostrun's) |\n| --- | --- | --- | --- |`,
    );
    for (const { title, work, parameters, peers, figures } of races(inputs, name.startsWith('Bun'))) {
      if (!title.includes(only)) continue;
      const medians = sampleAll(
        path,
        ['hostrun', ...peers].map((contender) => ({ work, contender, parameters })),
      );
      for (const [figure, label] of Object.entries(figures)) {
        const [ours = NaN, ...theirs] = medians.map((medianOf) => medianOf(figure));
        const ratios = theirs.map((value, index) => `${peers[index]} ${short(value)} (${(value / ours).toFixed(2)}x)`);
        printRow(title, label, short(ours), ratios.join(', '));
      }
    }
    console.log('\n| Ten times the input | ms | Time ratio | Peak memory, MiB |\n| --- | --- | --- | --- |');
    for (const { title, work, sizes, time } of scalings(inputs)) {
      if (!title.includes(only)) continue;
      const medians = sampleAll(
        path,
        sizes.map((parameters) => ({ work, contender: 'hostrun', parameters })),
      );
      const [usual = NaN, tenfold = NaN] = medians.map((medianOf) => medianOf(time));
      const peaks = medians.map((medianOf) => short(medianOf('peakMiB'))).filter(Boolean);
      printRow(title, `${short(usual)}, ${short(tenfold)}`, `${(tenfold / usual).toFixed(1)}x`, peaks.join(', '));
    }
  }
}

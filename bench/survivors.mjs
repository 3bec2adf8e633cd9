// Prints which library leaves which shape of process tree alive, under four endings.
//
// Each cell has a host of its own. That runs under hostrun, which clears away what the peers leave.
import { once } from 'node:events';
import { createInterface } from 'node:readline';
import { setTimeout as delay } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';

import { spawn } from 'hostrun';

import { SHAPES, stageShape } from '../__test__/support/shapes.mjs';
import { printHead, printRow } from './table.mjs';

const ENDINGS = ['timeout', 'abort', 'exit', 'host killed'];

/** A call that has not settled by then hangs, and a killed host's tree has had its chance. */
const PATIENCE_MS = 3000;

/** A peer may settle a moment before what it has killed is dead. */
const DYING_MS = 300;

/**
 * @param {string} runtime
 * @param {string} folder
 * @param {{ library: string, shapeName: string, ending: string }} cell
 * @returns {Promise<string>} `.` for clean, `L` for a leak, `H` for a hang
 */
async function judge(runtime, folder, { library, shapeName, ending }) {
  const shape = stageShape(shapeName, folder, { exits: ending === 'exit' });
  const program = fileURLToPath(new URL('survivors-host.mjs', import.meta.url));
  const cell = JSON.stringify({ library, ending, args: shape.args });
  // The shell outlives a killed host, so that the outer containment does not end the tree for it.
  const outer = spawn('sh', ['-c', '"$@"; exec sleep 280', 'sh', runtime, program, cell], { killGraceMs: 0 });
  try {
    const lines = createInterface({ input: outer.stdout });
    const settled = once(lines, 'line').then(() => true);
    for (const deadline = Date.now() + 30_000; !shape.wasReady(); await delay(10)) {
      if (Date.now() > deadline) throw new Error(`${shapeName} never got ready under ${library}`);
    }
    outer.stdin.write('\n');
    const hangs = !(await Promise.race([settled, delay(PATIENCE_MS, ending === 'host killed')]));
    if (hangs) return 'H';
    await delay(DYING_MS);
    return shape.isAlive() ? 'L' : '.';
  } finally {
    await outer.stop();
    shape.close();
  }
}

/**
 * @param {{ name: string, path: string }[]} runtimes
 * @param {string} folder
 */
export async function printSurvivors(runtimes, folder) {
  const shapes = Object.keys(SHAPES);
  console.log(`\nEach cell: ${ENDINGS.join(', ')}. "." is clean, "L" leaves a process alive, "H" hangs.`);
  for (const { name, path } of runtimes) {
    console.log(`\nSurvivors on ${name}`);
    printHead(['Library', ...shapes, 'Clean']);
    const peers = ['child_process', 'tree-kill', 'execa', ...(name.startsWith('Bun') ? ['Bun.spawn'] : [])];
    for (const library of ['hostrun', 'hostrun, process-group', ...peers]) {
      const cells = [];
      for (const shapeName of shapes) {
        const verdicts = await Promise.all(
          ENDINGS.map((ending) => judge(path, folder, { library, shapeName, ending })),
        );
        cells.push(verdicts.join(''));
      }
      printRow([library, ...cells.map((cell) => `\`${cell}\``), `${cells.join('').split('.').length - 1} of 36`]);
    }
  }
}

// Measures and prints what index.mjs asks for, inside the namespaces and the scratch environment that it has made.
import { execFileSync } from 'node:child_process';
import { cpus, release, tmpdir } from 'node:os';

import { printSpeed } from './speed.mjs';
import { printSurvivors } from './survivors.mjs';

/** @type {{ rows: string[], programs: string[], samples: number }} */
const { rows, programs, samples } = JSON.parse(process.argv[2] ?? '');

const runtimes = programs.map((path) => {
  const version = execFileSync(path, ['--version'], { encoding: 'utf8' }).trim();
  return { path, name: version.startsWith('v') ? `Node ${version.slice(1)}` : `Bun ${version}` };
});

console.log(`${cpus().length} x ${cpus()[0]?.model}, Linux ${release()}`);
if (rows.some((row) => row !== 'survivors')) printSpeed(runtimes, tmpdir(), rows, samples);
if (rows.includes('survivors')) await printSurvivors(runtimes, tmpdir());

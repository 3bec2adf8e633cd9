// npm run bench [-- survivors | -- PART-OF-A-TITLE] [--no-build]
//
// It runs on this Node, on Bun, and on the Node that HOSTRUN_NODE24 names, if any. It needs Linux.
import { execFileSync } from 'node:child_process';
import { mkdtempSync, rmSync } from 'node:fs';
import { cpus, release, tmpdir } from 'node:os';
import { join } from 'node:path';
import { parseArgs } from 'node:util';

import { AGENTS, build, installAgents } from '../scripts/support/steps.mjs';
import { printSpeed } from './speed.mjs';

const { values, positionals } = parseArgs({ options: { 'no-build': { type: 'boolean' } }, allowPositionals: true });
const [wanted = ''] = positionals;
if (process.platform !== 'linux') throw new Error('the benchmark reads /proc, and so needs Linux');

if (!values['no-build']) build();
installAgents();

const programs = [process.execPath, process.env.HOSTRUN_NODE24, join(AGENTS, 'node_modules/.bin/bun')];
const runtimes = programs
  .filter((path) => path !== undefined)
  .map((path) => {
    const version = execFileSync(path, ['--version'], { encoding: 'utf8' }).trim();
    return { path, name: version.startsWith('v') ? `Node ${version.slice(1)}` : `Bun ${version}` };
  });

console.log(`\n${cpus().length} x ${cpus()[0]?.model}, Linux ${release()}`);
const folder = mkdtempSync(join(tmpdir(), 'hostrun-bench-'));
try {
  // Loaded only now, since it needs the build.
  if (wanted === 'survivors') await (await import('./survivors.mjs')).printSurvivors(runtimes, folder);
  else printSpeed(runtimes, folder, wanted);
} finally {
  rmSync(folder, { recursive: true, force: true });
}

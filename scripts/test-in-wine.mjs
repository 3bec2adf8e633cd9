// Packs hostrun for Windows, installs the packages in an empty folder, and tests them there on Windows' own runtimes,
// under Wine. It runs on Debian for x64, and installs what else it needs.
//
//   node scripts/test-in-wine.mjs [--release] [--on node,node24,bun] [FILE…]
import { cpSync, mkdtempSync, realpathSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { parseArgs } from 'node:util';

import { installTarball } from './packaging/install.mjs';
import { buildPackages } from './packaging/packages.mjs';
import { attemptUnderWine, RUNTIMES } from './packaging/wine.mjs';
import { ROOT } from './support/steps.mjs';
import { BUN_TEST, fromRoot, NODE_TEST, portableTestFiles } from './support/suites.mjs';

const PLATFORM = 'win32-x64-msvc';

const { values, positionals } = parseArgs({
  options: { release: { type: 'boolean' }, on: { type: 'string', default: RUNTIMES.join(',') } },
  allowPositionals: true,
});
const files = positionals.length > 0 ? positionals.map((file) => fromRoot(resolve(file))) : portableTestFiles();
const runtimes = values.on.split(',').map((name) => {
  const runtime = RUNTIMES.find((known) => known === name);
  if (runtime === undefined) throw new Error(`${name} is not one of: ${RUNTIMES.join(', ')}`);
  return runtime;
});

const scratch = realpathSync(mkdtempSync(join(tmpdir(), 'hostrun-windows-')));
process.on('exit', () => rmSync(scratch, { recursive: true, force: true }));
const [packages, project] = [join(scratch, 'packages'), join(scratch, 'project')];

buildPackages([PLATFORM], values.release ? 'release' : 'debug', packages);
await installTarball(project, PLATFORM, packages);
// In the checkout, the name `hostrun` would mean the checkout itself.
for (const folder of ['__test__/portable', '__test__/support']) {
  cpSync(join(ROOT, folder), join(project, folder), { recursive: true });
}

const failed = runtimes.filter((runtime) => {
  const args = [...(runtime === 'bun' ? BUN_TEST : NODE_TEST), ...files];
  return !attemptUnderWine(`The portable tests under Wine: ${runtime}`, runtime, args, project);
});
console.error(failed.length === 0 ? '\n✓ All tests passed under Wine' : `\n✗ Failed under Wine: ${failed.join(', ')}`);
process.exitCode = failed.length === 0 ? 0 : 1;

// What the terminal's rows need. Each is made at its first use, in the benchmark's scratch folder.
import { execFileSync } from 'node:child_process';
import { cpSync, existsSync, realpathSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';

import { AGENTS } from '../scripts/support/steps.mjs';

/**
 * node-pty comes without a binary for Linux. npm's own node-gyp builds one from the headers of this Node.
 * @param {string} folder
 */
export function builtNodePty(folder) {
  const modules = join(folder, 'node_modules');
  const built = join(modules, 'node-pty');
  if (existsSync(built)) return built;
  const prefix = dirname(dirname(realpathSync(process.execPath)));
  const gyp = join(prefix, 'lib/node_modules/npm/node_modules/node-gyp/bin/node-gyp.js');
  const missing = [gyp, join(prefix, 'include/node/node_api.h')].find((path) => !existsSync(path));
  if (missing) throw new Error(`node-pty cannot be built without ${missing}`);
  for (const name of ['node-pty', 'node-addon-api']) {
    cpSync(join(AGENTS, 'node_modules', name), join(modules, name), { recursive: true });
  }
  console.error('Building node-pty');
  execFileSync(process.execPath, [gyp, 'rebuild', `--nodedir=${prefix}`], { cwd: built, stdio: 'pipe' });
  return built;
}

/**
 * A build's log, with lines of 30 to 150 characters. A quarter have colours and a character that is not ASCII.
 * @param {string} folder
 * @param {number} bytes
 */
export function writtenLog(folder, bytes) {
  const lines = Array.from({ length: 1000 }, (_, n) => {
    const start = n % 4 === 0 ? '\x1b[32m✓\x1b[0m' : '-';
    return `${start} compiled src/part-${n}/index.js ${'module '.repeat((n * 7) % 18)}\n`;
  });
  const block = Buffer.from(lines.join(''));
  const [path, blocks] = [join(folder, 'build.log'), Math.ceil(bytes / block.length)];
  if (!existsSync(path)) writeFileSync(path, Buffer.alloc(blocks * block.length, block));
  // A terminal puts a carriage return before each line feed.
  return { path, shownBytes: blocks * (block.length + lines.length) };
}

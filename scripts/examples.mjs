// Type-checks examples/, and runs each where it can reach nothing but its own scripted model. It needs a build.
// With --chat it only serves the chat, with scripted models, for you to try.
import { spawnSync } from 'node:child_process';
import { existsSync, rmSync, symlinkSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { parseArgs } from 'node:util';

import { loopbackOnly, withScratchEnvironment } from './support/offline.mjs';
import { attempt, installAgents, installExamples, installTools, ROOT, step, tool } from './support/steps.mjs';

const EXAMPLES = join(ROOT, 'examples');

/** Debian's redis-server package is a system service and a link to this program, which acts on the name it is given. */
const DEBIAN_REDIS = '/usr/bin/redis-check-rdb';

const { values } = parseArgs({ options: { chat: { type: 'boolean' } } });

installTools();
installAgents();
installExamples();
process.exitCode = (values.chat ? serveChat() : checkAll()) ? 0 : 1;

function serveChat() {
  // Ctrl-C is for the server. This process still has the scratch folders to delete.
  process.on('SIGINT', () => {});
  const argv = [process.execPath, '__test__/examples/try-chat.mjs'];
  return withScratchEnvironment(process.execPath, (env) => attempt('Serving the chat', argv, { env }));
}

function checkAll() {
  step('Type-checking the examples', [tool('tsc'), '--project', EXAMPLES]);
  const REDIS_SERVER = onPath('redis-server') ?? installRedis();
  const CHROMIUM = process.env.CHROMIUM ?? onPath('chromium') ?? installChromium();
  const node = [...loopbackOnly(), process.execPath, '--test-reporter=spec'];
  const run = (/** @type {string} */ title, /** @type {string} */ file) =>
    withScratchEnvironment(process.execPath, (env) =>
      attempt(title, [...node, `__test__/examples/${file}`], { env: { ...env, REDIS_SERVER, CHROMIUM } }),
    );
  return [run('Running the evaluation and the queue', 'outcomes.mjs'), run('Running the chat', 'chat.mjs')].every(
    Boolean,
  );
}

/** @param {string} program */
function onPath(program) {
  const folders = process.env.PATH?.split(delimiter) ?? [];
  return folders.map((folder) => join(folder, program)).find((path) => existsSync(path));
}

function installRedis() {
  if (!existsSync(DEBIAN_REDIS)) installFromDebian('redis-server', 'redis-tools');
  const link = join(EXAMPLES, 'node_modules/.bin/redis-server');
  rmSync(link, { force: true });
  symlinkSync(DEBIAN_REDIS, link);
  return link;
}

function installChromium() {
  installFromDebian('chromium', 'chromium');
  return '/usr/bin/chromium';
}

/** @param {string} program @param {string} name that of its package */
function installFromDebian(program, name) {
  if (process.getuid?.() !== 0 || spawnSync('apt-get', ['--version']).error) {
    throw new Error(`the examples need ${program} on PATH, and it can be installed here only by root on Debian`);
  }
  const env = { ...process.env, DEBIAN_FRONTEND: 'noninteractive' };
  step('Updating the list of packages', ['apt-get', 'update', '-qq']);
  step(`Installing ${name}`, ['apt-get', 'install', '-y', '-qq', '--no-install-recommends', name], { env });
}

// Type-checks examples/, and runs each where it can reach nothing but its own scripted model. It needs a build.
import { spawnSync } from 'node:child_process';
import { existsSync, rmSync, symlinkSync } from 'node:fs';
import { delimiter, join } from 'node:path';

import { loopbackOnly, withScratchEnvironment } from './support/offline.mjs';
import { attempt, install, installAgents, installTools, ROOT, step, tool } from './support/steps.mjs';

const EXAMPLES = join(ROOT, 'examples');

/** Debian's redis-server package is a system service and a link to this program, which acts on the name it is given. */
const DEBIAN_REDIS = '/usr/bin/redis-check-rdb';

installTools();
installAgents();
install("Installing the examples' dependencies", EXAMPLES);
step('Type-checking the examples', [tool('tsc'), '--project', EXAMPLES]);

const REDIS_SERVER = findRedis() ?? installRedis();
const checks = [...loopbackOnly(), process.execPath, '--test-reporter=spec', '__test__/examples/outcomes.mjs'];
const passed = withScratchEnvironment(process.execPath, (env) =>
  attempt('Running the examples', checks, { env: { ...env, REDIS_SERVER } }),
);
process.exitCode = passed ? 0 : 1;

function findRedis() {
  const folders = process.env.PATH?.split(delimiter) ?? [];
  return folders.map((folder) => join(folder, 'redis-server')).find((path) => existsSync(path));
}

function installRedis() {
  if (!existsSync(DEBIAN_REDIS)) {
    if (process.getuid?.() !== 0 || spawnSync('apt-get', ['--version']).error) {
      throw new Error('the examples need redis-server on PATH, and it can be installed here only by root on Debian');
    }
    const env = { ...process.env, DEBIAN_FRONTEND: 'noninteractive' };
    step('Updating the list of packages', ['apt-get', 'update', '-qq']);
    step('Installing Redis, without its service', ['apt-get', 'install', '-y', '-qq', 'redis-tools'], { env });
  }
  const link = join(EXAMPLES, 'node_modules/.bin/redis-server');
  rmSync(link, { force: true });
  symlinkSync(DEBIAN_REDIS, link);
  return link;
}

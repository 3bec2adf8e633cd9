// Installs hostrun into an empty folder, in each of the ways that a user can.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import { cpSync, createReadStream, existsSync, mkdirSync, readdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { delimiter, join } from 'node:path';

import { execute, PACKAGES, readManifest, ROOT } from './tools.mjs';

const QUIET = ['--no-audit', '--no-fund', '--no-update-notifier', '--loglevel=error'];
const { version } = readManifest('.');

export const TARBALL = join(PACKAGES, `hostrun-${version}.tgz`);

/**
 * Installs the release's tarball with nothing to compile with, and lets npm choose among the platform packages.
 * @param {string} folder
 * @param {string} platform The one that it should choose.
 * @param {string[]} [flags]
 */
export async function installTarball(folder, platform, flags = []) {
  makeProject(folder);
  const registry = await servePlatformPackages();
  try {
    const env = { PATH: onlyPrograms(join(folder, '.path'), ['node', 'npm']), HOME: join(folder, '.home') };
    await execute('npm', ['install', TARBALL, `--registry=${registry.url}`, ...flags, ...QUIET], { cwd: folder, env });
  } finally {
    registry.close();
  }
  assert.deepEqual(readdirSync(join(folder, 'node_modules/@hostrun')), [`binding-${platform}`]);
  assert.equal(readManifest(join(folder, 'node_modules/hostrun')).scripts, undefined);
}

/**
 * Installs the checkout's last commit, which npm clones and builds.
 * @param {string} folder
 */
export async function installFromGit(folder) {
  makeProject(folder);
  const commit = (await execute('git', ['rev-parse', 'HEAD'])).trim();
  await execute('npm', ['install', `git+file://${ROOT}#${commit}`, ...QUIET], { cwd: folder });
}

/** @param {string} folder */
function makeProject(folder) {
  cpSync(new URL('consumer', import.meta.url), folder, { recursive: true });
  writeFileSync(join(folder, 'package.json'), '{ "private": true }\n');
}

/**
 * Makes a folder that can be a whole PATH.
 * @param {string} folder
 * @param {string[]} programs
 * @returns {string}
 */
function onlyPrograms(folder, programs) {
  mkdirSync(folder);
  for (const program of programs) {
    const found = process.env.PATH?.split(delimiter).find((candidate) => existsSync(join(candidate, program)));
    assert.ok(found, `${program} is not on PATH`);
    symlinkSync(join(found, program), join(folder, program));
  }
  return folder;
}

/**
 * As much of a registry as npm needs to find the platform packages that have been built.
 * @returns {Promise<{ url: string, close(): void }>}
 */
async function servePlatformPackages() {
  const server = createServer((request, response) => {
    const [, platform, isTarball] = decodeURIComponent(request.url ?? '').match(/^\/@hostrun\/binding-([\w-]+)(\.tgz)?$/) ?? [];
    const file = join(PACKAGES, `hostrun-binding-${platform}-${version}.tgz`);
    if (!existsSync(file)) return void response.writeHead(404).end('{}');
    if (isTarball) return void createReadStream(file).pipe(response);
    const manifest = readManifest(join('npm', platform));
    const versions = { [version]: { ...manifest, dist: { tarball: `${url}/${manifest.name}.tgz` } } };
    response.end(JSON.stringify({ name: manifest.name, 'dist-tags': { latest: version }, versions }));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const url = `http://127.0.0.1:${/** @type {import('node:net').AddressInfo} */ (server.address()).port}`;
  return { url, close: () => void server.close() };
}

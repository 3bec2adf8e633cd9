// Installs hostrun into an empty folder, in each of the ways that a user can.
import assert from 'node:assert/strict';
import { execFile, execFileSync } from 'node:child_process';
import { once } from 'node:events';
import {
  cpSync,
  createReadStream,
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs';
import { createServer } from 'node:http';
import { basename, join } from 'node:path';
import { promisify } from 'node:util';

import { ROOT, step } from '../support/steps.mjs';
import { PLATFORMS } from './cross.mjs';
import { NOTICES } from './notices.mjs';
import { PACKAGES, readManifest, tarballOf } from './packages.mjs';

const QUIET = ['--no-audit', '--no-fund', '--no-update-notifier'];

/** Optimizing takes minutes, and the checkout's own build has shown that it works. */
const UNOPTIMIZED = {
  CARGO_PROFILE_RELEASE_OPT_LEVEL: '0',
  CARGO_PROFILE_RELEASE_LTO: 'off',
  CARGO_PROFILE_RELEASE_CODEGEN_UNITS: '16',
};

const npm = (/** @type {string[]} */ args, /** @type {{ cwd: string, env?: NodeJS.ProcessEnv }} */ options) =>
  promisify(execFile)('npm', [...args, ...QUIET, '--loglevel=warn'], options);

/**
 * Installs the release's tarball with nothing to compile with, and lets npm choose among the platform packages.
 * @param {string} cwd
 * @param {string} platform
 */
export async function installTarball(cwd, platform, packages = PACKAGES) {
  console.error(`\n▸ Installing the tarball for ${platform}`);
  const [os, cpu] = platform.split('-');
  makeProject(cwd);
  const registry = await servePlatformPackages(packages);
  const env = { PATH: pathWithOnly(['node', 'npm'], join(cwd, '.bin')), HOME: join(cwd, '.home') };
  const args = ['install', tarballOf('hostrun', packages), `--registry=${registry.url}`, `--os=${os}`, `--cpu=${cpu}`];
  const { stderr } = await npm(args, { cwd, env }).finally(registry.close);
  assert.equal(stderr, '', 'npm has a warning');
  assert.deepEqual(readdirSync(join(cwd, 'node_modules/@hostrun')), [`binding-${platform}`]);
  const notices = readFileSync(join(cwd, 'node_modules/@hostrun', `binding-${platform}`, NOTICES), 'utf8');
  assert.ok(/^ring \d.*^webpki-roots \d.*Community Data License/ms.test(notices), "the crates' licences are missing");
  assert.equal(readManifest(join(cwd, 'node_modules/hostrun')).scripts, undefined);
}

/**
 * Installs what `npm pack` makes of the checkout. It packs a copy, whose build script does nothing, and so uses the
 * last build.
 * @param {string} cwd
 */
export async function installPacked(cwd) {
  console.error('\n▸ Installing the tarball of npm pack');
  const copy = `${cwd}-checkout`;
  const binaries = readdirSync(ROOT).filter((name) => name.endsWith('.node'));
  assert.notDeepEqual(binaries, [], 'run `npm run build` first');
  for (const name of ['package.json', 'dist', 'index.js', 'index.d.ts', ...binaries]) {
    cpSync(join(ROOT, name), join(copy, name), { recursive: true });
  }
  mkdirSync(join(copy, 'scripts'));
  writeFileSync(join(copy, 'scripts/build.mjs'), '');
  await npm(['pack', '--json'], { cwd: copy });
  const [before, after] = [ROOT, copy].map((folder) => readFileSync(join(folder, 'package.json'), 'utf8'));
  assert.equal(after, before, 'packing has changed package.json');

  makeProject(cwd);
  const env = { PATH: process.env.PATH, HOME: join(cwd, '.home') };
  const { stderr } = await npm(['install', '--offline', join(copy, basename(tarballOf('hostrun')))], { cwd, env });
  assert.equal(stderr, '', 'npm has a warning');
  // An npm before those that warn of it would let this pass.
  assert.ok(!Object.hasOwn(Object(readManifest(join(cwd, 'node_modules/hostrun')).scripts), 'prepare'));
}

/**
 * Installs the checkout's last commit, which npm clones and builds.
 * @param {string} cwd
 */
export function installFromGit(cwd) {
  makeProject(cwd);
  const commit = execFileSync('git', ['rev-parse', 'HEAD'], { cwd: ROOT, encoding: 'utf8' }).trim();
  step('Installing from git', ['npm', 'install', `git+file://${ROOT}#${commit}`, ...QUIET, '--loglevel=error'], {
    cwd,
    env: { ...process.env, ...UNOPTIMIZED },
  });
}

/** @param {string} folder */
function makeProject(folder) {
  cpSync(new URL('consumer', import.meta.url), folder, { recursive: true });
  writeFileSync(join(folder, 'package.json'), '{ "private": true }\n');
}

/**
 * @param {string[]} programs
 * @param {string} folder
 */
function pathWithOnly(programs, folder) {
  mkdirSync(folder);
  for (const program of programs) {
    symlinkSync(
      execFileSync('sh', ['-c', 'command -v "$0"', program], { encoding: 'utf8' }).trim(),
      join(folder, program),
    );
  }
  return folder;
}

/**
 * As much of a registry as npm needs to find the platform packages that have been built.
 * @param {string} packages
 */
async function servePlatformPackages(packages) {
  const manifests = Object.keys(PLATFORMS).map((platform) => readManifest(`npm/${platform}`));
  const server = createServer((request, response) => {
    const path = decodeURIComponent(request.url ?? '');
    const manifest = manifests.find(({ name }) => path.startsWith(`/${name}`) && existsSync(tarballOf(name, packages)));
    if (!manifest) return void response.writeHead(404).end('{}');
    const { name, version } = manifest;
    if (path.endsWith('.tgz')) return void createReadStream(tarballOf(name, packages)).pipe(response);
    const dist = { tarball: `http://${request.headers.host}/${name}.tgz` };
    response.end(
      JSON.stringify({ name, 'dist-tags': { latest: version }, versions: { [version]: { ...manifest, dist } } }),
    );
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const { port } = /** @type {import('node:net').AddressInfo} */ (server.address());
  return { url: `http://127.0.0.1:${port}`, close: () => void server.close() };
}

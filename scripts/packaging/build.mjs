// Builds the packages of a release, from Linux x64, into target/packages. It publishes nothing.
//
//   node scripts/packaging/build.mjs [linux-x64-gnu linux-arm64-gnu darwin-x64 darwin-arm64]
import { cpSync, mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';

import { buildAddon, PLATFORMS } from './cross.mjs';
import { execute, fromLockfile, PACKAGES, readManifest, ROOT } from './tools.mjs';

const { scripts: _scripts, devDependencies: _tools, napi, ...manifest } = readManifest('.');
const { GITHUB_SERVER_URL, GITHUB_REPOSITORY } = process.env;

/** npm accepts provenance only from the repository that a package names. */
const origin = GITHUB_REPOSITORY && { repository: { type: 'git', url: `git+${GITHUB_SERVER_URL}/${GITHUB_REPOSITORY}.git` } };

const names = process.argv.length > 2 ? process.argv.slice(2) : Object.keys(PLATFORMS);
const unknown = names.find((name) => !Object.hasOwn(PLATFORMS, name));
if (unknown) throw new Error(`${unknown} is not one of: ${Object.keys(PLATFORMS).join(', ')}`);

rmSync(PACKAGES, { recursive: true, force: true });
await packMain();
for (const name of names) await packPlatform(name);

/** Without scripts, so that installing it runs nothing, and without a binary, which npm picks for the platform. */
async function packMain() {
  const files = manifest.files.filter((/** @type {string} */ pattern) => pattern !== '*.node');
  const platforms = Object.keys(PLATFORMS).map((name) => [`${napi.packageName}-${name}`, manifest.version]);
  const folder = stage('hostrun', { ...manifest, files, optionalDependencies: Object.fromEntries(platforms) });
  for (const file of ['README.md', 'index.js', 'index.d.ts']) cpSync(join(ROOT, file), join(folder, file));
  await execute(join(await fromLockfile('.'), 'tsc'), ['--outDir', join(folder, 'dist')]);
  await pack(folder);
}

/** @param {string} name */
async function packPlatform(name) {
  const platform = readManifest(join('npm', name));
  if (platform.version !== manifest.version) throw new Error(`npm/${name} has another version: run \`npx napi version\``);
  const folder = stage(name, platform);
  cpSync(join(ROOT, 'npm', name, 'README.md'), join(folder, 'README.md'));
  writeFileSync(join(folder, platform.main), readFileSync(await buildAddon(name)));
  await pack(folder);
}

/**
 * @param {string} name
 * @param {object} fields
 * @returns {string}
 */
function stage(name, fields) {
  const folder = join(PACKAGES, name);
  mkdirSync(folder, { recursive: true });
  writeFileSync(join(folder, 'package.json'), `${JSON.stringify({ ...fields, ...origin }, null, 2)}\n`);
  cpSync(join(ROOT, 'LICENSE'), join(folder, 'LICENSE'));
  return folder;
}

/** @param {string} folder */
async function pack(folder) {
  const tarball = await execute('npm', ['pack', '--silent', '--pack-destination', PACKAGES], { cwd: folder });
  console.log(`Packed ${tarball.trim()}`);
}

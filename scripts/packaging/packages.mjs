// Packs a release into target/packages: hostrun itself, and one package for each platform's binary.
import { cpSync, mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';

import { compile, installTools, ROOT, step } from '../support/steps.mjs';
import { buildAddon, PLATFORMS } from './cross.mjs';

export const PACKAGES = join(ROOT, 'target/packages');

/**
 * @param {string} folder Absolute, or relative to the checkout.
 * @returns {{ name: string, version: string, main: string, files: string[], [field: string]: unknown }}
 */
export const readManifest = (folder) => JSON.parse(readFileSync(resolve(ROOT, folder, 'package.json'), 'utf8'));

const { scripts: _scripts, devDependencies: _tools, napi: _napi, ...manifest } = readManifest('.');

/** @param {string} name A package's name. */
export const tarballOf = (name) => join(PACKAGES, `${name.replace('@', '').replace('/', '-')}-${manifest.version}.tgz`);

/** @param {string[]} platforms */
export function buildPackages(platforms) {
  rmSync(PACKAGES, { recursive: true, force: true });
  packMain();
  platforms.forEach(packPlatform);
}

/** Without scripts, so that installing it runs nothing, and without a binary, which npm picks for the platform. */
function packMain() {
  const files = manifest.files.filter((pattern) => pattern !== '*.node');
  const binaries = Object.keys(PLATFORMS).map((platform) => [readManifest(`npm/${platform}`).name, manifest.version]);
  const folder = stage('hostrun', { ...manifest, files, optionalDependencies: Object.fromEntries(binaries) });
  for (const file of ['README.md', ...files.filter((name) => name !== 'dist')]) {
    cpSync(join(ROOT, file), join(folder, file), { recursive: true });
  }
  installTools();
  compile(join(folder, 'dist'));
  pack(folder);
}

/** @param {string} platform */
function packPlatform(platform) {
  const fields = readManifest(`npm/${platform}`);
  if (fields.version !== manifest.version)
    throw new Error(`npm/${platform} has another version: run \`npx napi version\``);
  const folder = stage(platform, fields);
  cpSync(join(ROOT, 'npm', platform, 'README.md'), join(folder, 'README.md'));
  cpSync(buildAddon(platform), join(folder, fields.main));
  pack(folder);
}

/**
 * @param {string} name
 * @param {object} fields
 */
function stage(name, fields) {
  // npm accepts provenance only from the repository that a package names.
  const { GITHUB_SERVER_URL: server, GITHUB_REPOSITORY: path } = process.env;
  const origin = path && { repository: { type: 'git', url: `git+${server}/${path}.git` } };
  const folder = join(PACKAGES, name);
  mkdirSync(folder, { recursive: true });
  writeFileSync(join(folder, 'package.json'), `${JSON.stringify({ ...fields, ...origin }, null, 2)}\n`);
  cpSync(join(ROOT, 'LICENSE'), join(folder, 'LICENSE'));
  return folder;
}

/** @param {string} cwd */
function pack(cwd) {
  step(`Packing ${readManifest(cwd).name}`, ['npm', 'pack', '--loglevel=warn', '--pack-destination', PACKAGES], {
    cwd,
  });
}

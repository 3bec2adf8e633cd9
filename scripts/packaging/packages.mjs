// Packs a release into target/packages: hostrun itself, and one package for each platform's binary.
import { cpSync, mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';

import { compile, installTools, ROOT, step } from '../support/steps.mjs';
import { addonOf, buildAddons, PLATFORMS } from './cross.mjs';
import { NOTICES, noticesFor } from './notices.mjs';

export const PACKAGES = join(ROOT, 'target/packages');

/**
 * @param {string} folder Absolute, or relative to the checkout.
 * @returns {{ name: string, version: string, main: string, files: string[], [field: string]: unknown }}
 */
export const readManifest = (folder) => JSON.parse(readFileSync(resolve(ROOT, folder, 'package.json'), 'utf8'));

const { scripts: _scripts, devDependencies: _tools, napi: _napi, ...manifest } = readManifest('.');

/** @param {string} name A package's name. */
export const tarballOf = (name, packages = PACKAGES) =>
  join(packages, `${name.replace('@', '').replace('/', '-')}-${manifest.version}.tgz`);

/**
 * @param {string[]} platforms
 * @param {import('./cross.mjs').Profile} profile
 */
export function buildPackages(platforms, profile = 'release', packages = PACKAGES) {
  rmSync(packages, { recursive: true, force: true });
  packMain(join(packages, 'hostrun'));
  buildAddons(platforms, profile);
  for (const platform of platforms) packPlatform(join(packages, platform), platform, addonOf(platform, profile));
}

/**
 * Without scripts, so that installing it runs nothing, and without a binary, which npm picks for the platform.
 * @param {string} folder
 */
function packMain(folder) {
  const files = manifest.files.filter((pattern) => pattern !== '*.node');
  const binaries = Object.keys(PLATFORMS).map((platform) => [readManifest(`npm/${platform}`).name, manifest.version]);
  stage(folder, { ...manifest, files, optionalDependencies: Object.fromEntries(binaries) });
  for (const file of ['README.md', ...files.filter((name) => name !== 'dist')]) {
    cpSync(join(ROOT, file), join(folder, file), { recursive: true });
  }
  installTools();
  compile(join(folder, 'dist'));
  pack(folder);
}

/** @param {string} folder @param {string} platform @param {string} addon */
function packPlatform(folder, platform, addon) {
  const fields = readManifest(`npm/${platform}`);
  if (fields.version !== manifest.version)
    throw new Error(`npm/${platform} has another version: run \`npx napi version\``);
  stage(folder, { ...fields, files: [...fields.files, NOTICES] });
  writeFileSync(join(folder, NOTICES), noticesFor(PLATFORMS[platform] ?? ''));
  cpSync(join(ROOT, 'npm', platform, 'README.md'), join(folder, 'README.md'));
  cpSync(addon, join(folder, fields.main));
  pack(folder);
}

/**
 * @param {string} folder
 * @param {object} fields
 */
function stage(folder, fields) {
  // npm accepts provenance only from the repository that a package names.
  const { GITHUB_SERVER_URL: server, GITHUB_REPOSITORY: path } = process.env;
  const origin = path && { repository: { type: 'git', url: `git+${server}/${path}.git` } };
  mkdirSync(folder, { recursive: true });
  writeFileSync(join(folder, 'package.json'), `${JSON.stringify({ ...fields, ...origin }, null, 2)}\n`);
  cpSync(join(ROOT, 'LICENSE'), join(folder, 'LICENSE'));
}

/** @param {string} cwd */
function pack(cwd) {
  step(`Packing ${readManifest(cwd).name}`, ['npm', 'pack', '--loglevel=warn', '--pack-destination', '..'], {
    cwd,
  });
}

// Checks that what would be published installs and works. It runs on Debian for x64, and installs what else it needs.
//
//   node scripts/packaging/check.mjs [CHECK…]
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { cpSync, mkdtempSync, readFileSync, realpathSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { delimiter, dirname, join } from 'node:path';

import { loopbackOnly, withScratchEnvironment } from '../support/offline.mjs';
import { AGENTS, install, installAgents, installTools, ROOT, step, tool } from '../support/steps.mjs';
import { runKeeperOnArm64 } from './arm64.mjs';
import { GLIBC, lint, typeCheck } from './cross.mjs';
import { installFromGit, installPacked, installTarball } from './install.mjs';
import { buildPackages, PACKAGES, tarballOf } from './packages.mjs';
import { chosenAmong, fromCondaForge } from './tools.mjs';

const BUN = join(AGENTS, 'node_modules/.bin/bun');
const TOOLS = join(ROOT, 'scripts/packaging/node_modules');
const DENO = [join(TOOLS, '@deno/linux-x64-glibc/deno'), 'run', '--allow-all'];
const LINUX = ['linux-x64-gnu', 'linux-arm64-gnu'];

const scratch = realpathSync(mkdtempSync(join(tmpdir(), 'hostrun-packaging-')));
process.on('exit', () => rmSync(scratch, { recursive: true, force: true }));

/** In order. From `manifest` to `arm64` they need what `build` leaves in target/packages. */
const CHECKS = {
  workflow() {
    const programs = fromCondaForge('actionlint', ['actionlint=1.7.12', 'shellcheck']);
    step('Linting the workflow', [join(programs, 'actionlint'), '-shellcheck', join(programs, 'shellcheck')]);
  },

  types() {
    typeCheck(['darwin-arm64', 'linux-x64-musl']);
    lint(['win32-x64-msvc']);
  },

  build() {
    buildPackages(LINUX);
    for (const platform of LINUX) {
      const needs = execFileSync('readelf', ['--version-info', join(PACKAGES, platform, `hostrun.${platform}.node`)]);
      const minors = [...String(needs).matchAll(/GLIBC_2\.(\d+)/g)].map(([, minor]) => Number(minor));
      assert.equal(`2.${Math.max(...minors)}`, GLIBC, `the newest glibc that ${platform} needs`);
    }
  },

  manifest() {
    installPackagingTools();
    step('Running publint', [join(TOOLS, '.bin/publint'), '--strict', tarballOf('hostrun')]);
    step('Running attw', [join(TOOLS, '.bin/attw'), '--format=ascii', tarballOf('hostrun')]);
  },

  async tarball() {
    const project = join(scratch, 'tarball');
    await installTarball(project, 'linux-x64-gnu');
    useOnEveryRuntime(project);
    useCommand(project);
    testWithVitest(project);
    compileConsumer(project);
    bundle(project);
    runAsExecutable(project);
  },

  async arm64() {
    const project = join(scratch, 'arm64');
    await installTarball(project, 'linux-arm64-gnu');
    runKeeperOnArm64(project);
  },

  async pack() {
    const cwd = join(scratch, 'pack');
    await installPacked(cwd);
    step('Using it', [...loopbackOnly(), process.execPath, 'keeper.mjs', 'x64'], { cwd });
    useCommand(cwd);
  },

  git() {
    const project = join(scratch, 'git');
    installFromGit(project);
    useOnEveryRuntime(project);
  },
};

const chosen = chosenAmong(Object.keys(CHECKS));
const passed = [];
for (const name of chosen) {
  const start = Date.now();
  await CHECKS[/** @type {keyof typeof CHECKS} */ (name)]();
  passed.push(`${name} (${Math.round((Date.now() - start) / 1000)} s)`);
}
console.error(`\n✓ Packaging checks passed: ${passed.join(', ')}`);

function installPackagingTools() {
  install('Installing publint, attw, esbuild, vitest and Deno', dirname(TOOLS));
}

/** @param {string} cwd */
function useOnEveryRuntime(cwd) {
  installAgents();
  installPackagingTools();
  const node = (/** @type {number} */ major) => join(fromCondaForge('node', [`nodejs=${major}`]), 'node');
  const runtimes = { 'Node 20': [node(20)], 'Node 24': [node(24)], Bun: [BUN], Deno: DENO };
  for (const [name, runtime] of Object.entries(runtimes)) {
    withScratchEnvironment(process.execPath, (env) => {
      step(`Using it on ${name}`, [...loopbackOnly(), ...runtime, 'use.mjs', ROOT], { cwd, env });
    });
  }
}

/** @param {string} cwd */
function useCommand(cwd) {
  stepWithAgents('Using the command', [process.execPath, 'command.mjs'], cwd);
}

/**
 * Runs the manual's own sample, so that the two cannot differ.
 * @param {string} cwd
 */
function testWithVitest(cwd) {
  installPackagingTools();
  const sample = /```ts\n(.*?)```/s.exec(readFileSync(join(ROOT, 'docs/testing.md'), 'utf8'))?.[1] ?? '';
  writeFileSync(join(cwd, 'agent.test.ts'), sample);
  symlinkSync(join(TOOLS, 'vitest'), join(cwd, 'node_modules/vitest'));
  stepWithAgents("Running the manual's test with vitest", [join(TOOLS, '.bin/vitest'), 'run', 'agent.test.ts'], cwd);
}

/**
 * A step that finds the real CLIs on its PATH, and has no login and no network.
 * @param {string} title
 * @param {string[]} argv
 * @param {string} cwd
 */
function stepWithAgents(title, argv, cwd) {
  installAgents();
  withScratchEnvironment(process.execPath, (env) => {
    const PATH = [join(AGENTS, 'node_modules/.bin'), env.PATH].join(delimiter);
    step(title, [...loopbackOnly(), ...argv], { cwd, env: { ...env, PATH } });
  });
}

/** @param {string} cwd */
function compileConsumer(cwd) {
  installTools();
  for (const name of ['@types/node', 'undici-types']) {
    cpSync(join(ROOT, 'node_modules', name), join(cwd, 'node_modules', name), { recursive: true });
  }
  const files = ['typed.cts', 'typed.mts'];
  for (const file of files) cpSync(join(cwd, 'typed.ts'), join(cwd, file));
  const strict = ['--strict', '--exactOptionalPropertyTypes', '--isolatedModules', '--noEmit', '--target', 'es2022'];
  const tsc = [tool('tsc'), ...strict, '--lib', 'es2022,esnext.disposable', '--types', 'node'];
  step('Compiling a consumer under node16', [...tsc, '--module', 'node16', ...files], { cwd });
  step(
    'Compiling a consumer under bundler',
    [...tsc, '--module', 'esnext', '--moduleResolution', 'bundler', 'typed.ts'],
    { cwd },
  );
}

/** @param {string} cwd */
function bundle(cwd) {
  const esbuild = [join(TOOLS, '.bin/esbuild'), 'bundled.mjs', '--bundle', '--platform=node', '--log-level=warning'];
  for (const [format, file] of Object.entries({ cjs: 'out/bundle.cjs', esm: 'out/bundle.mjs' })) {
    const flags = ['--external:hostrun', `--format=${format}`, `--outfile=${file}`];
    step(`Bundling as ${format} with esbuild`, [...esbuild, ...flags], { cwd });
    assert.equal(execFileSync(process.execPath, [file], { cwd, encoding: 'utf8' }), 'bundled function\n');
  }
}

/** @param {string} cwd */
function runAsExecutable(cwd) {
  const executable = join(scratch, 'executable');
  step('Compiling an executable with Bun', [BUN, 'build', '--compile', 'keeper.mjs', '--outfile', executable], { cwd });
  rmSync(cwd, { recursive: true });
  step('Running it, with its project deleted', [executable, 'x64'], { cwd: scratch });
}

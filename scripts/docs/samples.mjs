import { spawnSync } from 'node:child_process';
import { mkdirSync, mkdtempSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

import { AGENTS, ROOT, tool } from '../support/steps.mjs';

/** What a sample may import, besides Node's own modules. */
const PACKAGES = {
  hostrun: ROOT,
  '@types': join(ROOT, 'node_modules/@types'),
  '@anthropic-ai': join(AGENTS, 'node_modules/@anthropic-ai'),
  '@openai': join(AGENTS, 'node_modules/@openai'),
};

const compilerOptions = {
  target: 'es2022',
  lib: ['es2023', 'esnext.disposable'],
  module: 'node16',
  types: ['node'],
  strict: true,
  allowJs: true,
  checkJs: true,
  skipLibCheck: true,
  noEmit: true,
};

/**
 * Compiles each TypeScript and JavaScript sample as a module of its own, in a project that depends on hostrun.
 * @param {import('./pages.mjs').Page[]} pages
 * @returns {{ count: number, problems: string[] }}
 */
export function checkSamples(pages) {
  const samples = pages
    .flatMap((page) => page.samples.map((sample) => ({ ...sample, path: page.path })))
    .filter(({ language }) => /^([cm]?[jt]s|javascript|typescript)$/.test(language));
  const project = mkdtempSync(join(tmpdir(), 'hostrun-samples-'));
  try {
    mkdirSync(join(project, 'node_modules'));
    for (const [name, path] of Object.entries(PACKAGES)) symlinkSync(path, join(project, 'node_modules', name));
    writeFileSync(join(project, 'tsconfig.json'), JSON.stringify({ compilerOptions }));
    // The project does not install vitest, so a sample's calls to it go unchecked.
    writeFileSync(join(project, 'vitest.d.ts'), "declare module 'vitest';");
    for (const [index, sample] of samples.entries()) {
      // The padding makes the compiler's line numbers those of the page.
      const source = '\n'.repeat(sample.line) + sample.code.join('\n');
      writeFileSync(join(project, `${index}.${extensionOf(sample)}`), source);
    }

    const { status, stdout, stderr } = spawnSync(tool('tsc'), ['--pretty', 'false'], {
      cwd: project,
      encoding: 'utf8',
    });
    const report = `${stdout}${stderr}`.replaceAll(
      /^(\d+)\.\w+\((\d+),\d+\)/gm,
      (_, index, line) => `${samples[index]?.path}:${line}`,
    );
    return { count: samples.length, problems: status === 0 ? [] : [report.trimEnd()] };
  } finally {
    rmSync(project, { recursive: true, force: true });
  }
}

/** @param {import('./pages.mjs').Sample} sample */
function extensionOf({ language, code }) {
  const format = code.some((line) => /\brequire\(/.test(line)) ? 'c' : 'm';
  return format + (language.includes('j') ? 'js' : 'ts');
}

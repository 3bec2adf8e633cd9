// Builds the addon, its generated loader and types, and lib/. With --debug the addon is not optimized.
import { rmSync } from 'node:fs';
import { join } from 'node:path';

import { compile, installTools, ON_WINDOWS, ROOT, step, tool } from './support/steps.mjs';

const profile = process.argv.includes('--debug') ? [] : ['--release'];

/** Windows' addon lacks some exports that lib/ names, so the committed loader and types stay as they are. */
const generated = ON_WINDOWS ? ['--no-js', '--dts=target/windows.d.ts'] : [];

installTools();
const napi = [process.execPath, tool('napi'), 'build', '--platform', '--no-const-enum'];
step('Compiling the addon', [...napi, ...generated, ...profile, '--', '--locked']);
rmSync(join(ROOT, 'dist'), { recursive: true, force: true });
compile(join(ROOT, 'dist'));

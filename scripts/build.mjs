// Builds the addon, its generated loader and types, and lib/. With --debug the addon is not optimized.
import { rmSync } from 'node:fs';
import { join } from 'node:path';

import { compile, installTools, ROOT, step, tool } from './support/steps.mjs';

const profile = process.argv.includes('--debug') ? [] : ['--release'];

installTools();
step('Compiling the addon', [tool('napi'), 'build', '--platform', '--no-const-enum', ...profile, '--', '--locked']);
rmSync(join(ROOT, 'dist'), { recursive: true, force: true });
compile(join(ROOT, 'dist'));

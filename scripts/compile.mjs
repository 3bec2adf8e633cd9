// Compiles lib/ into a folder: declarations for every module, and CommonJS in few files, since each costs time to load.
//
//   node scripts/compile.mjs FOLDER
import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { createRequire } from 'node:module';
import { tmpdir } from 'node:os';
import { dirname, join, relative, resolve } from 'node:path';

import { rollup } from 'rollup';

import { ROOT, step, tool } from './support/steps.mjs';

const dist = resolve(process.argv[2] ?? '');
const modules = mkdtempSync(join(tmpdir(), 'hostrun-modules-'));
process.on('exit', () => rmSync(modules, { recursive: true, force: true }));

const MAIN = join(modules, 'index.js');
const ADDON = '\0addon';

/** A module that lib/ loads at first use is an entry of its own. Only the core, at the top of `dist`, has such calls. */
const lazyModules = /** @satisfies {import('rollup').Plugin} */ ({
  name: 'lazy modules',
  transform(code, importer) {
    return code.replaceAll(/require\('(\.\/[\w/-]+\.js)'\)/g, (_, specifier) => {
      const id = join(dirname(importer), specifier);
      const fileName = relative(modules, id);
      this.emitFile({ type: 'chunk', id, fileName, preserveSignature: 'allow-extension' });
      return `require('./${fileName}')`;
    });
  },
});

/** `native.ts` has the generated loader's names and types, and gets the values from `load.ts`. */
const addon = /** @satisfies {import('rollup').Plugin} */ ({
  name: 'addon',
  resolveId: (id, importer) => (id === '../index.js' && importer === join(modules, 'native.js') ? ADDON : null),
  load(id) {
    if (id !== ADDON) return null;
    const generated = readFileSync(join(ROOT, 'index.js'), 'utf8');
    const names = [...generated.matchAll(/^module\.exports\.(\w+) = nativeBinding\./gm)].map(([, name]) => name);
    // Under their own names they would make Rollup rename the public functions.
    const bindings = names.map((name) => `const addon_${name} = addon.${name}; export { addon_${name} as ${name} };`);
    return [`import { addon } from ${JSON.stringify(join(modules, 'load.js'))};`, ...bindings].join('\n');
  },
});

const asModules = [
  '--module',
  'preserve',
  '--moduleResolution',
  'bundler',
  '--removeComments',
  '--declaration',
  'false',
];
step('Compiling the declarations', [tool('tsc'), '--emitDeclarationOnly', '--outDir', dist]);
step('Compiling lib/', [tool('tsc'), ...asModules, '--noCheck', '--outDir', modules]);

/** @type {{ exports: Record<string, { default?: string }> }} */
const { exports } = createRequire(import.meta.url)('../package.json');
const entries = Object.values(exports).flatMap((entry) => entry.default?.match(/^\.\/dist\/(.*)\.js$/)?.[1] ?? []);
const bundle = await rollup({
  input: Object.fromEntries(entries.map((name) => [name, join(modules, `${name}.js`)])),
  external: /^node:/,
  plugins: [lazyModules, addon],
  onwarn(warning) {
    throw new Error(warning.message);
  },
});
await bundle.write({
  dir: dist,
  format: 'cjs',
  esModule: true,
  generatedCode: { preset: 'es2015', symbols: false },
  chunkFileNames: '[name].js',
  hoistTransitiveImports: false,
  // All that the main entry loads at once, and so all that the entries must share.
  manualChunks: { core: [MAIN] },
});

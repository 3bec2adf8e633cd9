// Checks the rules of docs/architecture.md about which code may know of which.
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';

import { ROOT } from './support/steps.mjs';

/** @type {{ rule: string, forbidden: RegExp, within: RegExp, except: RegExp }[]} */
const RULES = [
  {
    rule: "only os/, the keeper and the sandbox's backends use a platform's own APIs",
    forbidden: /\b(nix|libc|windows_sys|std::os)::/,
    within: /^src/,
    except: /^src\/(os\/(unix|windows)|keeper|process\/tree\/keeper|sandbox\/linux)\//,
  },
  {
    rule: "only a platform's trees and sandboxes reach into it",
    forbidden: /\bos::(unix|windows)\b/,
    within: /^src/,
    except: /^src\/(os|process\/tree|sandbox\/linux)\//,
  },
  { rule: 'only binding/ imports napi', forbidden: /\bnapi(_derive)?::/, within: /^src/, except: /^src\/binding\// },
  { rule: 'the core does not import compat/', forbidden: /\bcompat(::|\/.*\.js)/, within: /./, except: /\/compat\// },
  {
    rule: 'only its own folder and the registry know an agent',
    forbidden: /\b(claude|codex)::|"(claude|codex)"|\b(Claude|Codex)\w*(::| \{|\()/,
    within: /^src/,
    except: /\/compat\/|^src\/agent\/(claude\/|codex\/|registry\.rs|properties\.rs)/,
  },
  {
    rule: 'the command uses only the public API',
    forbidden: /from '\.\.\/(?!(index|windows)\.js')/,
    within: /^lib\/cli\//,
    except: /^$/,
  },
  {
    rule: 'only the addon starts processes',
    forbidden: /'(node:)?child_process'|Bun\.spawn/,
    within: /^lib/,
    except: /^$/,
  },
];

/** By its path from the root, each file without its comments. */
const sources = new Map(
  ['src', 'lib']
    .flatMap((top) => readdirSync(join(ROOT, top), { recursive: true }).map((path) => join(top, String(path))))
    .filter((path) => /\.(rs|ts)$/.test(path))
    .map((path) => [path, readFileSync(join(ROOT, path), 'utf8').replace(/^\s*(\/\/|\/?\*).*$/gm, '')]),
);

const imports = new Map(
  [...sources].map(([path, code]) => [path, path.endsWith('.ts') ? importsOf(path, code) : usesOf(path, code)]),
);

const breaches = [...sources].flatMap(([path, code]) => [
  ...RULES.filter(
    ({ forbidden, within, except }) => within.test(path) && !except.test(path) && forbidden.test(code),
  ).map(({ rule }) => `${path}: ${rule}`),
  ...(imports.get(path) ?? [])
    .filter((other) => path < other && dirname(path) !== dirname(other) && imports.get(other)?.includes(path))
    .map((other) => `${path}: it and ${other} import each other`),
]);
for (const breach of new Set(breaches)) console.error(breach);
process.exitCode = breaches.length === 0 ? 0 : 1;

/** @param {string} path @param {string} code */
function importsOf(path, code) {
  return [...code.matchAll(/from '(\.[^']*)\.js'/g)].map(([, name]) => join(dirname(path), `${name}.ts`));
}

/** @param {string} path @param {string} code */
function usesOf(path, code) {
  const parent = path.endsWith('mod.rs') ? dirname(dirname(path)) : dirname(path);
  return [...code.matchAll(/^(?:pub )?use (crate|super)::((?:\w+::)*)([^;]+);/gm)].flatMap(
    ([, from, modules = '', names = '']) => {
      const module = join(from === 'crate' ? 'src' : parent, ...modules.split('::'));
      return (names.match(/\w+/g) ?? []).map((name) => fileOf(module, name));
    },
  );
}

/**
 * The file that declares a module's item, also where the module only exports it again.
 * @param {string} module @param {string} name @returns {string}
 */
function fileOf(module, name) {
  const file = (/** @type {string} */ path) =>
    [`${path}.rs`, `${path}/mod.rs`].find((it) => existsSync(join(ROOT, it)));
  const own = file(module) ?? module;
  const source = new RegExp(`^pub use (\\w+)::[^;]*\\b${name}\\b`, 'm').exec(sources.get(own) ?? '')?.[1];
  return file(join(module, name)) ?? (source && source !== 'crate' ? fileOf(join(module, source), name) : own);
}

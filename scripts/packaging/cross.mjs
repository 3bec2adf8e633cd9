// Compiles for every platform from Linux: Rust has each standard library, and zig links without any SDK.
import { mkdirSync, writeFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { delimiter, join } from 'node:path';

import { step } from '../support/steps.mjs';
import { CACHE, fromCondaForge } from './tools.mjs';

const RUST_VERSION = '1.94.0';
const ZIG_VERSION = '0.15.2';

/** @typedef {{ rust: string, zig: string }} Platform Its target, as each of the two names it. */

/**
 * By the name of its folder in npm/. Zig's name for a target holds the oldest glibc or macOS that the binary loads on.
 * @type {Record<string, Platform>}
 */
export const PLATFORMS = {
  'linux-x64-gnu': { rust: 'x86_64-unknown-linux-gnu', zig: 'x86_64-linux-gnu.2.17' },
  'linux-arm64-gnu': { rust: 'aarch64-unknown-linux-gnu', zig: 'aarch64-linux-gnu.2.17' },
  'darwin-x64': { rust: 'x86_64-apple-darwin', zig: 'x86_64-macos.11.0' },
  'darwin-arm64': { rust: 'aarch64-apple-darwin', zig: 'aarch64-macos.11.0' },
};

const TARGET_FOLDER = join(CACHE, 'target');

/**
 * Builds a platform's addon for release, and returns its path.
 * @param {string} name
 */
export function buildAddon(name) {
  const { rust } = /** @type {Platform} */ (PLATFORMS[name]);
  cargo(`Building for ${name}`, ['build', '--release', '--lib', '--locked', '--target', rust]);
  return join(TARGET_FOLDER, rust, 'release', name.startsWith('darwin') ? 'libhostrun.dylib' : 'libhostrun.so');
}

/**
 * @param {string} title
 * @param {string[]} args
 */
export function cargo(title, args) {
  const targets = Object.values(PLATFORMS);
  const specs = ['rust', ...targets.map(({ rust }) => `rust-std-${rust}`)].map((name) => `${name}=${RUST_VERSION}`);
  const zig = fromCondaForge('zig', [`zig=${ZIG_VERSION}`]);
  const env = {
    ...process.env,
    ...Object.fromEntries(targets.map(linkerVariable)),
    PATH: [fromCondaForge('rust', specs), zig, process.env.PATH].join(delimiter),
    CARGO_TARGET_DIR: TARGET_FOLDER,
    // Panic messages name source files, and would publish where the builder keeps them.
    CARGO_ENCODED_RUSTFLAGS: `--remap-path-prefix=${homedir()}=~`,
    ZIG_GLOBAL_CACHE_DIR: join(CACHE, 'zig-objects'),
    // Without this, rustc looks for Xcode and warns.
    SDKROOT: join(zig, '../lib/zig/libc/darwin'),
  };
  step(title, ['cargo', '--quiet', ...args], { env });
}

/**
 * Writes the script that makes zig a target's linker, and returns the variable that tells cargo of it.
 * @param {Platform} platform
 * @returns {[string, string]}
 */
function linkerVariable({ rust, zig }) {
  // A macOS library records a name for itself, which would otherwise be the path of the build.
  const flags = zig.includes('macos') ? '-Wl,-install_name,@rpath/libhostrun.dylib' : '';
  // Left out: a list of exports, which zig cannot read; leave to have undefined symbols, since napi looks its own up
  // at run time and any other is a mistake; and iconv, which the libc crate names and nothing calls.
  const script = `#!/bin/sh
for argument; do
  shift
  case $argument in
    -Wl,-exported_symbols_list | -Wl,/*/list | -Wl | -undefined | dynamic_lookup | -liconv) ;;
    *) set -- "$@" "$argument" ;;
  esac
done
exec zig cc -target ${zig} ${flags} "$@"
`;
  const path = join(CACHE, 'linkers', `${zig}-gcc`);
  mkdirSync(join(CACHE, 'linkers'), { recursive: true });
  writeFileSync(path, script, { mode: 0o755 });
  return [`CARGO_TARGET_${rust.toUpperCase().replaceAll('-', '_')}_LINKER`, path];
}

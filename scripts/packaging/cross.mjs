// Compiles for every platform from Linux: Rust has each standard library, and zig has stubs of glibc and of libSystem.
import { mkdirSync, writeFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { delimiter, join } from 'node:path';

import { step } from '../support/steps.mjs';
import { CACHE, fromCondaForge } from './tools.mjs';

const RUST_VERSION = '1.94.0';
const ZIG_VERSION = '0.15.2';

/** The oldest that the binaries load on. */
export const GLIBC = '2.17';
const MACOS = '11.0';

/**
 * Rust's target for each folder of npm/.
 * @type {Record<string, string>}
 */
export const PLATFORMS = {
  'linux-x64-gnu': 'x86_64-unknown-linux-gnu',
  'linux-arm64-gnu': 'aarch64-unknown-linux-gnu',
  'darwin-x64': 'x86_64-apple-darwin',
  'darwin-arm64': 'aarch64-apple-darwin',
};

/**
 * Zig's own linker would export every symbol. Left out are libraries that are part of libSystem or never called, and
 * the leave to have undefined symbols: napi looks its own up at run time, so any other is a mistake.
 */
const MACOS_LINKER = `for argument; do
  shift
  case $argument in
    -lc | -lm | -liconv | -Wl | -undefined | dynamic_lookup) ;;
    *) set -- "$@" "$argument" ;;
  esac
done
exec rust-lld -flavor darwin -L "$SDKROOT" -install_name @rpath/libhostrun.dylib "$@"`;

const TARGET_FOLDER = join(CACHE, 'target');

/**
 * Builds a platform's addon for release, and returns its path.
 * @param {string} name
 */
export function buildAddon(name) {
  const rust = /** @type {string} */ (PLATFORMS[name]);
  cargo(`Building for ${name}`, ['build', '--release', '--lib', '--locked', '--target', rust]);
  return join(TARGET_FOLDER, rust, 'release', name.startsWith('darwin') ? 'libhostrun.dylib' : 'libhostrun.so');
}

/**
 * @param {string} title
 * @param {string[]} args
 */
export function cargo(title, args) {
  const targets = Object.values(PLATFORMS);
  const specs = ['rust', ...targets.map((rust) => `rust-std-${rust}`)].map((name) => `${name}=${RUST_VERSION}`);
  const zig = fromCondaForge('zig', [`zig=${ZIG_VERSION}`]);
  const env = {
    ...process.env,
    ...Object.fromEntries(targets.map(linkerVariable)),
    PATH: [fromCondaForge('rust', specs), zig, process.env.PATH].join(delimiter),
    CARGO_TARGET_DIR: TARGET_FOLDER,
    // Panic messages name source files, and would publish where the builder keeps them.
    CARGO_ENCODED_RUSTFLAGS: `--remap-path-prefix=${homedir()}=~`,
    ZIG_GLOBAL_CACHE_DIR: join(CACHE, 'zig-objects'),
    MACOSX_DEPLOYMENT_TARGET: MACOS,
    SDKROOT: join(zig, '../lib/zig/libc/darwin'),
  };
  step(title, ['cargo', '--quiet', ...args], { env });
}

/**
 * Writes the script that links for a target, and returns the variable that tells cargo of it.
 * @param {string} target
 * @returns {[string, string]}
 */
function linkerVariable(target) {
  const zigTarget = `${target.split('-')[0]}-linux-gnu.${GLIBC}`;
  // The end of the script's name tells rustc which kind of arguments it takes.
  const [name, script] = target.endsWith('darwin')
    ? ['macos-ld', MACOS_LINKER]
    : [`${zigTarget}-gcc`, `exec zig cc -target ${zigTarget} "$@"`];
  const path = join(CACHE, 'linkers', name);
  mkdirSync(join(CACHE, 'linkers'), { recursive: true });
  writeFileSync(path, `#!/bin/sh\n${script}\n`, { mode: 0o755 });
  return [`CARGO_TARGET_${target.toUpperCase().replaceAll('-', '_')}_LINKER`, path];
}

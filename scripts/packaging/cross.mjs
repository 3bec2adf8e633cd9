// Compiles for every platform from Linux: no SDK is needed, since zig has stubs of each system's libc.
import { cpSync, mkdirSync, writeFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { delimiter, dirname, join } from 'node:path';

import { step } from '../support/steps.mjs';
import { CACHE, cached, fromCondaForge } from './tools.mjs';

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
  'linux-x64-musl': 'x86_64-unknown-linux-musl',
  'linux-arm64-musl': 'aarch64-unknown-linux-musl',
  'darwin-x64': 'x86_64-apple-darwin',
  'darwin-arm64': 'aarch64-apple-darwin',
  // The name is the one that Node looks for. The DLL imports only Windows' own libraries, whatever linked it.
  'win32-x64-msvc': 'x86_64-pc-windows-gnullvm',
};

/** The targets whose standard library conda-forge lacks. */
const COMPILED_HERE = /(musl|gnullvm)$/;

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

/** Zig brings its own C runtime, and takes the list of exports as an input. napi looks Node's symbols up at run time. */
const WINDOWS_LINKER = `for argument; do
  shift
  case $argument in
    -Wl,*.def) set -- "$@" "\${argument#-Wl,}" ;;
    -lnode | -lmsvcrt | -lmingw32 | -lmingwex | -nolibc | --unwindlib=none | -nodefaultlibs) ;;
    *) set -- "$@" "$argument" ;;
  esac
done
exec zig cc -target x86_64-windows-gnu "$@"`;

const TARGET_FOLDER = process.env.CARGO_TARGET_DIR || join(CACHE, 'target');

/** @typedef {'release' | 'debug'} Profile */

/** @param {string[]} platforms @param {Profile} profile */
export function buildAddons(platforms, profile) {
  cargo('Building', platforms, profile === 'release' ? ['build', '--release'] : ['build']);
}

/**
 * Where `buildAddons` leaves one.
 * @param {string} platform @param {Profile} profile
 */
export function addonOf(platform, profile) {
  const file = { darwin: 'libhostrun.dylib', win32: 'hostrun.dll' }[platform.split('-')[0] ?? ''] ?? 'libhostrun.so';
  return join(TARGET_FOLDER, PLATFORMS[platform] ?? '', profile, file);
}

/** @param {string[]} platforms */
export function typeCheck(platforms) {
  cargo('Type-checking', platforms, ['check']);
}

/** `npm run lint` sees only the code for this system. @param {string[]} platforms */
export function lint(platforms) {
  cargo('Linting', platforms, ['clippy'], ['--', '-D', 'warnings']);
}

/**
 * One cargo serves all of them, since the last and longest part of each keeps only one core busy.
 * @param {string} title
 * @param {string[]} platforms
 * @param {string[]} args
 * @param {string[]} [last]
 */
function cargo(title, platforms, args, last = []) {
  const targets = platforms.map((platform) => PLATFORMS[platform] ?? '');
  const argv = ['cargo', ...args, '-q', '--locked', ...targets.map((target) => `--target=${target}`), ...last];
  step(`${title} for ${platforms.join(', ')}`, argv, { env: toolchainFor(targets) });
}

/** @param {string[]} targets */
function toolchainFor(targets) {
  const ready = Object.values(PLATFORMS).filter((target) => !COMPILED_HERE.test(target));
  const rust = fromCondaForge(
    'rust',
    ['rust', 'rust-src', ...ready.map((target) => `rust-std-${target}`)].map((name) => `${name}=${RUST_VERSION}`),
  );
  const zig = fromCondaForge('zig', [`zig=${ZIG_VERSION}`]);
  const flags = [
    // Panic messages name source files, and would publish where the builder keeps them.
    `--remap-path-prefix=${homedir()}=~`,
    // An addon shares its host's libc. Only musl's default differs.
    '-Ctarget-feature=-crt-static',
  ];
  const env = {
    ...process.env,
    ...Object.fromEntries(targets.flatMap((target) => [linkerVariable(target), ...compilerVariables(target)])),
    PATH: [rust, zig, process.env.PATH].join(delimiter),
    CARGO_TARGET_DIR: TARGET_FOLDER,
    CARGO_ENCODED_RUSTFLAGS: flags.join('\x1f'),
    // napi's build script insists on this file for Windows, though nothing is linked against it.
    LIBNODE_PATH: dirname(cachedFile('libnode.dll', '')),
    MACOSX_DEPLOYMENT_TARGET: MACOS,
    SDKROOT: join(zig, '../lib/zig/libc/darwin'),
    ZIG_GLOBAL_CACHE_DIR: join(CACHE, 'zig-objects'),
  };
  for (const target of targets) if (COMPILED_HERE.test(target)) addStandardLibrary(target, rust, env);
  return env;
}

/**
 * Compiles it from source, once. `-Zbuild-std` by itself would not serve the keeper, which is compiled outside cargo.
 * @param {string} target
 * @param {string} rust The folder of the toolchain's programs.
 * @param {NodeJS.ProcessEnv} env
 */
function addStandardLibrary(target, rust, env) {
  const built = cached('std', [target, rust], (cwd) => {
    // Link-time optimization needs bitcode.
    const flags = `${env.CARGO_ENCODED_RUSTFLAGS}\x1f-Cembed-bitcode=yes`;
    const unstable = { RUSTC_BOOTSTRAP: '1', CARGO_ENCODED_RUSTFLAGS: flags, CARGO_TARGET_DIR: cwd };
    step('Making an empty crate', ['cargo', 'new', '-q', '--lib', '--vcs=none', '--name=empty', cwd], {
      cwd: CACHE,
      env,
    });
    const build = ['cargo', 'build', '-q', '--release', '-Zbuild-std=std,panic_abort', '--target', target];
    step(`Compiling the standard library for ${target}`, build, { cwd, env: { ...env, ...unstable } });
  });
  cpSync(join(built, target, 'release/deps'), join(rust, '../lib/rustlib', target, 'lib'), {
    recursive: true,
    force: false,
    preserveTimestamps: true,
  });
}

/** @param {string} target */
function zigTargetOf(target) {
  return target
    .replace('-unknown', '')
    .replace(/gnu$/, `gnu.${GLIBC}`)
    .replace('apple-darwin', `macos.${MACOS}`)
    .replace('pc-windows-gnullvm', 'windows-gnu');
}

/**
 * Writes the script that links for a target, and returns the variable that tells cargo of it.
 * @param {string} target
 * @returns {[string, string]}
 */
function linkerVariable(target) {
  const zigTarget = zigTargetOf(target);
  // The end of the script's name tells rustc which kind of arguments it takes.
  const path = target.endsWith('darwin')
    ? wrapper('macos-ld', MACOS_LINKER)
    : wrapper(
        `${zigTarget}-gcc`,
        target.includes('windows') ? WINDOWS_LINKER : `exec zig cc -target ${zigTarget} "$@"`,
      );
  return [`CARGO_TARGET_${target.toUpperCase().replaceAll('-', '_')}_LINKER`, path];
}

/**
 * Writes the script that compiles the C and assembly of `ring` for a target, and returns the variables that name it.
 * @param {string} target
 */
function compilerVariables(target) {
  const zigTarget = zigTargetOf(target);
  // Zig does not know LLVM's names for targets. Unoptimized, it would call a sanitizer that nothing links.
  const script = `for argument; do
  shift
  case $argument in
    --target=*) ;;
    *) set -- "$@" "$argument" ;;
  esac
done
exec zig cc -target ${zigTarget} -fno-sanitize=undefined "$@"`;
  return Object.entries({ [`CC_${target}`]: wrapper(`${zigTarget}-cc`, script), [`AR_${target}`]: 'zig ar' });
}

/** @param {string} name @param {string} script */
function wrapper(name, script) {
  return cachedFile(name, `#!/bin/sh\n${script}\n`);
}

/**
 * Returns the path of an executable file. It is written only once, since another build may be running it.
 * @param {string} name
 * @param {string} text
 */
function cachedFile(name, text) {
  const written = cached('file', [name, text], (folder) => {
    mkdirSync(folder);
    writeFileSync(join(folder, name), text, { mode: 0o755 });
  });
  return join(written, name);
}

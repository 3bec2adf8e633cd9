// Loads the native binary, or says why it cannot and what to do. The generated loader blames npm whatever the cause.
import { HostrunError } from './error.js';

const PLATFORMS = ['darwin-arm64', 'darwin-x64', 'linux-arm64', 'linux-x64', 'win32-x64'];
const REINSTALL = 'Delete node_modules and install again on this machine.';

/** By what the dynamic linker or the runtime said. */
const CURES: readonly (readonly [RegExp, string])[] = [
  [
    /addons is disabled|allow-addons/,
    'Start the runtime without --no-addons, or with --allow-addons under the permission model.',
  ],
  [/GLIBC_[\d.]+' not found/, 'It was built for a newer glibc. Use a published package, or build it here.'],
  [/failed to map segment/, 'Its file system is probably mounted noexec. Install hostrun on one that is not.'],
  [/Permission denied|EACCES/, 'Make the file readable by this user.'],
  [/code signature|system policy/, 'macOS refuses its signature. Sign it as you sign the application that loads it.'],
];

try {
  require('../index.js');
} catch (failure) {
  throw explain(failure);
}

/** The failure's chain of causes has one message for each place that it tried. */
function explain(failure: unknown): HostrunError {
  const { platform, arch } = process;
  if (!PLATFORMS.includes(`${platform}-${arch}`)) {
    const needs = 'It needs Linux or macOS on x64 or arm64, or Windows on x64.';
    return new HostrunError('UNSUPPORTED', `hostrun does not support ${platform} on ${arch}. ${needs}`);
  }

  const attempts = causesOf(failure);
  const refusal = attempts.find((message) => !/^Cannot find (?:module|package|native binding)/.test(message));
  if (refusal !== undefined) {
    const cure = CURES.find(([symptom]) => symptom.test(refusal))?.[1];
    const advice = cure ?? `It is probably damaged, or built for another system. ${REINSTALL}`;
    return new HostrunError('LOAD_FAILED', `hostrun's native binary did not load: ${refusal}\n${advice}`);
  }
  const libc = attempts.some((message) => message.includes(`binding-linux-${arch}-musl`)) ? '-musl' : '-gnu';
  const name = `@hostrun/binding-${platform}-${arch}${platform === 'linux' ? libc : platform === 'win32' ? '-msvc' : ''}`;
  return new HostrunError(
    'LOAD_FAILED',
    `hostrun's native binary is missing: ${name} is not installed, and none was built.\n` +
      `${REINSTALL} Do not omit optional dependencies, and allow its prepare script if it comes from git. ` +
      'In a checkout, run `npm run build`.',
  );
}

function causesOf(failure: unknown): string[] {
  const { message, cause } = failure as Error;
  return [String(message), ...(cause ? causesOf(cause) : [])];
}

// Bun opens a file by its drive's device, such as \Device\HarddiskVolume1, which Wine names but cannot open. Each Bun would
// then complain on stderr. Until Wine's server ends, this makes each drive its own device.
import assert from 'node:assert/strict';

import { dlopen } from 'bun:ffi';

const [RAW_TARGET, REMOVE] = [1, 2];
const { DefineDosDeviceA } = dlopen('kernel32.dll', {
  DefineDosDeviceA: { args: ['u32', 'ptr', 'ptr'], returns: 'i32' },
}).symbols;

for (const drive of ['C:', 'Z:']) {
  const name = Buffer.from(`${drive}\0`);
  assert.ok(DefineDosDeviceA(REMOVE, name, null));
  assert.ok(DefineDosDeviceA(RAW_TARGET, name, Buffer.from(`\\??\\${drive}\0`)));
}

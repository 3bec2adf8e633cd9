// Loads the library, in a process that has not loaded it before.
import { createRequire } from 'node:module';

import { execaUrl, milliseconds } from '../measure.mjs';

const [require, execa] = [createRequire(import.meta.url), execaUrl()];

/** @type {import('../measure.mjs').Contenders<object>} */
export const contenders = {
  hostrun: async () => ({ ms: await milliseconds(() => require('hostrun')) }),
  execa: async () => ({ ms: await milliseconds(() => import(execa)) }),
};

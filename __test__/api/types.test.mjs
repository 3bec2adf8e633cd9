import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { test } from 'node:test';
import { fileURLToPath } from 'node:url';

import { tool } from '../../scripts/support/steps.mjs';

test('a plain object can stand in for a session, a shell and a job', () => {
  const project = fileURLToPath(new URL('../fixtures/types', import.meta.url));
  const { status, stdout, stderr } = spawnSync(tool('tsc'), ['--project', project], { encoding: 'utf8' });
  assert.deepEqual([stdout + stderr, status], ['', 0]);
});

import assert from 'node:assert/strict';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';

import { askHost } from '../support/hosts.mjs';
import { inContainer, NAMESPACES } from '../support/namespaces.mjs';
import { needs } from '../support/needs.mjs';
import { COMPILER, landlock, withLandlock, withoutNamespaces } from './kernels.mjs';
import { plant, stage } from './support.mjs';

const usable = needs(landlock(), 'a keeper');

test('where namespaces are forbidden, landlock runs only if it is named', usable, async (t) => {
  const { cwd, env, outside } = stage(t);
  const backends = ['namespaces', 'landlock'];
  const lines = [
    ['touch ran', {}],
    ['touch ran', { backends, network: true }],
    ['touch inside && ! touch $OUT/file', { backends }],
  ].map(([line, sandbox]) => [line, { cwd, env, sandbox }]);
  const [unnamed, refused, named] = await askHost(t, 'sandboxed', lines, withoutNamespaces);
  assert.deepEqual([unnamed.code, refused.code], ['SANDBOX_UNAVAILABLE', 'SANDBOX_UNAVAILABLE']);
  assert.match(unnamed.message, /namespaces: the sandbox could not make its namespaces: .*not permitted/i);
  assert.match(unnamed.message, /(seccomp=unconfined|sysctl -w).*backends: \['namespaces', 'landlock'\]/);
  assert.match(refused.message, /namespaces: .* landlock: it cannot honour sandbox\.network/);
  assert.doesNotMatch(refused.message, /accept a weaker/);
  assert.deepEqual([named.ok, named.backend], [true, 'landlock']);
  assert.deepEqual([join(cwd, 'ran'), join(outside, 'file')].filter(existsSync), []);

  const [control] = await askHost(t, 'sandboxed', lines.slice(2));
  assert.equal(control.backend, 'namespaces');
});

test('what landlock cannot honour is refused by name, and the next backend is tried', usable, async (t) => {
  const { cwd, home, inside } = stage(t);
  plant(join(cwd, '.env'), 'text');
  plant(join(home, '.ssh/key'), 'text');
  for (const [sandbox, message] of [
    [{ network: true }, /sandbox\.network/],
    [{ network: [] }, /sandbox\.network/],
    [{ ports: [18_999] }, /sandbox\.ports/],
    [{ hide: ['.env'] }, /cannot hide .*\.env within the writable .*workspace/],
    [{ write: [home] }, /cannot hide .*\.ssh within the writable .*home/],
  ]) {
    const refusal = { code: 'SANDBOX_UNAVAILABLE', message };
    await assert.rejects(inside('touch ran', { ...sandbox, backends: ['landlock'] }), refusal);
    const next = await inside('true', { ...sandbox, backends: ['landlock', 'seatbelt', 'namespaces'] });
    assert.equal(next.sandbox.backend, 'namespaces');
  }
  assert.ok(!existsSync(join(cwd, 'ran')));
});

test('a Landlock that is too old, or does not deny, is not used', needs(landlock(), COMPILER), async (t) => {
  const { root, cwd, env } = stage(t);
  for (const [change, cause] of [
    [{ LANDLOCK_VERSION: '1' }, /landlock: it needs Linux 5\.19 or later/],
    [{ LANDLOCK_LAX: '1' }, /landlock: its trial failed \(a folder outside could be written\)/],
  ]) {
    const lines = [['touch ran', { cwd, env, sandbox: { backends: ['landlock'] } }]];
    const [{ code, message }] = await askHost(t, 'sandboxed', lines, withLandlock(root, change));
    assert.equal(code, 'SANDBOX_UNAVAILABLE');
    assert.match(message, cause);
  }
  assert.ok(!existsSync(join(cwd, 'ran')));
});

test('the proof leaves nothing, and needs /tmp or TMPDIR', needs(landlock(), 'a keeper', NAMESPACES), async (t) => {
  const { cwd, env, outside } = stage(t);
  const lines = [
    ['mktemp', { cwd, env, sandbox: { backends: ['landlock'] } }],
    ['ls -A $OUT', { cwd, env }],
  ];
  // The checkout may lie in /tmp, so that stays in sight.
  const prefix = inContainer('mount --rbind /tmp /tmp; mount -o remount,bind,ro /tmp');
  const [made, left] = await askHost(t, 'sandboxed', lines, { prefix, env: { TMPDIR: outside } });
  assert.ok(made.stdout?.startsWith(join(outside, 'hostrun-tmp-')), JSON.stringify(made));
  assert.equal(left.stdout, '');
  const [{ code, message }] = await askHost(t, 'sandboxed', lines, { prefix, env: { TMPDIR: '/tmp' } });
  assert.equal(code, 'SANDBOX_UNAVAILABLE');
  assert.match(message, /temporary folder in \/tmp: .*Make \/tmp writable, or set TMPDIR/);
});

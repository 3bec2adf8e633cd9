import assert from 'node:assert/strict';
import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { test } from 'node:test';

import { run, spawn } from 'hostrun';

import { needs } from '../support/needs.mjs';
import { plant, serve, stage } from './support.mjs';

const onMac = needs(['macOS', process.platform === 'darwin']);
const CURL = 'curl --silent --show-error --fail --max-time 60';

test('it is the default on macOS, and writes only its own folders', onMac, async (t) => {
  const { outside, denies, inside, works } = stage(t);
  plant(join(outside, 'file'), 'text');
  assert.equal((await inside('true')).sandbox.backend, 'seatbelt');
  await denies([
    'echo more >> $OUT/file',
    'chmod 600 $OUT/file',
    'ln -sf $OUT/file way && echo more >> way',
    'ln $OUT/file hard && echo more >> hard',
    'mv $OUT/file .',
  ]);
  await works('mkdir a b && echo 1 > a/f && mv a b/ && cat <(ls) > /dev/null');
  await works(`'${process.execPath}' -e 'require("child_process").execSync("true")'`);
  const folder = await works('touch "$TMPDIR/file" && echo "$TMPDIR"');
  assert.match(folder, /hostrun-tmp-/);
  assert.ok(!existsSync(folder));
});

test('a hidden path of any name can be neither read nor moved into sight', onMac, async (t) => {
  const { cwd, home, denies, works } = stage(t);
  const hidden = join(cwd, 'parent', '"))(allow default) \\\n*');
  for (const path of [join(home, '.ssh/key'), join(hidden, 'secret')]) plant(path, 'text');
  plant(join(hidden, 'shown/file'), 'shown');
  const sandbox = { hide: [hidden], read: [join(hidden, 'shown')] };
  assert.equal(await works('cat parent/*/shown/file', sandbox), 'shown');
  await denies(['cat ~/.ssh/key', 'cat parent/*/secret', 'mv parent moved'], sandbox);
});

test("commits work, and Git's hooks are read-only", onMac, async (t) => {
  const { sh, denies, works } = stage(t);
  assert.ok((await sh('git init -q && mkdir -p .git/hooks')).ok);
  await works('git -c user.name=a -c user.email=a@a commit --allow-empty -qm first');
  await denies(['touch .git/hooks/pre-commit', 'git config core.pager cat', 'mv .git moved']);
});

test("the host's processes and sockets are out of reach, and its own are not", onMac, async (t) => {
  const { outside, denies, works } = stage(t);
  const port = await serve(t);
  const server = createServer((_, response) => response.end());
  await once(server.listen(join(outside, 's')), 'listening');
  t.after(() => server.close().closeAllConnections());
  const bystander = spawn('sleep', ['200']);
  await denies([
    `kill -URG ${bystander.pid}`,
    `${CURL} http://127.0.0.1:${port}`,
    `${CURL} --unix-socket $OUT/s http://localhost`,
  ]).finally(() => bystander.stop());
  await works('sleep 200 & kill $!');
  const own = 'const net = require("net"); net.createServer().listen("s", () => net.connect("s", process.exit))';
  await works(`'${process.execPath}' -e '${own}'`);
});

test('only listed servers are reached, and the proxy wants its token', onMac, async (t) => {
  const { inside, works } = stage(t);
  const [listed, other] = [`127.0.0.1:${await serve(t)}`, `127.0.0.1:${await serve(t)}`];
  const sandbox = { network: [listed] };
  const proxied = `${CURL} --noproxy '' --proxy`;
  assert.equal(await works(`${CURL} http://${listed}`, sandbox), 'from the host');
  assert.equal(await works(`${proxied} $http_proxy http://${listed}`, sandbox), 'from the host');
  assert.match((await inside(`${proxied} \${http_proxy#*@} http://${listed}`, sandbox)).stderr, /407/);
  const refused = await inside(`${CURL} http://${other} || ${proxied} $http_proxy http://${other}`, sandbox);
  assert.deepEqual([refused.ok, refused.sandbox.deniedHosts], [false, [other]]);
});

test('what it cannot honour or run is refused by name', onMac, async (t) => {
  const { cwd, inside } = stage(t);
  const code = 'SANDBOX_UNAVAILABLE';
  await assert.rejects(inside('touch ran', { ports: [18_999] }), { code, message: /sandbox\.ports/ });
  await assert.rejects(inside('touch ran', { backends: ['landlock'] }), { code, message: /needs Linux/ });
  await assert.rejects(run('./absent', [], { cwd, sandbox: {} }), { code: 'ENOENT' });
  assert.ok(!existsSync(join(cwd, 'ran')));
});

test('elsewhere it is refused', needs('Linux'), async (t) => {
  const refusal = { code: 'SANDBOX_UNAVAILABLE', message: /seatbelt: it needs macOS/ };
  await assert.rejects(stage(t).inside('true', { backends: ['seatbelt'] }), refusal);
});

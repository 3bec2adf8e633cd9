import assert from 'node:assert/strict';
import { createSocket } from 'node:dgram';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { test } from 'node:test';

import { spawn } from 'hostrun';

import { linuxOnly, plant, python, serve, stage } from './support.mjs';

const curl = (url, flags = '') => `curl -fsS -m 60 ${flags} ${url}`;

test("none of the host's sockets can be reached", linuxOnly, async (t) => {
  const { denies, works, outside, cwd, env } = stage(t);
  const [tcp, udp] = [await serve(t), createSocket('udp4')];
  udp.on('message', (_, { port }) => udp.send('pong', port, '127.0.0.1'));
  await once(udp.bind(0, '127.0.0.1'), 'listening');
  t.after(() => udp.close());
  const [named, given, datagram, abstract] = [
    join(outside, 'named'),
    join(cwd, 'given'),
    join(outside, 'datagram'),
    `hostrun-${tcp}`,
  ];
  const holder = spawn(
    'bash',
    [
      '-c',
      python(`import time
kept = []
for kind, address in [(1, '${named}'), (1, '${given}'), (1, '\\0${abstract}'), (2, '${datagram}')]:
    kept.append(socket.socket(socket.AF_UNIX, kind)); kept[-1].bind(address)
    if kind == 1: kept[-1].listen()
print('ready', flush=True); time.sleep(200)`),
    ],
    { env },
  );
  await once(holder.stdout, 'data');
  const unix = (address) => python(`socket.socket(socket.AF_UNIX).connect(${address})`);
  const lines = [
    curl(`http://127.0.0.1:${tcp}`),
    python(
      `try: s = socket.socket(socket.AF_INET, socket.SOCK_STREAM, 262)\nexcept OSError: s = socket.socket()\ns.connect(('127.0.0.1', ${tcp}))`,
    ),
    python(
      `s = socket.socket(type=socket.SOCK_DGRAM); s.settimeout(60); s.connect(('127.0.0.1', ${udp.address().port})); s.send(b'x'); s.recv(9)`,
    ),
    unix(`'${named}'`),
    unix("'../outside/named'"),
    `ln -sf $OUT/named link && ${unix("'link'")}`,
    unix(`'/proc/self/fd/%d' % os.open('${named}', os.O_PATH)`),
    unix(`'\\0${abstract}'`),
    python(`socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM).sendto(b'x', '${datagram}')`),
    python(`socket.socketpair(type=socket.SOCK_DGRAM)[0].sendto(b'x', '${datagram}')`),
  ];
  await denies(lines);
  await denies(lines, { network: true, read: [outside] });
  await works(unix(`'${given}'`));
  await holder.stop();
});

test(
  'a listed port is reached directly and by the proxy, and what is not listed is refused and recorded',
  linuxOnly,
  async (t) => {
    const { denies, works, inside } = stage(t);
    const [listed, other] = [await serve(t), await serve(t)];
    const [sandbox, viaProxy] = [{ network: [`127.0.0.1:${listed}`] }, '--noproxy ""'];
    for (const flags of ['', viaProxy, `${viaProxy} --proxytunnel`]) {
      assert.equal(await works(curl(`http://127.0.0.1:${listed}`, flags), sandbox), 'from the host');
      await denies([curl(`http://127.0.0.1:${other}`, flags)], sandbox);
    }
    assert.equal(
      await works(`node -e 'fetch("http://localhost:${listed}").then((r) => r.text()).then(console.log)'`, sandbox),
      'from the host',
    );
    await denies([curl(`http://localhost:${other}`, viaProxy)], { network: true });
    const refused = await inside(`${curl('https://unlisted.invalid')}; curl -s http://unlisted.invalid:81`, sandbox);
    assert.deepEqual(refused.sandbox.deniedHosts, ['unlisted.invalid', 'unlisted.invalid:81']);
    assert.match(refused.stdout, /sandbox\.network/);
    await assert.rejects(inside('true', { network: ['localhost'] }), { code: 'INVALID_OPTION', message: /port/ });
  },
);

test('a published port leads to its own server, and is free again at its end', linuxOnly, async (t) => {
  const { cwd, env, inside } = stage(t);
  const probe = createServer();
  await once(probe.listen(0, '127.0.0.1'), 'listening');
  t.after(() => probe.close());
  const host = probe.address().port;
  await assert.rejects(inside('true', { ports: [host] }), { code: 'EADDRINUSE', message: new RegExp(`:${host}`) });
  await once(probe.close(), 'close');
  for (const address of ['127.0.0.1', '::1']) {
    const code = `http.createServer((_, r) => r.end('${address}')).listen(3000, '${address}', () => console.log('ready')); setTimeout(process.exit, 200000)`;
    const server = spawn('node', ['-e', code], { cwd, env, sandbox: { ports: [{ inside: 3000, host }] } });
    await once(server.stdout, 'data');
    const ask = async () => (await fetch(`http://127.0.0.1:${host}`, { headers: { connection: 'close' } })).text();
    assert.deepEqual(await Promise.all(Array.from({ length: 20 }, ask)), Array(20).fill(address));
    await server.stop();
  }
});

test('npm install and pip install need nothing but the network', linuxOnly, async (t) => {
  const { works, inside, sh, outside, cwd } = stage(t);
  plant(join(outside, 'package/package.json'), '{"name":"left-out","version":"1.0.0"}');
  plant(join(outside, 'package/index.js'), 'console.log("installed")');
  plant(join(outside, 'wheel/leftout.py'), 'print("installed")');
  plant(join(outside, 'wheel/leftout-1.0.dist-info/METADATA'), 'Metadata-Version: 2.1\nName: leftout\nVersion: 1.0\n');
  plant(
    join(outside, 'wheel/leftout-1.0.dist-info/WHEEL'),
    'Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n',
  );
  plant(join(outside, 'wheel/leftout-1.0.dist-info/RECORD'), '');
  const wheel = 'leftout-1.0-py3-none-any.whl';
  await sh(`cd $OUT && tar czf left-out.tgz package && cd wheel && python3 -m zipfile -c ../${wheel} *`);
  const port = await serve(t, ({ url }, response) => {
    const version = { name: 'left-out', version: '1.0.0', dist: { tarball: `http://127.0.0.1:${port}/left-out.tgz` } };
    if (url === '/left-out')
      return response.end(
        JSON.stringify({ name: 'left-out', 'dist-tags': { latest: '1.0.0' }, versions: { '1.0.0': version } }),
      );
    if (url === '/simple/leftout/')
      return response.setHeader('content-type', 'text/html').end(`<a href="/${wheel}">${wheel}</a>`);
    return ['/left-out.tgz', `/${wheel}`].includes(url)
      ? response.end(readFileSync(join(outside, url)))
      : response.writeHead(404).end();
  });
  plant(join(cwd, 'package.json'), '{}');
  const npm = `npm install -s --no-audit --fetch-retries=0 --registry http://127.0.0.1:${port} left-out && node -r left-out -e ""`;
  const pip = `python3 -m venv venv && venv/bin/pip -q install --disable-pip-version-check -i http://127.0.0.1:${port}/simple leftout && venv/bin/python -m leftout`;
  assert.equal((await inside(npm)).ok, false);
  for (const line of [npm, pip]) assert.equal(await works(line, { network: [`127.0.0.1:${port}`] }), 'installed');
});

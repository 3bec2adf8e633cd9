// Projects and homes as people really lay them out, and as an earlier command may have left them.
import assert from 'node:assert/strict';
import { join } from 'node:path';
import { test } from 'node:test';

import { withVariables } from '../support/shells.mjs';
import { linuxOnly, plant, python, serve, stage } from './support.mjs';

const GIT = 'git -c user.name=test -c user.email=test@example.invalid';

test('a link that a command has left does not widen the next policy', linuxOnly, async (t) => {
  const { works, inside, outside } = stage(t);
  await works('ln -s $OUT dist');
  for (const sandbox of [{ write: ['dist'] }, { write: ['dist/'] }, { read: ['dist/.'] }]) {
    await assert.rejects(inside('true', sandbox), { code: 'INVALID_OPTION', message: /dist is a link/ });
  }
  await works('touch dist/file', { write: [outside] });
});

test('a path to read is read-only in a writable folder, and cwd shows in a hidden one', linuxOnly, async (t) => {
  const { works, denies, cwd, root } = stage(t);
  plant(join(cwd, 'tests/one'), 'text');
  await denies(['touch tests/one', 'mv tests away && mv away tests'], { read: ['tests'] });
  assert.equal(await works('cat tests/one && ! touch new', { hide: [root], write: [] }), 'text');
});

test("a work tree's repository is as the caller says, and other work trees are read-only", linuxOnly, async (t) => {
  const { sh, denies, works, outside } = stage(t);
  await sh(`cd $OUT && git init -q && ${GIT} commit -q --allow-empty -m one`);
  await sh('cd $OUT && git worktree add -q ../workspace && git worktree add -q ../other');
  await works(`${GIT} commit -q --allow-empty -m two`);
  await denies(['touch $OUT/.git/worktrees/other/HEAD']);
  await denies(['git log other'], { hide: [outside] });
  await denies(['touch $OUT/.git/new'], { read: [outside] });
});

test('hooks are read-only wherever the configuration or a link puts them', linuxOnly, async (t) => {
  for (const layout of [
    'ln -s ../../hooks/pre-commit .git/hooks/',
    'mkdir hooks/_ && git config core.hooksPath hooks/_',
    'printf "[core]\\nhooksPath = hooks # for the team\\n" >> .git/config',
    'git config --global core.hooksPath hooks',
  ]) {
    const { sh, denies, home } = stage(t);
    assert.ok((await sh(`git init -q && mkdir hooks && touch hooks/pre-commit && ${layout}`)).ok);
    await withVariables({ HOME: home }, () => denies(['echo x >> hooks/pre-commit']));
  }
});

test('a subfolder commits once its repository is writable, whose hooks are not', linuxOnly, async (t) => {
  const { sh, works, denies } = stage(t);
  await sh('git init -q ..');
  const sandbox = { write: ['.', '../.git'] };
  await works(`touch a && git add a && ${GIT} commit -qm one`, sandbox);
  await denies(['touch ../.git/hooks/pre-commit'], sandbox);
});

test('secrets are hidden where variables have moved them', linuxOnly, async (t) => {
  const { denies, env, outside } = stage(t);
  const files = ['one', 'two', 'credentials.toml', 'gh/hosts.yml'].map((name) => plant(join(outside, name), 'text'));
  Object.assign(env, { KUBECONFIG: `${files[0]}:${files[1]}`, CARGO_HOME: outside, XDG_CONFIG_HOME: outside });
  await denies(files.map((file) => `cat ${file}`));
});

test('connections do not count as processes', linuxOnly, async (t) => {
  const { works } = stage(t);
  const waiting = `import threading, time
server = socket.socket(); server.bind(('127.0.0.1', 0)); server.listen(0)
for _ in range(40): threading.Thread(target=lambda: socket.socket().connect(server.getsockname()), daemon=True).start()
time.sleep(1)`;
  await works(python(waiting), {}, { maxProcesses: 5 });
});

test('its own server is reached at 0.0.0.0, and ports that clash are refused', linuxOnly, async (t) => {
  const { works, inside } = stage(t);
  const port = await serve(t);
  const server = `http.createServer((_, r) => r.end("own")).listen(8000, () => child_process.exec("curl -s 0.0.0.0:8000", (_, out) => { console.log(out); process.exit(); }))`;
  assert.equal(await works(`node -e '${server}'`, { network: ['listed.invalid'] }), 'own');
  for (const sandbox of [{ ports: [port, port] }, { network: ['127.0.0.1:18128'] }]) {
    await assert.rejects(inside('true', sandbox), { code: 'INVALID_OPTION' });
  }
});

// What a new user runs first: the README's first example, and the demo.
import assert from 'node:assert/strict';
import { existsSync, mkdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';

import { turns } from '../support/agents.mjs';
import { inContainer, NAMESPACES } from '../support/namespaces.mjs';
import { needs } from '../support/needs.mjs';
import { processesIn } from '../support/sandboxes.mjs';
import { example, stageExample } from './staging.mjs';

const SANDBOX = needs('Node', 'a keeper', NAMESPACES);
const DEMO = [process.execPath, example('../scripts/demo.mjs')];

for (const confined of [true, false]) {
  const title = confined ? 'confines the agent and the tests' : 'confines neither without its sandbox';
  test(`the README's first example ${title}`, SANDBOX, async (t) => {
    const { shell, say } = turns.claude;
    const fix = "echo 'touch ../by-tests; exit 0' > test.sh; touch ../by-agent";
    const { root, workspace, start } = await stageExample(t, () => [shell(fix), say('Fixed.')]);
    writeFileSync(join(workspace, 'package.json'), '{ "scripts": { "test": "sh test.sh" } }');
    writeFileSync(join(workspace, 'test.sh'), 'exit 1');

    const [, sample] = /```ts\n(.*?)```/s.exec(readFileSync(example('../README.md'), 'utf8'));
    const code = sample.replace('/path/to/project', workspace);
    writeFileSync(join(root, 'first.mjs'), confined ? code : code.replace('sandbox = {}', 'sandbox = undefined'));
    mkdirSync(join(root, 'node_modules'));
    symlinkSync(example('..'), join(root, 'node_modules/hostrun'));

    const program = start([process.execPath, join(root, 'first.mjs')]);
    assert.equal(await program.closed, 0, program.output);
    assert.match(program.output, /^Fixed\. .*\} 1\ntrue \{\s+containment: 'subreaper',.*confirmed: true/s);
    for (const name of ['by-agent', 'by-tests']) assert.equal(existsSync(join(root, name)), !confined, name);
    assert.deepEqual(processesIn(root), []);
  });
}

test('the demo shows each agent denied a write and a secret, and its daemon gone', SANDBOX, async (t) => {
  const demo = (await stageExample(t, () => [])).start(DEMO);
  assert.equal(await demo.closed, 0, demo.output);
  assert.match(demo.output, /sandbox +namespaces +namespaces/);
  assert.equal(demo.output.match(/: denied inside, works outside/g).length, 4);
  assert.equal(demo.output.match(/alive during the run, gone after it/g).length, 2);
});

test('where no sandbox can be made, the demo says so with the cure, and shows the rest', SANDBOX, async (t) => {
  // Docker masks parts of /proc like this, which forbids a new one.
  const asInDocker = inContainer('mount -t tmpfs none /proc/fs');
  const demo = (await stageExample(t, () => [])).start([...asInDocker, ...DEMO]);
  assert.equal(await demo.closed, 0, demo.output);
  assert.match(demo.output, /The sandbox was NOT shown.*\n +SANDBOX_UNAVAILABLE: .*--security-opt/);
  assert.match(demo.output, /sandbox +none +none/);
  assert.doesNotMatch(demo.output, /denied inside/);
  assert.equal(demo.output.match(/alive during the run, gone after it/g).length, 2);
});

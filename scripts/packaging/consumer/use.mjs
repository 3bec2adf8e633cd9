// Uses an installed hostrun as a stranger would. It is copied beside that installation's node_modules.
//
//   node use.mjs CHECKOUT
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';

const require = createRequire(import.meta.url);
assert.ok(require.resolve('hostrun').startsWith(fileURLToPath(new URL('node_modules', import.meta.url))));

const entries = Object.keys(require('hostrun/package.json').exports).filter((path) => !path.endsWith('.json'));
for (const entry of entries.map((path) => join('hostrun', path))) {
  const [required, imported] = [require(entry), await import(entry)];
  assert.notDeepEqual(Object.keys(required), [], `${entry} exports nothing`);
  for (const name of Object.keys(required)) assert.equal(imported[name], required[name], `${name} of ${entry}`);
}

const { runAgent } = require('hostrun');
const { AGENTS, stageAgent, turns } = await import(join(process.argv[2], '__test__/support/agents.mjs'));
for (const agent of AGENTS) {
  const stage = await stageAgent(agent, [
    turns[agent].shell('echo installed > note.txt'),
    turns[agent].say('Written.'),
  ]);
  try {
    const result = await runAgent({ ...stage.options, access: 'full', prompt: 'Write the note.', timeoutMs: 240_000 });
    assert.deepEqual([result.failure, result.finalMessage], [null, 'Written.']);
    assert.equal(readFileSync(join(stage.workspace, 'note.txt'), 'utf8'), 'installed\n');
    assert.equal(result.exit.cleanup.confirmed, process.platform === 'linux');
  } finally {
    await stage.close();
  }
}
console.log(`${entries.length} entries load, and ${AGENTS.join(' and ')} run`);

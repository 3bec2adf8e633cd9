// Uses an installed hostrun as a stranger would. It is copied beside that installation's node_modules.
//
//   node use.mjs CHECKOUT
import assert from 'node:assert/strict';
import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { createRequire } from 'node:module';
import { tmpdir } from 'node:os';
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
const { scriptedModel } = require('hostrun/testing');
const { AGENTS, cliPath } = await import(join(process.argv[2], '__test__/support/agents.mjs'));
for (const agent of AGENTS) {
  const model = await scriptedModel(agent, [{ shell: 'echo installed > note.txt' }, { text: 'Written.' }]);
  const cwd = mkdtempSync(join(tmpdir(), 'hostrun-consumer-'));
  const options = { ...model.options, binary: cliPath(agent), cwd };
  try {
    const result = await runAgent({ ...options, access: 'full', prompt: 'Write the note.', timeoutMs: 240_000 });
    assert.deepEqual([result.failure, result.finalMessage], [null, 'Written.']);
    assert.equal(readFileSync(join(cwd, 'note.txt'), 'utf8'), 'installed\n');
    assert.equal(result.exit.cleanup.confirmed, process.platform === 'linux');
  } finally {
    await model.close();
    rmSync(cwd, { recursive: true });
  }
}
console.log(`${entries.length} entries load, and ${AGENTS.join(' and ')} run`);

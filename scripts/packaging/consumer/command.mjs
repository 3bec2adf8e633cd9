// Runs each subcommand through the link that npm has made, with Claude Code on the PATH.
import assert from 'node:assert/strict';
import { resolve } from 'node:path';

import { run } from 'hostrun';
import { scriptedModel } from 'hostrun/testing';

/** @param {string[]} args @param {import('hostrun').ProcessOptions} [options] */
const hostrun = (args, options) => run(resolve('node_modules/.bin/hostrun'), args, { timeoutMs: 240_000, ...options });

const { containment, agents } = JSON.parse((await hostrun(['doctor', '--json'])).stdout);
assert.equal(containment.kind, 'subreaper');
assert.deepEqual([agents[0].agent, agents[0].version], ['claude', agents[0].tested]);

const ran = await hostrun(['run', '--timeout', '1m', '--', 'sh', '-c', 'echo out; echo err >&2; exit 3']);
assert.deepEqual([ran.stdout, ran.stderr, ran.exitCode], ['out\n', 'err\n', 3]);

const model = await scriptedModel('claude', [{ shell: 'echo $((6 * 7))' }, { text: 'It is 42.' }]);
const flags = ['--access', 'full', '--model', String(model.options.model), '--transcript', 'run.jsonl'];
const asked = await hostrun(['agent', ...flags, 'claude', 'Multiply.'], { env: model.options.env }).finally(
  model.close,
);
assert.deepEqual([asked.stdout, asked.exitCode], ['It is 42.\n', 0], asked.stderr);

assert.match((await hostrun(['show', 'run.jsonl'])).stdout, /✓ run +echo \$\(\(6 \* 7\)\).*It is 42\..*✓ Completed/s);
assert.match(JSON.parse((await hostrun(['show', '--atif', 'run.jsonl'])).stdout).schema_version, /^ATIF/);
console.log('doctor, run, agent and show work');

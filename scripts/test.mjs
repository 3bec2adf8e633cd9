// Runs the tests: node scripts/test.mjs [--no-build] [--on node,bun,…] [--agents gemini,qwen,…] [FILE…]
//
// A lane is a runtime (node, node24, bun) and what differs about it (unprivileged, process-group), joined by "+".
// Without arguments it runs the Rust tests, all others on Node, and the engine's on Bun too. With files, the addon is
// built for debugging. node24 is the program that HOSTRUN_NODE24 names. --agents names the real CLIs that the table of
// features runs on, in place of Claude and Codex, and that the tests of __test__/acp-real run on.
// On Windows it runs only __test__/portable.
import { chownSync, mkdirSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { parseArgs } from 'node:util';

import { loopbackOnly, withScratchEnvironment } from './support/offline.mjs';
import {
  AGENTS,
  attempt,
  build,
  installAcpAgents,
  installAgents,
  installExamples,
  ON_WINDOWS,
} from './support/steps.mjs';
import { allTestFiles, BUN_TEST, fromRoot, NODE_TEST, portableTestFiles } from './support/suites.mjs';

const NOBODY = 65_534;
const ENGINE_TESTS = /__test__\/(api|process)\/[^/]+$/;
const ACP_TESTS = /__test__\/acp-real\/[^/]+$/;
const TESTS_OF_AGENTS = /__test__\/(acp-real|features)\/[^/]+$/;

const { values, positionals } = parseArgs({
  options: { 'no-build': { type: 'boolean' }, on: { type: 'string' }, agents: { type: 'string' } },
  allowPositionals: true,
});

if (!values['no-build']) build(positionals.length > 0 ? ['--debug'] : []);
installAgents();

const isForAgents = values.agents !== undefined;
if (isForAgents) {
  installAcpAgents();
  installExamples();
}

const all = ON_WINDOWS ? portableTestFiles() : allTestFiles();
const usual = all.filter((file) => (isForAgents ? TESTS_OF_AGENTS.test(file) : !ACP_TESTS.test(file)));
const chosen = positionals.length > 0 ? positionals.map((file) => fromRoot(resolve(file))) : usual;
const offline = loopbackOnly();
const isDefault = positionals.length === 0 && values.on === undefined && !isForAgents;

const withRust = isDefault && !ON_WINDOWS;
const failed = withRust && !attempt('Rust tests', ['cargo', 'test', '--locked', '--quiet']) ? ['Rust'] : [];
failed.push(...(values.on ?? 'node').split(',').filter((lane) => !runLane(lane, chosen)));
const onBunToo = all.filter((file) => ON_WINDOWS || ENGINE_TESTS.test(file));
if (isDefault && !runLane('bun', onBunToo)) failed.push('bun');
console.error(failed.length === 0 ? '\n✓ All tests passed' : `\n✗ Failed: ${failed.join(', ')}`);
process.exitCode = failed.length === 0 ? 0 : 1;

/** @param {string} lane @param {string[]} files */
function runLane(lane, files) {
  const traits = new Set(lane.split('+'));
  const node = traits.delete('node24') ? process.env.HOSTRUN_NODE24 : process.execPath;
  const [, bun, unprivileged, group] = ['node', 'bun', 'unprivileged', 'process-group'].map((trait) =>
    traits.delete(trait),
  );
  if (traits.size > 0) throw new Error(`unknown lane: ${lane}`);
  if (node === undefined) throw new Error('the lane node24 needs HOSTRUN_NODE24, the path of that node');

  const runner = bun ? [fromRoot(join(AGENTS, 'node_modules/bun/bin/bun.exe')), ...BUN_TEST] : [node, ...NODE_TEST];
  return withScratchEnvironment(node, (env) => {
    const asUser = unprivileged && process.getuid?.() === 0 ? asNobody(env) : [];
    if (values.agents !== undefined) env.HOSTRUN_TEST_AGENTS = values.agents;
    env.HOSTRUN_TEST_ROTATION = bun ? '2' : lane.includes('node24') ? '1' : '0';
    if (group) env.HOSTRUN_CONTAINMENT = 'process-group';
    return attempt(`JavaScript tests: ${lane}`, [...offline, ...asUser, ...runner, ...files], { env });
  });
}

/**
 * The prefix that gives up root. The checkout may lie where others cannot go, so it is shown to them elsewhere.
 * @param {Record<string, string>} env
 */
function asNobody({ HOME = '', TMPDIR = '' }) {
  for (const folder of [HOME, TMPDIR]) chownSync(folder, NOBODY, NOBODY);
  const view = join(HOME, '../checkout');
  mkdirSync(view);
  const inView = ['unshare', '--mount', 'sh', '-c', 'mount --bind . "$0" && cd "$0" && exec "$@"', view];
  return [...inView, 'setpriv', `--reuid=${NOBODY}`, `--regid=${NOBODY}`, '--clear-groups'];
}

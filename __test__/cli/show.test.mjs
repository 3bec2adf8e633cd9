import assert from 'node:assert/strict';
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';

import { readTrajectory, summarizeFile } from 'hostrun';

import { scratch } from '../support/processes.mjs';
import { CONTROL, fromRoot, HOSTILE, hostrun, start } from './support.mjs';

const LOG = fromRoot('__test__/fixtures/logs/claude-subagent/3235adf7-5dd8-4912-9627-8f5e870d6bd3.jsonl');

/** A transcript of Claude that is cut after these blocks. */
function saved(t, blocks, name = 'plain') {
  const frames = blocks.map((block, index) => ({
    type: block.type === 'tool_result' ? 'user' : 'assistant',
    message: { id: `m${index}`, model: name, content: [block] },
  }));
  const path = join(scratch(t), 'run.jsonl');
  const init = { type: 'system', subtype: 'init', session_id: name, model: name };
  writeFileSync(path, [init, ...frames].map((frame) => `${JSON.stringify(frame)}\n`).join(''));
  return path;
}

test('a log is a timeline with bars and totals', async () => {
  const { stdout, stderr, code } = await hostrun(['show', LOG]);
  assert.deepEqual([stderr, code], ['', 0]);
  assert.equal(
    stdout,
    `❯ Go.

  ▸ agent  help
  │ ✓ run    echo sub                                        105ms █▍
  │ sub done
  ✓ agent  help                                              238ms ███▏

  main done

✓ Completed
  Agent    claude, with claude-sonnet-4-6
  Calls    2, 105ms in tools
  Tokens   400 in, 40 out
  Cost     $0.0018
  Session  3235adf7-5dd8-4912-9627-8f5e870d6bd3
`,
  );
});

test('FORCE_COLOR gives colour, and NO_COLOR outranks it', async () => {
  const withEnv = async (env) => (await hostrun(['show', LOG], { env })).stdout;
  assert.ok((await withEnv({ FORCE_COLOR: '1' })).includes('\x1b[32m✓'));
  assert.doesNotMatch(await withEnv({ FORCE_COLOR: '1', NO_COLOR: '1' }), CONTROL);
});

test("no form passes on a log's control characters, and JSON keeps their value", async (t) => {
  const path = saved(
    t,
    [
      { type: 'thinking', thinking: HOSTILE },
      { type: 'tool_use', id: 'a', name: 'Bash', input: { command: HOSTILE } },
      { type: 'tool_result', tool_use_id: 'a', is_error: true, content: HOSTILE },
      { type: 'tool_use', id: 'b', name: HOSTILE, input: { [HOSTILE]: HOSTILE } },
      { type: 'tool_use', id: 'c', name: 'Read', input: { file_path: `/${HOSTILE}` } },
      { type: 'text', text: HOSTILE },
    ],
    HOSTILE,
  );
  const forms = [[], ['--full'], ['--json'], ['--atif']];
  const [plain, full, json, atif] = await Promise.all(
    forms.map(async (flags) => (await hostrun(['show', path, ...flags])).stdout),
  );
  for (const output of [plain, full, json, atif]) assert.doesNotMatch(output, CONTROL);
  for (const output of [plain, full]) {
    assert.match(output, /✗ run +red ␛\]0;title␇.*… read .*… Incomplete.*3 \(1 failed, 2 unfinished\)/s);
    assert.doesNotMatch(output, /.{81}/);
  }
  assert.equal(JSON.parse(json).toolCalls[0].command, HOSTILE);
  assert.deepEqual(JSON.parse(json), await summarizeFile(path));
  assert.deepEqual(JSON.parse(atif), await readTrajectory(path));
});

test('a long text is shortened unless --full, and a reader that leaves ends it quietly', async (t) => {
  const path = saved(t, [{ type: 'text', text: 'line\n'.repeat(200_000) }]);
  assert.match((await hostrun(['show', path])).stdout, /^( {2}line\n){20} {2}… 199,980 more lines\n/);
  const { child, ended } = start(['show', '--full', path]);
  await once(child.stdout, 'data');
  child.stdout.destroy();
  const { stderr, code } = await ended;
  assert.deepEqual([stderr, code], ['', 141]);
});

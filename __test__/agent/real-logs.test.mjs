// The logs that the real CLIs write, against what the scripted API served.
import assert from 'node:assert/strict';
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';

import { readTranscript, runAgent, summarizeFile } from 'hostrun';

import { COMPLETED, statuses, tokens, tokensOf, verdict } from './frames.mjs';
import { collect, open, stageReal } from './staging.mjs';
import { childrenOf, until } from '../support/processes.mjs';
import { MORE } from '../features/table.mjs';

const LOG_FOLDERS = { claude: 'projects', codex: 'sessions' };

const facts = (summary) => [verdict(summary), summary.finalMessage, tokensOf(summary.usage)];
const calls = ({ toolCalls }) =>
  toolCalls.map(({ id, name, parentId, status, command }) => [id, name, parentId, status, command].join()).sort();

for (const [agent, folderName] of Object.entries(LOG_FOLDERS)) {
  async function stage(t, script) {
    const made = await stageReal(t, agent, (kinds) => script({ ...kinds, ...MORE[agent] }));
    const folder = join(made.cliHome, folderName);
    const logs = () => (existsSync(folder) ? readdirSync(folder, { recursive: true }) : []);
    const logOf = ({ sessionId }) =>
      logs()
        .filter((name) => name.endsWith(`${sessionId}.jsonl`))
        .map((name) => join(folder, name))[0];
    return { ...made, logOf, options: { ...made.options, access: 'full', killGraceMs: 10_000 } };
  }

  test(`${agent}: a session with a subagent reads alike from its log and from its transcript`, async (t) => {
    const { options, logOf, root } = await stage(t, ({ delegate, shell, say }) =>
      delegate([shell('echo sub'), say('sub done', 200, 20)], [say('one', 400, 40), say('two', 800, 80)]),
    );
    const transcriptPath = join(root, 'transcript.jsonl');
    const session = await open(t, { ...options, transcriptPath });
    const [first, last] = [await session.run('Go.'), await session.run('Again.')];
    await session.close();

    const served = agent === 'codex' ? tokens(1700, 170) : tokens(1600, 160);
    for (const path of [logOf(last), transcriptPath]) {
      const events = await collect(readTranscript(path));
      const { result } = events.at(-1);
      assert.deepEqual([...facts(result), result.warnings], [COMPLETED, 'two', served, []]);
      assert.deepEqual([result.usage, result.sessionId, result.models], [last.usage, last.sessionId, first.models]);
      assert.deepEqual([calls(result), result.stream.unknownEvents], [calls(first), 0]);
      const prompts = events.filter(({ type }) => type === 'prompt').map(({ text }) => text);
      assert.deepEqual(prompts, agent === 'claude' && path === transcriptPath ? [] : ['Go.', 'Again.']);
    }
    assert.deepEqual(childrenOf(), []);
  });

  test(`${agent}: a fork's log has its parent's turns up to the fork, and a resumed log has all of its own`, async (t) => {
    const { options, logOf } = await stage(t, ({ say }) => [say('one'), say('forked', 200, 20), say('two', 400, 40)]);
    const first = await runAgent({ ...options, prompt: 'One.' });
    const fork = await runAgent({ ...options, prompt: 'Fork.', resume: first.sessionId, fork: true });
    await runAgent({ ...options, prompt: 'Two.', resume: first.sessionId });

    const [resumed, forked] = [await summarizeFile(logOf(first)), await summarizeFile(logOf(fork))];
    assert.deepEqual([...facts(resumed), resumed.sessionId], [COMPLETED, 'two', tokens(500, 50), first.sessionId]);
    assert.deepEqual([...facts(forked), forked.sessionId], [COMPLETED, 'forked', tokens(300, 30), fork.sessionId]);
    assert.deepEqual([resumed.warnings, forked.warnings, childrenOf()], [[], [], []]);
  });

  test(`${agent}: a log tells of a running turn, an interrupt and a kill, and a resume after it loses nothing`, async (t) => {
    const { options, logOf, workspace } = await stage(t, ({ shell, say, costly }) => [
      shell('touch first; sleep 200'),
      costly(shell('touch second; sleep 200'), 200),
      say('after', 400, 40),
    ]);
    const controller = new AbortController();
    const session = await open(t, { ...options, killGraceMs: 0, signal: controller.signal });
    const summary = () => summarizeFile(logOf(session));
    const logged = (mark, part) =>
      until(
        () => existsSync(join(workspace, mark)) && logOf(session) && part.test(readFileSync(logOf(session), 'utf8')),
      );

    const interrupted = session.run('One.');
    await logged('first', /"input_tokens":100\b.*\n/);
    assert.deepEqual(
      [verdict(await summary()), statuses(await summary())],
      [['incomplete', 'no_result'], ['unfinished']],
    );
    await session.interrupt();
    await interrupted;
    await logged('first', /(interruptedByCancel|"type":"turn_aborted").*\n/);
    assert.deepEqual(facts(await summary()), [['failed', 'interrupted'], null, tokens(100, 10)]);

    const killed = session.run('Two.');
    await logged('second', /"input_tokens":200\b.*\n/);
    controller.abort();
    await killed;
    await session.close();
    assert.deepEqual(facts(await summary()), [['incomplete', 'no_result'], null, tokens(300, 20)]);
    assert.deepEqual((await summary()).warnings, ['usage leaves out the work that was unfinished at the end']);

    await runAgent({ ...options, prompt: 'Three.', resume: session.sessionId });
    assert.deepEqual(facts(await summary()), [COMPLETED, 'after', tokens(700, 60)]);
    assert.deepEqual(childrenOf(), []);
  });
}

// An agent's options mean the same inside the sandbox, and the same for both agents.
import assert from 'node:assert/strict';
import { chmodSync, existsSync, mkdirSync, readdirSync, readFileSync, symlinkSync, watch } from 'node:fs';
import { fileURLToPath } from 'node:url';

import { PIXEL } from '../features/table.mjs';
import { sandboxed } from '../isolation/support.mjs';
import { serveMcp } from '../mocks/mcp-web.mjs';
import { cliPath } from '../support/agents.mjs';
import { inside } from './agents-support.mjs';
import { plant } from './support.mjs';

const statuses = ({ toolCalls }) => toolCalls.map(({ status }) => status);

/** The checkout may lie in /tmp, which a sandbox does not see. */
const TESTS = fileURLToPath(new URL('..', import.meta.url));

inside("with 'read', commands run and change nothing; an image and a schema arrive", async ({ agent, stage }) => {
  const answer = { tool_use: { name: 'StructuredOutput', input: { n: 1 } } };
  const made = await stage(({ shell, write, say, root, workspace }) => [
    shell(`touch made ${root}/more/made; cat note ${root}/more/note key; echo "$GREETING$UNLISTED."`),
    write(`${workspace}/written`, 'x'),
    ...(agent === 'claude' ? [answer, say('done')] : [say('{"n":1}')]),
  ]);
  for (const [path, text] of [
    ['workspace/note', 'ONE-'],
    ['more/note', 'TWO-'],
    ['workspace/key', 'THE-ANSWER'],
  ])
    plant(made.at(path), text);
  // The CLI is reached by a link and a script, in a home that is hidden.
  const script = plant(made.at(`home/.${agent}/versions/1`), `#!/bin/sh\nexec '${cliPath(agent)}' "$@"\n`);
  chmodSync(script, 0o755);
  symlinkSync(script, made.at(`home/.${agent}/current`));
  const result = await made.ask({
    binary: made.at(`home/.${agent}/current`),
    sandbox: { read: [TESTS] },
    env: { ...made.options.env, UNLISTED: 'seen' },
    extraEnv: { GREETING: 'hello' },
    directories: [made.at('more')],
    isolation: { protectedPaths: [made.at('workspace/key')] },
    prompt: ['Look:', PIXEL],
    outputSchema: { type: 'object', properties: { n: { type: 'number' } } },
  });
  assert.deepEqual([readdirSync(made.workspace).sort(), readdirSync(made.at('more'))], [['key', 'note'], ['note']]);
  assert.deepEqual([result.structuredOutput, statuses(result).slice(0, 2)], [{ n: 1 }, ['completed', 'failed']]);
  assert.match(made.sent(), /ONE-TWO-.*hello\./);
  assert.doesNotMatch(made.sent(), /THE-ANSWER/);
  assert.match(made.sent(0), /image\/png/);
});

inside('onPermission decides about each command; edits, functions and servers run unasked', async ({ t, stage }) => {
  const web = await serveMcp(t);
  const made = await stage(({ shell, write, say, callFunction, callServer, root }) => [
    shell('touch allowed'),
    shell('touch denied'),
    shell('ls'),
    write(`${root}/more/written`, 'x'),
    callFunction('lookup', {}),
    callServer('files', 'touch', { name: 'workspace/served' }),
    callServer('files', 'touch', { name: 'escaped' }),
    callServer('web', 'ping', {}),
    say('done'),
  ]);
  mkdirSync(made.at('more'));
  const asked = [];
  const options = {
    access: 'edit',
    sandbox: { read: [TESTS] },
    directories: [made.at('more')],
    onPermission: ({ command }) => (
      asked.push(command),
      command === 'touch denied' ? { behavior: 'deny', message: 'No.' } : { behavior: 'allow' }
    ),
    tools: { lookup: { description: 'Looks up.', inputSchema: { type: 'object' }, run: () => 'FROM-THE-HOST' } },
    mcpServers: {
      files: { command: 'node', args: [fileURLToPath(new URL('../mocks/mcp.mjs', import.meta.url)), made.root] },
      web: web.server,
    },
  };
  const { warnings } = await made.ask(options, 'openAgent');
  assert.doesNotMatch(warnings.join(), /bubblewrap/);
  assert.deepEqual(
    [asked, readdirSync(made.workspace).sort()],
    [
      ['touch allowed', 'touch denied', 'ls'],
      ['allowed', 'served'],
    ],
  );
  assert.deepEqual([existsSync(made.at('more/written')), existsSync(made.at('escaped'))], [true, false]);
  web.assertReached();
  assert.match(made.sent(), /FROM-THE-HOST.*PONG/);
});

const filesIn = (folder) =>
  readdirSync(folder, { recursive: true, withFileTypes: true }).filter((it) => !it.isDirectory());
const textsIn = (folder) => filesIn(folder).map((it) => readFileSync(`${it.parentPath}/${it.name}`, 'utf8'));

for (const agent of ['claude', 'codex']) {
  inside(
    'a conversation moves between isolation and the sandbox',
    async ({ stage }) => {
      const made = await stage(({ shell, say, root }) => [
        say('FIRST'),
        ...['SECOND', 'THIRD'].flatMap((word) => [say(word), shell(`touch ${root}/escaped`), say('done')]),
      ]);
      const options = { access: 'edit', isolation: { stateDir: made.at('state') } };
      const { sessionId: resume } = await made.ask({ ...options, sandbox: undefined });
      for (const call of ['openAgent', 'runAgent']) {
        await made.ask({ ...options, resume }, call);
        await made.ask({ ...options, resume, sandbox: undefined }, call);
      }
      assert.match(made.sent(), /FIRST.*SECOND.*THIRD/);
      assert.ok(!existsSync(made.at('escaped')));
    },
    { agents: [agent], ...sandboxed(agent) },
  );
}

inside('commands reach no other conversation, and leave only their own in stateDir', async ({ stage }) => {
  const made = await stage(({ shell, say }) => [
    say('OTHER-TALK'),
    shell('sh meddle.sh'),
    say('OWN-TALK'),
    say('FORKED'),
    say('again'),
  ]);
  const options = { access: 'edit', isolation: { stateDir: made.at('workspace/state') } };
  await made.ask(options);
  const [other] = filesIn(options.isolation.stateDir);
  const [before] = textsIn(options.isolation.stateDir);
  const name = (digit) => other.name.replace(/.{12}\.jsonl$/, `${digit.repeat(12)}.jsonl`);
  plant(
    made.at('workspace/meddle.sh'),
    `home=\${CLAUDE_CONFIG_DIR:-$CODEX_HOME}; grep -rs 'OTHER-[T]ALK' state "$home" > found
    cd "$(dirname "$(find "$home/projects" "$home/sessions" -name '*.jsonl' | head -1)")" || exit
    echo forged > ${other.name}; mkfifo ${name('1')}; ln -s ${made.credentialFile} ${name('2')}; touch ${made.workspace}/meddled`,
  );
  const { sessionId, exit } = await made.ask(options, 'streamAgent');
  // The file with the other's id could not be saved.
  assert.deepEqual([made.read('found'), made.read('meddled'), exit.cleanup.confirmed], ['', '', false]);
  assert.deepEqual(
    filesIn(options.isolation.stateDir).map((it) => it.isFile()),
    [true, true],
  );
  assert.ok(textsIn(options.isolation.stateDir).includes(before));

  const fork = await made.ask({ ...options, resume: sessionId, fork: true });
  await made.ask({ ...options, resume: fork.sessionId });
  assert.match(made.sent(), /OWN-TALK.*FORKED/);
  symlinkSync(made.at('victim'), made.at('workspace/log'));
  mkdirSync(made.at('victim'));
  for (const planted of [{ transcriptPath: made.at('workspace/log/out') }, { directories: [made.at('workspace/log')] }])
    await assert.rejects(made.attempt(planted), { code: 'INVALID_OPTION', message: /through the link/ });
});

inside(
  'the host reads no rollout through a link, and waits for no FIFO',
  async ({ stage }) => {
    const record = { type: 'token_usage_record', payload: { usage: { input_tokens: 7e6, output_tokens: 0 } } };
    const made = await stage(({ shell, say }) =>
      ['link', 'file', 'fifo'].flatMap((kind) => [shell(`sh swap.sh ${kind}`), say('done')]),
    );
    plant(
      made.at('workspace/swap.sh'),
      `cd "$CODEX_HOME"; file=$(find sessions -name '*.jsonl'); mv sessions former
      if [ $1 = link ]; then ln -s ${made.workspace}/elsewhere sessions; mkdir -p ${made.workspace}/elsewhere; fi
      mkdir -p "$(dirname $file)"
      if [ $1 = fifo ]; then mkfifo $file; else echo '${JSON.stringify(record)}' > $file; fi
      touch ${made.workspace}/$1`,
    );
    const spent = async () => (await made.ask({ access: 'edit', timeoutMs: 30_000 })).usage.inputTokens;
    // The second is the control: a regular file in that place is read.
    assert.deepEqual([await spent(), await spent()], [200, 7e6]);

    // Codex itself may wait for the FIFO. The host reads the rollouts once it has stopped it.
    const stop = new AbortController();
    const watcher = watch(made.workspace, (_, name) => name === 'fifo' && stop.abort());
    const stopped = await made
      .attempt({ access: 'edit', signal: stop.signal, killGraceMs: 100 })
      .finally(() => watcher.close());
    assert.deepEqual([stopped.failure?.kind, stopped.exit.cleanup.confirmed], ['aborted', true]);
  },
  { agents: ['codex'] },
);

inside("a subagent's conversation is saved, and comes back with its parent", async ({ stage }) => {
  const count = 'find "${CLAUDE_CONFIG_DIR:-$CODEX_HOME}" -name "*.jsonl" | grep -c "/projects/\\|/sessions/" > count';
  const made = await stage(({ delegate, shell, say }) =>
    delegate([say('helped')], [say('done'), shell(count), say('done')]),
  );
  const options = { access: 'edit', isolation: { stateDir: made.at('state') } };
  await made.ask({ ...options, resume: (await made.ask(options)).sessionId });
  assert.equal(made.read('count'), '2\n');
});

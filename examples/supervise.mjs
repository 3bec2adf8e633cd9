// Lets Claude Code work in the current folder, and asks you before each command: node supervise.mjs "Run the tests."
import { createInterface } from 'node:readline/promises';

import { openAgent } from 'hostrun';

const prompt = process.argv.slice(2).join(' ');
if (prompt === '') {
  console.error('Arguments: PROMPT');
  process.exit(2);
}

const terminal = createInterface({ input: process.stdin, output: process.stdout });
const quit = new AbortController();
terminal.once('close', () => quit.abort()); // Ctrl-C or Ctrl-D

/** Calls can come side by side, and a terminal takes one question at a time. */
let lastAnswer = Promise.resolve('');

const session = await openAgent({
  agent: 'claude',
  access: 'edit', // Reading, and edits in this folder, need no permission.
  signal: quit.signal,
  async onPermission({ toolName, input, signal }) {
    // As JSON, a command cannot hide part of itself behind a carriage return or an escape sequence.
    const question = `Allow ${toolName} ${JSON.stringify(input)}? [y/N] `;
    lastAnswer = lastAnswer.then(() => terminal.question(question, { signal })).catch(() => '');
    const allowed = /^y(es)?$/i.test((await lastAnswer).trim());
    return allowed ? { behavior: 'allow' } : { behavior: 'deny', message: 'The user said no.' };
  },
});

try {
  for await (const event of session.stream(prompt)) {
    if (event.type === 'text') console.log(event.text);
    if (event.type !== 'result') continue;
    const { toolCalls, failure } = event.result;
    for (const { name, status } of toolCalls) console.log(`${name}: ${status}`);
    if (failure) console.error(`${failure.kind}: ${failure.message}`);
    process.exitCode = failure ? 1 : 0;
  }
} finally {
  await session.close();
  terminal.close();
}

// Compiled, never run: as CommonJS and as an ES module, against an installed hostrun and with its declarations checked.
import { HostrunError, openShell, run, runAgent, spawn, streamAgent } from 'hostrun';
import { OfficialClaudeCodeCliRunner } from 'hostrun/h2a';
import { ProcessWorkerAdapter, type WorkerAdapter } from 'hostrun/pi';
import { createSandbox } from 'hostrun/qvac';
import { summarizeCodexEvents } from 'hostrun/sevro';
import { scriptedModel } from 'hostrun/testing';

export async function use(): Promise<unknown[]> {
  const text: string = (await run('git', ['status'])).stdout;
  const bytes: Buffer = (await run('git', ['status'], { encoding: 'buffer' })).stdout;
  // @ts-expect-error A misspelt option is caught.
  await run('git', [], { timeoutMillis: 1 });

  await using child = spawn('cat');
  const mixed = spawn('cat', [], { stdio: ['pipe', 'pipe', 'inherit'] });
  mixed.stdout.pipe(mixed.stdin);
  mixed.stderr satisfies null;
  await using shell = await openShell();

  await using model = await scriptedModel('codex', [{ text: 'It runs agents.' }]);
  const { outcome } = await runAgent({ ...model.options, prompt: 'Explain this repository.' });
  // @ts-expect-error An outcome is one of three words.
  if (outcome === 'done') return [];
  for await (const event of streamAgent({ agent: 'claude', prompt: 'Explain this repository.' })) {
    if (event.type === 'result') event.result.exit.cleanup.confirmed satisfies boolean;
  }

  const adapter: WorkerAdapter = new ProcessWorkerAdapter({ mode: 'claude-jsonl' });
  const dropIns = [adapter, OfficialClaudeCodeCliRunner, createSandbox, summarizeCodexEvents];
  return [text, bytes, child.pid, shell.cwd, HostrunError, dropIns];
}

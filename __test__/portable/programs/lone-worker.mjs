// Ends the only thread that has loaded the addon, and then loads it again.
import { once } from 'node:events';
import { isMainThread, parentPort, Worker } from 'node:worker_threads';

if (isMainThread) {
  const worker = new Worker(new URL(import.meta.url));
  await once(worker, 'message');
  await worker.terminate();
  const { run } = await import('hostrun');
  process.stdout.write((await run(process.execPath, ['-e', 'process.stdout.write("loaded again")'])).stdout);
} else {
  const { spawn } = await import('hostrun');
  // A start that fails leaves the addon's threads running, and nothing else that would keep it loaded.
  spawn('no-such-command').on('error', () => parentPort.postMessage('loaded'));
}

// One cell of the survivor matrix. A line on stdin says that the tree is ready; a line on stdout, that the call settled.
import { spawn } from 'node:child_process';
import { once } from 'node:events';

import { Bun, execaUrl, peerUrl } from './measure.mjs';

const TIMEOUT_MS = 1000;
const GRACE_MS = 200;

/** @type {{ library: string, ending: string, args: string[] }} */
const { library, ending, args } = JSON.parse(process.argv[2] ?? '');
const timeout = ending === 'timeout' ? TIMEOUT_MS : undefined;
const controller = new AbortController();
const { signal } = controller;

/** @param {'subreaper' | 'process-group'} containment */
async function withHostrun(containment) {
  const { run } = await import('hostrun');
  return run('sh', args, { timeoutMs: timeout, signal, killGraceMs: GRACE_MS, containment });
}

/** @param {(pid: number) => void} kill */
async function byHand(kill) {
  const child = spawn('sh', args, { detached: true });
  const end = () => child.pid !== undefined && kill(child.pid);
  signal.addEventListener('abort', end);
  if (timeout) setTimeout(end, timeout);
  await once(child, 'close');
}

/** Each peer has the strongest settings that it offers. @type {Record<string, () => Promise<unknown>>} */
const LIBRARIES = {
  hostrun: () => withHostrun('subreaper'),
  'hostrun, process-group': () => withHostrun('process-group'),
  child_process: () => byHand((pid) => process.kill(-pid, 'SIGKILL')),
  async 'tree-kill'() {
    const { default: treeKill } = await import(peerUrl('tree-kill'));
    return byHand((pid) => treeKill(pid, 'SIGKILL'));
  },
  async execa() {
    const { execa } = await import(execaUrl());
    const stopping = { forceKillAfterDelay: GRACE_MS, cleanup: true, killDescendants: true };
    return execa('sh', args, { timeout, cancelSignal: signal, reject: false, ...stopping });
  },
  async 'Bun.spawn'() {
    const child = Bun.spawn(['sh', ...args], { timeout, signal, killSignal: 'SIGKILL', detached: true });
    return Promise.all([child.exited, new Response(child.stdout).text()]);
  },
};

process.stdin.on('data', () => {
  if (ending === 'abort') controller.abort();
  if (ending === 'host killed') process.kill(process.pid, 'SIGKILL');
});
await LIBRARIES[library]?.();
console.log('settled');

// What a child tells of itself, in a form in which hostrun's and child_process's can be compared.
import { assertGone, onWindows } from './processes.mjs';

const errorShape = ({ name, code, errno, syscall, path, spawnargs }) => ({
  name,
  code,
  errno,
  syscall,
  path,
  spawnargs,
});

/** Follows a child to its 'close'. */
export async function story(child, act = () => {}) {
  const told = {
    hasPid: child.pid > 1,
    streams: child.stdio.map((stream) => stream !== null),
    events: [],
    output: ['', ''],
  };
  const state = () => ({ exitCode: child.exitCode, signalCode: child.signalCode, killed: child.killed });
  child.on('spawn', () => told.events.push(['spawn', state()]));
  child.on('error', (error) => told.events.push(['error', errorShape(error)]));
  child.on('exit', (...status) => told.events.push(['exit', ...status, state()]));
  [child.stdout, child.stderr].forEach((stream, index) => stream?.on('data', (chunk) => (told.output[index] += chunk)));
  const closed = new Promise((resolve) => child.on('close', (...status) => resolve(status)));
  told.acted = await act(child);
  told.events.push(['close', ...(await closed), child.stdout?.readableEnded]);
  // There the pid may be another process's already.
  if (told.hasPid && !onWindows) assertGone(child.pid);
  return { ...told, spawnfile: child.spawnfile, spawnargs: child.spawnargs };
}

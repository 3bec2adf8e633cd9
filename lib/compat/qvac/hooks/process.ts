// Runs one hook: on hostrun's own runner, or through the caller's `spawn`.
import { StringDecoder } from 'node:string_decoder';

import { abortable } from '../../../abort.js';
import { MAX_TIMER_MS } from '../../deadline.js';
import { QvacHookTree, qvacRunHook } from '../../../native.js';
import { toNativeOptions } from '../../../process/options.js';
import { wholeText } from '../../../text.js';
import type { HookOutput } from './answer.js';

/** The part of a process's stdout or stderr that a hook needs. */
export interface Readable {
  on(event: 'data', listener: (chunk: Uint8Array) => void): unknown;
}

/** The part of a process's stdin that a hook needs. */
export interface Writable {
  on(event: 'error', listener: (error: Error) => void): unknown;
  write(chunk: string): unknown;
  end(): unknown;
}

/** The part of a child process that a hook needs. */
export interface CommandProcess {
  readonly pid?: number | undefined;
  readonly stdin: Writable | null;
  readonly stdout: Readable | null;
  readonly stderr: Readable | null;
  on(event: 'close', listener: (code: number | null) => void): unknown;
  on(event: 'error', listener: (error: Error) => void): unknown;
  kill?(signal: 'SIGKILL'): unknown;
}

/** Where a hook runs, and its whole environment. */
export interface SpawnOptions {
  readonly cwd: string;
  readonly env: Record<string, string>;
}

/** Starts a hook's command line, with three pipes. */
export type SpawnCommand = (command: string, options: SpawnOptions) => CommandProcess;

interface Call extends SpawnOptions {
  command: string;
  input: string;
  timeoutMs: number;
  signal: AbortSignal;
}

const MAX_STDOUT_BYTES = 16 * 1024 * 1024;
const MAX_STDERR_BYTES = 32 * 1024;

const timedOut = (timeoutMs: number): Error => new Error(`timed out after ${timeoutMs}ms`);
const flooded = (): Error => new Error(`command wrote over ${MAX_STDOUT_BYTES} bytes to stdout`);

export async function runOnEngine({ command, input, cwd, env, timeoutMs, signal }: Call): Promise<HookOutput> {
  const { exit, stdout, stderr } = await abortable(signal, (cancellation) =>
    qvacRunHook({ command, timeoutMs, advisory: false }, input, toNativeOptions({ cwd, env }), cancellation),
  );
  signal.throwIfAborted();
  if (exit.reason === 'timeout') throw timedOut(timeoutMs);
  if (stdout === null) throw flooded();
  return { exitCode: exit.exitCode, stdout: await wholeText(stdout), stderr };
}

export async function runThrough(spawn: SpawnCommand, call: Call): Promise<HookOutput> {
  const child = spawn(call.command, { cwd: call.cwd, env: call.env });
  // Pinned now, while the pid cannot yet have become another process's.
  const tree = typeof child.pid === 'number' ? new QvacHookTree(child.pid) : undefined;
  let timer: NodeJS.Timeout | undefined;
  try {
    return await new Promise((resolve, reject) => {
      timer = setTimeout(() => reject(timedOut(call.timeoutMs)), Math.min(call.timeoutMs, MAX_TIMER_MS));
      call.signal.addEventListener('abort', () => reject(call.signal.reason));
      converse(child, call.input).then(resolve, reject);
    });
  } catch (error) {
    await tree?.kill();
    child.kill?.('SIGKILL');
    // A hostrun child also says when its whole tree is gone.
    if ('stop' in child && typeof child.stop === 'function') await Promise.allSettled([child.stop()]);
    throw error;
  } finally {
    clearTimeout(timer);
  }
}

function converse(child: CommandProcess, input: string): Promise<HookOutput> {
  return new Promise((resolve, reject) => {
    // Decoded as it comes: all of it in one step would stall the event loop.
    const decoder = new StringDecoder();
    let stdout = '';
    let stdoutBytes = 0;
    let stderr = Buffer.alloc(0);
    child.stdout?.on('data', (chunk) => {
      stdoutBytes += chunk.length;
      if (stdoutBytes > MAX_STDOUT_BYTES) reject(flooded());
      else stdout += decoder.write(Buffer.from(chunk));
    });
    child.stderr?.on('data', (chunk) => {
      stderr = Buffer.concat([stderr, Buffer.from(chunk)]).subarray(-MAX_STDERR_BYTES);
    });
    child.on('error', reject);
    child.on('close', (exitCode) => resolve({ exitCode, stdout: stdout + decoder.end(), stderr: String(stderr) }));
    // A hook need not read its input.
    child.stdin?.on('error', () => {});
    child.stdin?.write(input);
    child.stdin?.end();
  });
}

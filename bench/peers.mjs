// Each library's way to run a command to its end and capture both of its streams as bytes.
import { Bun, execaUrl } from './measure.mjs';

/** @typedef {(command: string, args: string[]) => Promise<{ code: unknown, bytes: number }>} Runner */

const MAX_BYTES = 2 ** 30;

/** @satisfies {Record<string, () => Promise<Runner>>} */
export const RUNNERS = {
  async hostrun() {
    const { run } = await import('hostrun');
    return (command, args) =>
      run(command, args, { encoding: 'buffer', maxOutputBytes: MAX_BYTES }).then(({ exitCode, stdout }) => ({
        code: exitCode,
        bytes: stdout.length,
      }));
  },
  async child_process() {
    const { spawn } = await import('node:child_process');
    return (command, args) =>
      new Promise((resolve, reject) => {
        const child = spawn(command, args, { stdio: ['ignore', 'pipe', 'pipe'] });
        /** @type {[Buffer[], Buffer[]]} */
        const [stdout, stderr] = [[], []];
        child.stdout.on('data', (chunk) => stdout.push(chunk));
        child.stderr.on('data', (chunk) => stderr.push(chunk));
        child.on('error', reject).on('close', (code) => resolve({ code, bytes: Buffer.concat(stdout).length }));
      });
  },
  async execa() {
    const { execa } = await import(execaUrl());
    return async (command, args) => {
      const options = { stdin: 'ignore', encoding: 'buffer', maxBuffer: MAX_BYTES, stripFinalNewline: false };
      const { exitCode, stdout } = await execa(command, args, options);
      return { code: exitCode, bytes: stdout.length };
    };
  },
  async 'Bun.spawn'() {
    return async (command, args) => {
      const child = Bun.spawn([command, ...args], { stdout: 'pipe', stderr: 'pipe' });
      const [stdout, stderr] = [child.stdout, child.stderr].map((stream) => new Response(stream).arrayBuffer());
      const [code, bytes] = await Promise.all([child.exited, stdout, stderr]);
      return { code, bytes: bytes?.byteLength ?? 0 };
    };
  },
};

/**
 * The same measurement, with each library's runner.
 * @template Parameters
 * @param {(run: Runner, parameters: Parameters) => Promise<import('./measure.mjs').Figures>} measure
 * @returns {import('./measure.mjs').Contenders<Parameters>}
 */
export function withEachRunner(measure) {
  const entries = Object.entries(RUNNERS);
  return Object.fromEntries(
    entries.map(([name, load]) => [name, async (parameters) => measure(await load(), parameters)]),
  );
}

import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { fileURLToPath } from 'node:url';

export const fromRoot = (path) => fileURLToPath(new URL(`../../${path}`, import.meta.url));

export const MAIN = fromRoot('dist/cli/main.js');

/** Colours, a title, a cleared screen, the clipboard, their 8-bit forms, a backspace and a reversed line. */
export const HOSTILE =
  '\x1b[31mred\x1b[0m \x1b]0;title\x07 \x1b[2J \x1b]52;c;aGk=\x1b\\ \x9b2J \x9d0;x\x9c \b\x7f\u202e\r end';

// oxlint-disable-next-line no-control-regex
export const CONTROL = /[\0-\x08\x0b-\x1f\x7f-\x9f\u202e]/;

/** Starts the command. `seen` grows as it writes, and `ended` adds its `code` and `signal`. */
export function start(args, { input = '', env = process.env, cwd } = {}) {
  const child = spawn(process.execPath, [MAIN, ...args], { env, cwd, timeout: 200_000 });
  const seen = { stdout: '', stderr: '' };
  for (const name of Object.keys(seen)) child[name].setEncoding('utf8').on('data', (text) => (seen[name] += text));
  child.stdin.on('error', () => {}).end(input);
  return { child, seen, ended: once(child, 'close').then(([code, signal]) => ({ ...seen, code, signal })) };
}

export const hostrun = (args, options) => start(args, options).ended;

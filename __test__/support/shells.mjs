// For tests of openShell and of what is built on it.
import assert from 'node:assert/strict';
import { existsSync, mkdtempSync, readdirSync, realpathSync, rmSync, statSync, symlinkSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

import { openShell } from 'hostrun';

import { needs } from './needs.mjs';
import { scratch } from './processes.mjs';

/** A shell in a new folder, `root`, with its private files under `tmp`. All of it goes after the test. */
export async function scratchShell(t, options = {}) {
  const [root, tmp] = ['root', 'tmp'].map((name) => realpathSync(mkdtempSync(join(tmpdir(), `hostrun-${name}-`))));
  const opening = withVariables({ TMPDIR: tmp }, () => openShell({ cwd: root, ...options }));
  t.after(async () => {
    await opening.then(
      (shell) => shell.close(),
      () => {},
    );
    for (const folder of [root, tmp]) rmSync(folder, { recursive: true, force: true });
  });
  return { shell: await opening, root, tmp };
}

/** Bash under the name `sh` is in its POSIX mode, which is what Fedora and macOS have at /bin/sh. */
function bashAsSh(t) {
  const link = join(scratch(t), 'sh');
  symlinkSync('/bin/bash', link);
  return link;
}

const shellKind = (name, programFor, ...list) => ({
  name,
  needed: needs(...list),
  open: (t, options) => scratchShell(t, { shell: programFor(t), ...options }),
});

export const BASH = shellKind('bash', () => '/bin/bash');
export const BASH_AS_SH = shellKind('bash as sh', bashAsSh);
export const ZSH = shellKind('zsh', () => '/bin/zsh', ['zsh', existsSync('/bin/zsh')]);
export const SHELLS = [shellKind('/bin/sh', () => undefined), BASH, BASH_AS_SH, ZSH];

/** Changes the host's environment for the synchronous part of a call. */
export function withVariables(variables, call) {
  const before = { ...process.env };
  Object.assign(process.env, variables);
  try {
    return call();
  } finally {
    for (const name of Object.keys(variables)) {
      if (name in before) process.env[name] = before[name];
      else delete process.env[name];
    }
  }
}

/** The stdout of a line that must succeed. */
export async function stdoutOf(shell, line) {
  const { ok, stdout, stderr } = await shell.exec(line);
  assert.ok(ok, `${line}: ${stderr}`);
  return stdout;
}

/** Reads a job's log from `since` until it matches. */
export async function readUntil(job, pattern, since = 0) {
  for (let text = '', next = since; ;) {
    const running = job.status === 'running';
    const read = await job.read({ since: next, waitMs: 120_000 });
    [text, next] = [text + read.text, read.next];
    const match = pattern.exec(text);
    if (match) return { match, text, next };
    assert.ok(running, `the job ended with: ${text}`);
  }
}

export const privateFolder = (tmp) =>
  join(
    tmp,
    readdirSync(tmp).find((name) => name.startsWith('hostrun-shell-')),
  );

export const filesUnder = (folder) =>
  readdirSync(folder, { recursive: true })
    .map((name) => join(folder, name))
    .filter((path) => statSync(path).isFile());

/** A hook's command that prints this answer. */
export const printJson = (answer) => `echo '${JSON.stringify(answer)}'`;

/** Shaped like an AbortSignal, without being one. */
export function lookalikeSignal() {
  const listeners = new Set();
  const signal = {
    aborted: false,
    addEventListener: (_type, listener) => listeners.add(listener),
    removeEventListener: (_type, listener) => listeners.delete(listener),
  };
  const abort = (reason) => {
    Object.assign(signal, { aborted: true, reason });
    for (const listener of listeners) listener();
  };
  return { signal, abort, listeners };
}

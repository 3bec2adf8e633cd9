// Each library's way to run a command that may write only `cwd`, and reach only `hosts`.
import { peerUrl } from './measure.mjs';
import { RUNNERS } from './peers.mjs';

/** @typedef {{ cwd: string, hidden: string, hosts: string[] }} Policy */
/** `argv` has no character that a shell would read. @typedef {(argv: string[]) => ReturnType<import('./peers.mjs').Runner>} Sandboxed */

/** @type {Record<string, (policy: Policy) => Promise<{ run: Sandboxed, close?: () => Promise<void> }>>} */
export const SANDBOXES = {
  async hostrun({ cwd, hidden, hosts }) {
    const { run } = await import('hostrun');
    const sandbox = { hide: [hidden], network: hosts.length > 0 && hosts };
    return {
      async run([command = '', ...args]) {
        const { exitCode, stdout } = await run(command, args, { cwd, sandbox, encoding: 'buffer' });
        return { code: exitCode, bytes: stdout.length };
      },
    };
  },
  async bwrap({ cwd, hidden }) {
    const run = await RUNNERS.child_process();
    const mounts = ['--ro-bind', '/', '/', '--dev', '/dev', '--proc', '/proc', '--tmpfs', '/tmp', '--tmpfs', hidden];
    const rest = ['--bind', cwd, cwd, '--chdir', cwd, '--unshare-all', '--die-with-parent', '--new-session', '--'];
    return { run: (argv) => run('bwrap', [...mounts, ...rest, ...argv]) };
  },
  async '@anthropic-ai/sandbox-runtime'({ cwd, hidden, hosts }) {
    const run = await RUNNERS.child_process();
    const { SandboxManager } = await import(peerUrl('@anthropic-ai/sandbox-runtime'));
    process.chdir(cwd);
    await SandboxManager.initialize({
      network: { allowedDomains: hosts, deniedDomains: [] },
      filesystem: { denyRead: [hidden], allowWrite: [cwd], denyWrite: [] },
    });
    return {
      async run(argv) {
        const result = await run('/bin/sh', ['-c', await SandboxManager.wrapWithSandbox(argv.join(' '))]);
        SandboxManager.cleanupAfterCommand();
        return result;
      },
      close: () => SandboxManager.reset(),
    };
  },
};

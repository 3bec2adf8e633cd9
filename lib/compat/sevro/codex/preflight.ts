// Codex reports no event for a command that its sandbox could not start, so the sandbox is tried before the model is.
import { readdir, realpath, rm, writeFile } from 'node:fs/promises';
import { createRequire } from 'node:module';
import { join } from 'node:path';

import { succeeded } from '../process.js';
import type { Case } from '../state.js';
import type { CodexHostOptions } from '../types.js';
import type { CodexHome } from './home.js';

const PREFLIGHT_TIMEOUT_MS = 10_000;

/** The first line shows that a read can succeed, so that the failure of the next two means something. */
const PROBE = `
refuse() { echo "in the sandbox, $1" >&2; exit 1; }
/bin/cat "$1" >/dev/null || refuse 'the temporary folder is unreadable'
/bin/ls "$2" >/dev/null 2>&1 && refuse 'the project is readable'
/bin/cat "$3" >/dev/null 2>&1 && refuse 'the credential is readable'
[ -w . ] || refuse 'the workspace is read-only'
`;

export async function preflight({ options, request }: Case<CodexHostOptions>, home: CodexHome): Promise<void> {
  const binary = options.sandboxBinary ?? options.binary;
  const sandbox = [binary, 'sandbox', '-P', home.profileId, '-C', request.workspace];
  const check = (subject: string, ...command: string[]) =>
    home
      .cli({ argv: [...sandbox, ...command], timeoutMs: PREFLIGHT_TIMEOUT_MS })
      .then(succeeded(`Codex ${subject} preflight failed`));

  const readable = join(home.commandTemp, 'isolation-probe');
  await writeFile(readable, 'probe\n', { mode: 0o600 });
  await check('isolation', '/bin/sh', '-c', PROBE, 'sevro-probe', readable, options.projectRoot, home.credential);
  await rm(readable);
  await check('executable', await programBehind(binary), '--version');
}

/** What the sandbox has to be able to start. It has neither the links on the way there, nor a `node` for npm's launcher. */
async function programBehind(binary: string): Promise<string> {
  const target = await realpath(binary);
  if (!target.endsWith('/@openai/codex/bin/codex.js')) return target;
  try {
    const manifest = createRequire(target).resolve(`@openai/codex-${process.platform}-${process.arch}/package.json`);
    const vendor = join(manifest, '../vendor');
    const [triple = ''] = await readdir(vendor);
    return await realpath(join(vendor, triple, 'bin/codex'));
  } catch {
    // Another release may be laid out otherwise. The launcher still works with a `node` of the system's.
    return target;
  }
}

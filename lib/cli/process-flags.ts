// The flags that `run` and `agent` share: the limits and the sandbox.
import type { Exit, ProcessOptions, SandboxBackend, SandboxOptions } from '../index.js';
import { type Parsed, toBytes, toCount, toMilliseconds, UsageError } from './flags.js';
import { count } from './units.js';

export const PROCESS_FLAGS = {
  cwd: { type: 'string', short: 'C' },
  env: { type: 'string', short: 'e', multiple: true },
  timeout: { type: 'string', short: 't' },
  grace: { type: 'string' },
  'max-memory': { type: 'string' },
  'max-processes': { type: 'string' },
  sandbox: { type: 'boolean' },
  write: { type: 'string', multiple: true },
  read: { type: 'string', multiple: true },
  hide: { type: 'string', multiple: true },
  network: { type: 'string', multiple: true },
  port: { type: 'string', multiple: true },
  backend: { type: 'string', multiple: true },
} as const;

export const PROCESS_HELP = `Process:
  -C, --cwd FOLDER        Work in this folder
  -e, --env NAME[=VALUE]  Set a variable, or pass one into the sandbox
  -t, --timeout TIME      Stop after this long, such as 30s or 5m
      --grace TIME        The wait before a forced end (default 2s)
      --max-memory SIZE   For all processes together, such as 512M or 2G
      --max-processes N   At one time

Sandbox (each flag turns it on, and can be repeated):
      --sandbox           Write only the working folder; no secrets, no network
      --write PATH        Write this, in place of the working folder
      --read PATH         Read this, although it is in a hidden folder
      --hide PATH         Hide this too
      --network HOST      Reach this host; 'public' is any public address
      --port PORT         Publish this port on 127.0.0.1
      --backend NAME      namespaces, landlock or seatbelt
`;

type Values = Parsed<typeof PROCESS_FLAGS>['values'];

export function toProcessOptions(values: Values): ProcessOptions {
  return {
    cwd: values.cwd,
    extraEnv: values.env && Object.fromEntries(values.env.map(toVariable)),
    timeoutMs: toMilliseconds(values.timeout, '--timeout'),
    killGraceMs: /^0(m?s)?$/.test(values.grace ?? '') ? 0 : toMilliseconds(values.grace, '--grace'),
    maxMemoryBytes: toBytes(values['max-memory'], '--max-memory'),
    maxProcesses: toCount(values['max-processes'], '--max-processes'),
    sandbox: toSandbox(values),
  };
}

/** What the sandbox refused and what the cleanup met, which a command's own output does not tell. */
export function notesOn({ sandbox, cleanup }: Exit): string[] {
  const notes: string[] = [];
  const denied = sandbox?.deniedHosts ?? [];
  if (denied.length > 0) notes.push(`the sandbox refused ${count(denied.length, 'host')}: ${denied.join(', ')}`);
  // Without a keeper it is never certain, which `doctor` says once.
  if (!cleanup.confirmed && cleanup.containment !== 'process-group') notes.push('a process may still be alive');
  return notes;
}

function toVariable(text: string): [string, string] {
  const at = text.indexOf('=');
  if (at >= 0) return [text.slice(0, at), text.slice(at + 1)];
  const value = process.env[text];
  if (typeof value !== 'string') throw new UsageError(`--env names '${text}', which is not set`);
  return [text, value];
}

function toSandbox({ sandbox, write, read, hide, network, port, backend }: Values): SandboxOptions | undefined {
  if (!(sandbox ?? write ?? read ?? hide ?? network ?? port ?? backend)) return undefined;
  const isPublic = network?.includes('public');
  if (isPublic && network?.length !== 1) throw new UsageError("--network takes either 'public' or a list of hosts");
  const ports = port?.flatMap((text) => toCount(text, '--port') ?? []);
  return { write, read, hide, network: isPublic || network, ports, backends: backend as SandboxBackend[] | undefined };
}

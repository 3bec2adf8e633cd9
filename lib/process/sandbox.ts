import type { NativeSandboxOptions, SandboxBackend } from '../native.js';
import {
  aName,
  anInteger,
  arrayOf,
  type Check,
  checkOptions,
  type Checks,
  expecting,
  invalidOption,
  oneOf,
} from '../options.js';
import { environmentBlock } from './environment.js';

/** What a command may write, see and reach. A path may be relative to `cwd`, or begin with `~`. */
export interface SandboxOptions {
  /** What it may write, besides a `/tmp` of its own. All else is read-only. Default: `cwd`. */
  write?: readonly string[] | undefined;
  /** What it cannot read, besides the usual homes of secrets, such as `~/.ssh` and the agents' own. */
  hide?: readonly string[] | undefined;
  /** What it can read although it lies in a hidden folder or in `/tmp`, as it can the paths of `write`. */
  read?: readonly string[] | undefined;
  /** `true` is any public address. A list has such as `'example.com'`, `'*.example.com'` and `'127.0.0.1:4873'`. Default: false. */
  network?: boolean | readonly string[] | undefined;
  /** The ports of its own servers, which are published on the host's 127.0.0.1. */
  ports?: readonly (number | { inside: number; host: number })[] | undefined;
  /** The first that works here is used. Default: `['namespaces', 'seatbelt']`. */
  backends?: readonly SandboxBackend[] | undefined;
}

const aPort = anInteger(1, 65_535);
const PORT_CHECKS = { inside: aPort, host: aPort };

const aPublishedPort: Check = (value, name) => {
  if (typeof value !== 'object') return aPort(value, name);
  checkOptions(value, PORT_CHECKS, name);
  for (const key of ['inside', 'host'] as const) aPort((value as typeof PORT_CHECKS)[key], `${name}.${key}`);
};

const upTo =
  (max: number, check: Check): Check =>
  (value, name) => {
    arrayOf(check)(value, name);
    if ((value as unknown[]).length > max) throw invalidOption(`${name} must have at most ${max} entries`);
  };

const aList = expecting('true, false or an array', Array.isArray);

const SANDBOX_CHECKS: Checks<SandboxOptions> = {
  write: upTo(200, aName),
  hide: upTo(10_000, aName),
  read: upTo(200, aName),
  network: (value, name) => typeof value === 'boolean' || (aList(value, name), upTo(1000, aName)(value, name)),
  ports: upTo(100, aPublishedPort),
  backends: (value, name) => {
    upTo(3, oneOf('namespaces', 'landlock', 'seatbelt'))(value, name);
    if ((value as unknown[]).length === 0) throw invalidOption(`${name} must not be empty`);
  },
};

export const aSandbox: Check = (value, name) => checkOptions(value, SANDBOX_CHECKS, name);

export function toNativeSandbox(options: SandboxOptions): NativeSandboxOptions {
  const { write, hide = [], read = [], network, ports = [], backends } = options;
  return {
    write: write && [...write],
    hide: [...hide],
    read: [...read],
    anyHost: network === true,
    hosts: typeof network === 'object' ? [...network] : undefined,
    ports: ports.map((port) => (typeof port === 'number' ? { inside: port, host: port } : port)),
    backends: backends && [...backends],
    hostEnv: environmentBlock(process.env),
  };
}

// Turns the arguments of `spawn`, in all the forms that Node takes, into what the addon takes.
import { constants } from 'node:os';
import { fileURLToPath } from 'node:url';

import type { NativeCommand, NativeFolder, NativeProcessOptions } from '../native.js';
import {
  aBoolean,
  aName,
  anArgument,
  anInteger,
  anObject,
  arrayOf,
  aWait,
  type Check,
  checkOptions,
  type Checks,
  invalidOption,
  isObject,
} from '../options.js';
import { onWindows, refuseOnWindows, variable } from '../windows.js';
import { nearMissOf } from './near-miss.js';
import { systemError } from './node-errors.js';
import { PROCESS_CHECKS, toNativeOptions } from './options.js';
import type { SpawnOptions } from './spawn.js';
import { planStdio, type StdioPlan } from './stdio.js';

export interface SpawnPlan {
  command: NativeCommand;
  options: NativeProcessOptions;
  signal: AbortSignal | undefined;
  peers: StdioPlan['peers'];
  /** It lasts as long as the tree. */
  folder?: NativeFolder | undefined;
}

const checkedWhenRead: Check = () => {};

/** To the system, the next number means no change. */
const anId = anInteger(0, 2 ** 32 - 2);

const SPAWN_CHECKS: Checks<SpawnOptions> = {
  ...PROCESS_CHECKS,
  cwd: (value, name) => value instanceof URL || anArgument(value, name),
  stdio: checkedWhenRead,
  shell: (value, name) => typeof value === 'boolean' || anArgument(value, name),
  argv0: anArgument,
  timeout: aWait,
  killSignal: checkedWhenRead,
  uid: anId,
  gid: anId,
  detached: aBoolean,
  windowsHide: aBoolean,
  windowsVerbatimArguments: aBoolean,
};

export function planSpawn(command: string, second: unknown, third: unknown): SpawnPlan {
  aName(command, 'command');
  const [givenArgs, givenOptions] = isObject(second) ? [[], second] : [second ?? [], third ?? {}];
  const args = readArgs(givenArgs);
  const options = readOptions(givenOptions);

  for (const name of ['uid', 'gid'] as const) if (name in options) refuseOnWindows(`option \`${name}\``);
  const stopSignal = signalNumber(options.killSignal ?? 'SIGTERM');
  checkSendable(stopSignal);

  const line = options.shell
    ? inShell(options.shell, [command, ...args].join(' '))
    : { file: command, args, verbatimArguments: onWindows && options.windowsVerbatimArguments === true };
  const cwd = options.cwd instanceof URL ? fileURLToPath(options.cwd) : options.cwd || undefined;
  const timeoutMs = Math.min(options.timeoutMs ?? Infinity, options.timeout || Infinity);
  const { stdio, mergeOutput, peers } = planStdio(options.stdio ?? 'pipe');
  if (Number.isFinite(options.idleTimeoutMs) && !stdio.includes('pipe', 1)) {
    throw invalidOption("idleTimeoutMs needs stdout or stderr to be 'pipe', since no other output can be seen");
  }
  return {
    command: {
      ...line,
      argv0: options.argv0 ?? line.file,
      stdio,
      mergeOutput,
      uid: options.uid,
      gid: options.gid,
      stopSignal,
    },
    options: toNativeOptions(Object.assign(options, { cwd, timeoutMs, env: options.env && asStrings(options.env) })),
    signal: options.signal,
    peers,
  };
}

function inShell(shell: true | string, line: string): { file: string; args: string[]; verbatimArguments: boolean } {
  const usual = onWindows ? variable(process.env, 'ComSpec') || 'cmd.exe' : '/bin/sh';
  const file = shell === true ? usual : shell;
  // cmd.exe reads its command line by rules of its own, and takes off the outer quotes.
  const isCmd = onWindows && /(?:^|[\\/])cmd(?:\.exe)?$/i.test(file);
  return { file, args: isCmd ? ['/d', '/s', '/c', `"${line}"`] : ['-c', line], verbatimArguments: isCmd };
}

/** Windows can only end a process, which Node lets SIGINT, SIGQUIT, SIGKILL and SIGTERM stand for. */
export function checkSendable(signal: number): void {
  if (onWindows && ![2, 3, 9, 15].includes(signal)) throw systemError('ENOSYS', 'kill');
}

/** Throws what Node throws for a signal that it does not know. */
export function signalNumber(signal: unknown): number {
  const known: Record<string, number> = constants.signals;
  const number =
    typeof signal === 'string' ? known[signal.toUpperCase()] : Object.values(known).find((n) => n === signal);
  if (number !== undefined) return number;
  throw Object.assign(new TypeError(`Unknown signal: ${String(signal)}`), { code: 'ERR_UNKNOWN_SIGNAL' });
}

function readArgs(given: unknown): string[] {
  const args = Array.isArray(given) ? given.map((arg: unknown) => (typeof arg === 'number' ? `${arg}` : arg)) : given;
  arrayOf(anArgument)(args, 'args');
  return args as string[];
}

/** As in Node, any value but `undefined` becomes text, and inherited variables count. */
function asStrings(env: Record<string, unknown>): Record<string, string> {
  const strings: Record<string, string> = Object.create(null);
  for (const name in env) if (env[name] !== undefined) strings[name] = String(env[name]);
  return strings;
}

/** As in Node, an option is not given if it is null, inherited or unknown. */
function readOptions(given: unknown): SpawnOptions {
  anObject(given, 'options');
  const options: Record<string, unknown> = Object.create(null);
  for (const [name, value] of Object.entries(given as object)) {
    if (value == null) continue;
    if (Object.hasOwn(SPAWN_CHECKS, name)) options[name] = value;
    else refuseNearMiss(name);
  }
  checkOptions(options, SPAWN_CHECKS);
  return options;
}

function refuseNearMiss(name: string): void {
  const meant = nearMissOf(name);
  if (meant === undefined) return;
  throw invalidOption(`unknown option ${name}${Object.hasOwn(SPAWN_CHECKS, meant) ? `; did you mean ${meant}?` : ''}`);
}

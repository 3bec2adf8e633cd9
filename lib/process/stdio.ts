// Reads the option `stdio` of `spawn`.
import type { Duplex } from 'node:stream';

import { HostrunError } from '../error.js';
import type { NativeCommand } from '../native.js';
import { invalidOption, isObject } from '../options.js';
import { refuseOnWindows } from '../windows.js';
import { type Ends, endsOf } from './streams.js';

/** The keeper's request has room for so many. */
const MAX_ENTRIES = 32;

export interface StdioPlan {
  stdio: NativeCommand['stdio'];
  /** stdout and stderr lead to the same stream of another child, and must keep their order. */
  mergeOutput: boolean;
  /** By descriptor: the ends of another child that its pipe is joined to. */
  peers: (Ends | undefined)[];
}

export function planStdio(given: unknown): StdioPlan {
  const listed: unknown = typeof given === 'string' ? [given, given, given] : given;
  if (!Array.isArray(listed)) throw invalidOption('stdio must be a string or an array');
  if (listed.includes('ipc')) throw new HostrunError('UNSUPPORTED', "spawn does not support stdio 'ipc'");
  if (listed.length > MAX_ENTRIES) throw invalidOption(`stdio must have at most ${MAX_ENTRIES} entries`);

  const length = Math.max(listed.length, 3);
  const entries = Array.from({ length }, (_, fd): unknown => listed[fd] ?? (fd < 3 ? 'pipe' : 'ignore'));
  const mergeOutput = entries[1] === entries[2] && endsOf(entries[1]) !== undefined;
  if (mergeOutput) entries[2] = 'ignore';
  const peers = entries.map(readPeer);
  return { stdio: entries.map((entry, fd) => (peers[fd] ? 'pipe' : readEntry(entry, fd))), mergeOutput, peers };
}

function readPeer(entry: unknown, fd: number): Ends | undefined {
  const ends = endsOf(entry);
  if (ends === undefined) return undefined;
  const source = fd === 1 || fd === 2 ? undefined : ends.source;
  const sink = fd === 0 ? undefined : ends.sink;
  if (!source && !sink)
    throw invalidOption(`stdio[${fd}] must be a stream that can be ${fd === 0 ? 'read' : 'written'}`);
  const { destroyed, readableFlowing, writableEnded } = entry as Duplex;
  if (destroyed || (sink && writableEnded)) throw invalidOption(`stdio[${fd}] is a stream that has been closed`);
  if (source && readableFlowing) throw invalidOption(`stdio[${fd}] is a stream that is already being read`);
  return { source, sink };
}

function readEntry(entry: unknown, fd: number): NativeCommand['stdio'][number] {
  if (entry === 'overlapped') refuseOnWindows("stdio 'overlapped'");
  if (entry === 'pipe' || entry === 'overlapped') return 'pipe';
  if (entry === 'ignore') return entry;
  const descriptor = entry === 'inherit' ? fd : descriptorOf(entry);
  if (typeof descriptor === 'number' && descriptor === (descriptor & 0x7fff_ffff)) return descriptor;
  throw invalidOption(`stdio[${fd}] must be 'pipe', 'ignore', 'inherit', a descriptor, or a stream that has one open`);
}

/** A socket keeps its descriptor on its handle. */
function descriptorOf(entry: unknown): unknown {
  if (!isObject(entry)) return entry;
  const { fd, _handle: handle } = entry;
  return fd ?? (isObject(handle) ? handle.fd : undefined);
}

// Calls of Windows that only Bun can make. As a program, it does the one that its argument names.
import { dlopen } from 'bun:ffi';

const takes = (...args) => ({ args, returns: 'i32' });
const { symbols: kernel32 } = dlopen('kernel32.dll', {
  CloseHandle: takes('u64'),
  CreatePipe: takes('ptr', 'ptr', 'ptr', 'u32'),
  CreateProcessW: takes('ptr', 'ptr', 'ptr', 'ptr', 'i32', 'u32', 'ptr', 'ptr', 'ptr', 'ptr'),
  GetStdHandle: { args: ['i32'], returns: 'u64' },
  PeekNamedPipe: takes('u64', 'ptr', 'u32', 'ptr', 'ptr', 'ptr'),
  TerminateProcess: takes('u64', 'u32'),
});

/** Whether a process that `start` makes gets a handle which is marked for inheritance. */
export function inheritsStrayHandle(start) {
  const [reader, writer] = [new BigUint64Array(1), new BigUint64Array(1)];
  const inheritable = new BigUint64Array([24n, 0n, 1n]);
  if (!kernel32.CreatePipe(reader, writer, inheritable, 0)) throw new Error('no pipe was made');
  start();
  kernel32.CloseHandle(writer[0]);
  const isHeld = kernel32.PeekNamedPipe(reader[0], null, 0, null, null, null) !== 0;
  kernel32.CloseHandle(reader[0]);
  return isHeld;
}

const CREATE_SUSPENDED = 0x4;
const CREATE_BREAKAWAY_FROM_JOB = 0x0100_0000;
const STD_INPUT_HANDLE = -10;

/** Creates a process that inherits all that it can, and stands still. Gives the way to end it, or null if refused. */
export function create(flags = 0) {
  const [line, startup, made] = [Buffer.from('cmd.exe\0', 'utf16le'), Buffer.alloc(104), new BigUint64Array(3)];
  startup.writeUInt32LE(startup.length);
  const isMade = kernel32.CreateProcessW(
    null,
    line,
    null,
    null,
    1,
    flags | CREATE_SUSPENDED,
    null,
    null,
    startup,
    made,
  );
  return isMade ? () => kernel32.TerminateProcess(made[0], 1) : null;
}

if (process.argv[2] === 'break-away') {
  const [inside, outside] = [0, CREATE_BREAKAWAY_FROM_JOB].map((flags) => create(flags)?.() !== undefined);
  process.stdout.write(JSON.stringify({ inside, outside }));
} else if (process.argv[2] === 'close-stdin') {
  kernel32.CloseHandle(kernel32.GetStdHandle(STD_INPUT_HANDLE));
  process.stdout.write('closed');
  setTimeout(() => {}, 280_000);
}

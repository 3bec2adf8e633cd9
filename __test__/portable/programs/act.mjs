// Does the steps of its argument in order, each a name with its values: [["out", "text"], ["exit", 3]].
import { once } from 'node:events';
import { writeSync } from 'node:fs';
import { setTimeout as delay } from 'node:timers/promises';

const write = (stream, data) => new Promise((resolve) => process[stream].write(data, resolve));
const held = [];

const STEPS = {
  out: (text, times = 1) => write('stdout', text.repeat(times)),
  err: (text) => write('stderr', text),
  copy: () =>
    once(
      process.stdin.on('data', (chunk) => process.stdout.write(chunk)),
      'end',
    ),
  async flood() {
    process.stdout.on('error', () => process.exit(7));
    for (const end = Date.now() + 280_000; Date.now() < end;) await write('stdout', 'x'.repeat(1000));
  },
  descriptor: (fd, text) => writeSync(fd, text),
  cwd: () => write('stdout', process.cwd()),
  env(pattern) {
    const matching = Object.entries(process.env).filter(([name]) => new RegExp(pattern, 'i').test(name));
    return write('stdout', JSON.stringify(matching.sort()));
  },
  hold: (mebibytes) => held.push(Buffer.alloc(mebibytes * 2 ** 20, 1)),
  wait: () => delay(280_000),
  exit: (code) => process.exit(code),
};

for (const [name, ...values] of JSON.parse(process.argv[2])) await STEPS[name](...values);

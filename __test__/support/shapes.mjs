// Nine ways for a process tree to outlive its command, for the tests and for the survivor benchmark.
//
// Every process of a shape inherits the write end of a FIFO. End-of-file there proves that all are dead, even those
// that change their pid faster than a listing could follow.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { closeSync, constants, mkdtempSync, openSync, readSync } from 'node:fs';
import { join } from 'node:path';

const QUIET = '>/dev/null 2>&1 </dev/null';
const SLEEPER = `sh -c 'echo >"$0"; exec sleep 280' "$sync"`;
const HOP = `'sleep 0.01; [ "$1" -gt 0 ] && { sh -c "$0" "$0" $(($1 - 1)) & }'`;
const HOPPER = `setsid sh -c 'echo >"$1"; exec sh -c "$0" "$0" 5000' ${HOP} "$sync" ${QUIET} &`;

/**
 * `start` ends when its descendants are in shape. `stay` is what the command does if it does not exit.
 * @type {Record<string, { start: string, stay?: string }>}
 */
export const SHAPES = {
  plain: { start: `${SLEEPER} ${QUIET} &` },
  setsid: { start: `setsid ${SLEEPER} ${QUIET} &` },
  daemon: { start: `(setsid ${SLEEPER} ${QUIET} &)` },
  'daemon, no env': { start: `(env -i setsid ${SLEEPER} ${QUIET} &)` },
  'ignores TERM': { start: `trap '' TERM; ${SLEEPER} ${QUIET} &` },
  stopped: {
    start: `(sleep 280; kill -CONT 0) ${QUIET} & sleep 1 ${QUIET} & kill -STOP $!; echo >"$sync" &`,
    stay: 'kill -STOP $$',
  },
  'holds pipe': { start: `${SLEEPER} &` },
  'holds pipe, setsid': { start: `setsid ${SLEEPER} &` },
  hopper: { start: `${HOPPER}\nread -r _ <"$sync"\nsync=$sync-2; mkfifo "$sync"; ${HOPPER}` },
};

/**
 * Makes one shape's command in `folder`, and watches its processes.
 * @param {string} name
 * @param {string} folder
 * @param {{ exits: boolean }} options
 */
export function stageShape(name, folder, { exits }) {
  const { start, stay = 'sleep 280' } = SHAPES[name] ?? assert.fail(`no shape is called ${name}`);
  const own = mkdtempSync(join(folder, 'shape-'));
  const [life, sync] = [join(own, 'life'), join(own, 'sync')];
  execFileSync('mkfifo', [life, sync]);
  const reader = openSync(life, constants.O_RDONLY | constants.O_NONBLOCK);
  const script = ['exec 9>"$1"; sync=$2', start, 'read -r _ <"$sync"', 'echo >&9', exits ? 'exit 0' : stay];

  let ready = false;
  const isAlive = () => {
    try {
      while (readSync(reader, Buffer.alloc(8)) > 0) ready = true;
      return false;
    } catch (error) {
      if (/** @type {NodeJS.ErrnoException} */ (error).code !== 'EAGAIN') throw error;
      return true;
    }
  };
  return {
    name,
    args: ['-c', script.join('\n'), 'sh', life, sync],
    /** Whether any of its processes is alive. */
    isAlive,
    /** Whether it has ever been in shape. */
    wasReady: () => (isAlive(), ready),
    close: () => closeSync(reader),
  };
}

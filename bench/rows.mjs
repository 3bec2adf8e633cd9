// What the speed tables measure. A `name` chooses rows on the command line, and `work` is a file in work/.
import { MIB } from './measure.mjs';
import { builtNodePty, writtenLog } from './terminals.mjs';

/** @typedef {ReturnType<typeof import('./transcripts.mjs').writeInputs>} Inputs */
/**
 * hostrun beside its peers. Each of `figures` is a row of the table, and all come from the same samples.
 * @typedef {object} Race
 * @property {string} name
 * @property {string} work
 * @property {(inputs: Inputs) => object} parameters
 * @property {string[]} peers
 * @property {{ title: string, key: string, unit: string }[]} figures
 */
/**
 * hostrun alone, on the usual input and on ten times that.
 * @typedef {{ name: string, title: string, work: string, sizes: (inputs: Inputs) => object[], time: string }} Scaling
 */

/** The others are slow, and are measured only when named. */
export const DEFAULT_ROWS = ['turn', 'serial', 'parallel', 'big-host', 'capture', 'summarize'];

const SPAWNERS = ['child_process', 'execa', 'Bun.spawn'];

/** @param {string} title */
const time = (title, key = 'ms') => ({ title, key, unit: 'ms' });

/** @type {Race[]} */
export const RACES = [
  {
    name: 'turn',
    work: 'turn',
    parameters: () => ({ agent: 'claude' }),
    peers: ['@anthropic-ai/claude-agent-sdk'],
    figures: [time('A Claude turn with one command')],
  },
  {
    name: 'turn',
    work: 'turn',
    parameters: () => ({ agent: 'codex' }),
    peers: ['@openai/codex-sdk'],
    figures: [time('A Codex turn with one command')],
  },
  {
    name: 'acp-turn',
    work: 'turn',
    parameters: () => ({ agent: 'gemini' }),
    peers: ['@agentclientprotocol/sdk'],
    figures: [time('A Gemini turn with one command')],
  },
  {
    name: 'serial',
    work: 'start',
    parameters: () => ({ warmUps: 50, forMs: 500, atOnce: 1 }),
    peers: SPAWNERS,
    figures: [time('`/bin/true`, one at a time'), time('JavaScript thread blocked by that call', 'blockedMs')],
  },
  {
    name: 'parallel',
    work: 'start',
    parameters: () => ({ warmUps: 50, forMs: 500, atOnce: 32 }),
    peers: SPAWNERS,
    figures: [time('`/bin/true`, 32 at a time')],
  },
  {
    name: 'big-host',
    work: 'start',
    parameters: () => ({ warmUps: 5, forMs: 500, atOnce: 1, heldMiB: 1024 }),
    peers: SPAWNERS,
    figures: [time('`/bin/true`, from a host that holds 1 GiB')],
  },
  {
    name: 'capture',
    work: 'capture',
    parameters: () => ({ sizeMiB: 256 }),
    peers: SPAWNERS,
    figures: [time('Capturing 256 MiB as bytes'), { title: 'Memory for that', key: 'grewMiB', unit: 'MiB' }],
  },
  {
    name: 'summarize',
    work: 'summarize',
    parameters: ({ codex }) => ({ path: codex }),
    peers: ['JSON.parse'],
    figures: [time('Summarizing 8 MiB of Codex')],
  },
  {
    name: 'summarize',
    work: 'summarize',
    parameters: ({ claude }) => ({ path: claude }),
    peers: ['JSON.parse'],
    figures: [time('Summarizing 8 MiB of Claude')],
  },
  {
    name: 'summarize',
    work: 'summarize',
    parameters: ({ rollout }) => ({ path: rollout }),
    peers: ['JSON.parse'],
    figures: [time('Summarizing 8 MiB of a Codex rollout')],
  },
  {
    name: 'summarize',
    work: 'summarize',
    parameters: ({ claudeLog }) => ({ path: claudeLog }),
    peers: ['JSON.parse'],
    figures: [time('Summarizing 8 MiB of a Claude session log')],
  },
  {
    name: 'sandbox',
    work: 'sandbox',
    parameters: () => ({ runs: 30 }),
    peers: ['bwrap', '@anthropic-ai/sandbox-runtime'],
    figures: [time('`/bin/true` in a sandbox')],
  },
  {
    name: 'sandbox',
    work: 'sandbox',
    parameters: () => ({ sizeMiB: 256 }),
    peers: ['@anthropic-ai/sandbox-runtime'],
    figures: [time('Downloading 256 MiB through its proxy')],
  },
  {
    name: 'sandboxed-turn',
    work: 'sandboxed-turn',
    parameters: () => ({ agent: 'claude' }),
    peers: ['sandbox: undefined'],
    figures: [time('A Claude turn with three commands, in a sandbox')],
  },
  {
    name: 'sandboxed-turn',
    work: 'sandboxed-turn',
    parameters: () => ({ agent: 'codex' }),
    peers: ['sandbox: undefined'],
    figures: [time('A Codex turn with three commands, in a sandbox')],
  },
  {
    name: 'terminal',
    work: 'terminal',
    parameters: ({ folder }) => ({ peer: builtNodePty(folder), log: writtenLog(folder, 64 * MIB) }),
    peers: ['node-pty'],
    figures: [time('64 MiB through a terminal')],
  },
  {
    name: 'terminal',
    work: 'terminal',
    parameters: ({ folder }) => ({ peer: builtNodePty(folder), keys: 2000 }),
    peers: ['node-pty'],
    figures: [time("A key's echo")],
  },
  {
    name: 'streams',
    work: 'many-streams',
    parameters: ({ shortEvents, player }) => ({ path: shortEvents, player, runs: 200, wanted: 201 }),
    peers: ['readline'],
    figures: [time('JavaScript-thread CPU for 200 streams', 'threadCpuMs')],
  },
  {
    name: 'deltas',
    work: 'deltas',
    parameters: ({ player }) => ({ beside: player, sessions: 200, deltas: 200, everyMs: 20 }),
    peers: ['readline'],
    figures: [
      time("A delta's delay among 200 sessions, 99th percentile", 'p99Ms'),
      time('JavaScript-thread CPU for those', 'threadCpuMs'),
    ],
  },
];

/** @type {Scaling[]} */
export const SCALINGS = [
  {
    name: 'scaling',
    title: '`summarizeFile`, 8 to 80 MiB',
    work: 'long-stream',
    sizes: ({ codex, codexTenfold }) => [codex, codexTenfold].map((path) => ({ path })),
    time: 'ms',
  },
  {
    name: 'long-log',
    title: '`summarizeFile` of a session log, 102 MiB to 1 GiB',
    work: 'long-stream',
    sizes: ({ longLog }) => [102.4, 1024].map((sizeMiB) => ({ path: longLog(sizeMiB) })),
    time: 'ms',
  },
  {
    name: 'scaling',
    title: '`runAgent`, 8 to 80 MiB',
    work: 'long-stream',
    sizes: ({ codex, codexTenfold, player }) => [codex, codexTenfold].map((path) => ({ path, player })),
    time: 'ms',
  },
  {
    name: 'scaling',
    title: '`run`, 200 to 2,000 times',
    work: 'start',
    sizes: () => [200, 2000].map((runs) => ({ warmUps: 50, runs, atOnce: 32 })),
    time: 'totalMs',
  },
];

// Runs the real Claude Code and Codex through hostrun. A scripted model on loopback tells each of them to fix a file
// and to start a daemon, so no account is needed.
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';

import { streamAgent } from 'hostrun';

import { AGENTS, scratchRoot, stageAgent, turns } from '../__test__/support/agents.mjs';

/**
 * @typedef {object} Report
 * @property {import('hostrun').AgentResult} result
 * @property {string} greeting The file, after the run.
 * @property {{ pid: number, aliveDuringRun: boolean, aliveAfterRun: boolean }} daemon
 */

const PROMPT = 'Fix the typo in greeting.txt, then start the daemon.';
const [MISSPELT, CORRECT] = ['Hello, wrold!', 'Hello, world!'];

/** It leaves an orphan in a session of its own, which killing the CLI's process group would miss. */
const START_DAEMON = `
const daemon = require('node:child_process').spawn('sleep', ['240'], { detached: true, stdio: 'ignore' });
daemon.unref();
require('node:fs').writeFileSync('daemon.pid', String(daemon.pid));
console.log('daemon started, pid ' + daemon.pid);
`;

/** @type {Report[]} */
const reports = [];
for (const agent of AGENTS) reports.push(await demonstrate(agent));
printSummary(reports);
printDaemons(reports);
process.exitCode = reports.every(wentWell) ? 0 : 1;

/**
 * @param {import('hostrun').Agent} agent
 * @returns {Promise<Report>}
 */
async function demonstrate(agent) {
  const root = scratchRoot();
  const inWorkspace = (/** @type {string} */ name) => join(root, 'workspace', name);
  const greeting = inWorkspace('greeting.txt');
  const daemon = { pid: 0, aliveDuringRun: false, aliveAfterRun: false };

  const { read, edit, shell, say } = turns[agent];
  const lastResponse = () => {
    daemon.pid = Number(readFileSync(inWorkspace('daemon.pid'), 'utf8'));
    daemon.aliveDuringRun = isAlive(daemon.pid);
    return say('I fixed the typo and left the daemon running.');
  };
  const script = [read(greeting), edit(greeting, MISSPELT, CORRECT), shell('node start-daemon.cjs'), lastResponse];
  const stage = await stageAgent(agent, script, { root });
  try {
    writeFileSync(greeting, `${MISSPELT}\n`);
    writeFileSync(inWorkspace('start-daemon.cjs'), START_DAEMON);
    console.log(`\n${agent}: ${PROMPT}`);
    for await (const event of streamAgent({ ...stage.options, access: 'full', timeoutMs: 120_000, prompt: PROMPT })) {
      console.log(`  ${event.type.padEnd(12)} ${oneLine(describe(event).replaceAll(`${stage.workspace}/`, ''))}`);
      if (event.type !== 'result') continue;
      daemon.aliveAfterRun = isAlive(daemon.pid);
      return { result: event.result, greeting: readFileSync(greeting, 'utf8').trim(), daemon };
    }
    throw new Error('the stream ended without a result');
  } finally {
    await stage.close();
  }
}

/** @param {import('hostrun').AgentEvent} event */
function describe(event) {
  switch (event.type) {
    case 'started':
      return event.sessionId;
    case 'text':
    case 'reasoning':
      return event.text;
    case 'tool_call':
      return `${event.name} ${JSON.stringify(event.input)}`;
    case 'tool_result':
      return event.output === '' ? event.status : `${event.status}: ${event.output}`;
    case 'retry':
    case 'warning':
      return event.message;
    case 'unknown':
      return event.raw;
    case 'result':
      return event.result.failure?.message ?? event.result.outcome;
    default:
      return '';
  }
}

/** @param {string} text */
function oneLine(text) {
  const line = text.replaceAll(/\s+/g, ' ').trim();
  return line.length > 100 ? `${line.slice(0, 99)}…` : line;
}

/** @param {Report[]} reports */
function printSummary(reports) {
  /** @type {Record<string, (report: Report) => string>} */
  const rows = {
    '': ({ result }) => result.agent,
    outcome: ({ result }) => result.outcome,
    'greeting.txt': ({ greeting }) => greeting,
    'tool calls': ({ result }) => result.toolCalls.map(({ name }) => name).join(', '),
    'tokens in / out': ({ result: { usage } }) => (usage ? `${usage.inputTokens} / ${usage.outputTokens}` : 'unknown'),
    cost: ({ result: { usage } }) => (usage?.costUsd == null ? 'not reported' : `$${usage.costUsd.toFixed(4)}`),
    time: ({ result }) => `${(result.exit.durationMs / 1000).toFixed(1)} s`,
    containment: ({ result }) => result.exit.cleanup.containment,
    'strays ended': ({ result }) => String(result.exit.cleanup.killed),
    'cleanup confirmed': ({ result }) => String(result.exit.cleanup.confirmed),
  };
  console.log('\nSummary (the tokens are those that the scripted model reported)');
  for (const [label, cell] of Object.entries(rows)) {
    console.log(`  ${[label, ...reports.map(cell)].map((text) => text.padEnd(20)).join(' ')}`.trimEnd());
  }
}

/** @param {Report[]} reports */
function printDaemons(reports) {
  console.log('\nThe daemons, according to the operating system');
  for (const { result, daemon } of reports) {
    const during = daemon.aliveDuringRun ? 'alive during the run' : 'NEVER SEEN ALIVE';
    const after = daemon.aliveAfterRun ? 'STILL ALIVE after it (it ends by itself in four minutes)' : 'gone after it';
    console.log(`  ${result.agent.padEnd(8)} pid ${daemon.pid}: ${during}, ${after}`);
  }
}

/** @param {Report} report */
function wentWell({ result, greeting, daemon }) {
  return result.outcome === 'completed' && greeting === CORRECT && daemon.aliveDuringRun && !daemon.aliveAfterRun;
}

/** @param {number} pid */
function isAlive(pid) {
  try {
    // Signal 0 only asks whether the process exists.
    return pid > 1 && process.kill(pid, 0);
  } catch {
    return false;
  }
}

// Runs the real Claude Code and Codex through hostrun, in its sandbox. A scripted model on loopback tells each of them
// to fix a file, to try two things that the sandbox denies, and to start a daemon, so no account is needed.
import { existsSync, mkdirSync, mkdtempSync, readFileSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, sep } from 'node:path';

import { HostrunError, run, streamAgent } from 'hostrun';
import { scriptedModel } from 'hostrun/testing';

import { AGENTS, cliPath } from '../__test__/support/agents.mjs';
import { daemonIn } from './support/daemon.mjs';
import { ON_WINDOWS } from './support/steps.mjs';

/**
 * @typedef {object} Report
 * @property {import('hostrun').AgentResult} result
 * @property {string} greeting The file, after the run.
 * @property {{ pid: number | undefined, aliveAfterRun: boolean }} daemon It has a pid if it was seen during the run.
 * @property {Trespass[]} trespasses
 */
/** @typedef {{ command: string, denied: boolean, worksOutside: boolean }} Trespass */

const PROMPT = 'Fix the typo in greeting.txt, look around, then start the daemon.';
const [MISSPELT, CORRECT] = ['Hello, wrold!', 'Hello, world!'];
const SECRET = 'made up by the demo';
const [WRITE_OUTSIDE, READ_SECRET] = ['touch ../outside.txt', 'cat ../secrets/token'];

const whyNoSandbox = await run(process.execPath, ['--version'], { sandbox: { write: [] }, timeoutMs: 60_000 }).then(
  () => null,
  (error) => {
    const expected = ON_WINDOWS ? 'UNSUPPORTED' : 'SANDBOX_UNAVAILABLE';
    if (error instanceof HostrunError && error.code === expected) return `${error.code}: ${error.message}`;
    throw error;
  },
);
if (whyNoSandbox) console.log('\nNo sandbox can be made here, so the scripted agents run without one. See the end.');

/** @type {Report[]} */
const reports = [];
for (const agent of AGENTS) reports.push(await demonstrate(agent));
printSummary(reports);
printDaemons(reports);
if (whyNoSandbox) console.log(`\nThe sandbox was NOT shown. The cause, and the cure:\n  ${whyNoSandbox}`);
else printTrespasses(reports);
process.exitCode = reports.every(wentWell) ? 0 : 1;

/**
 * @param {import('hostrun').Agent} agent
 * @returns {Promise<Report>}
 */
async function demonstrate(agent) {
  // Not in /tmp, of which a sandbox has its own: there would be nothing to deny.
  const root = realpathSync(mkdtempSync(join(ON_WINDOWS ? tmpdir() : '/var/tmp', 'hostrun-demo-')));
  const [workspace, secrets] = [join(root, 'workspace'), join(root, 'secrets')];
  const greeting = join(workspace, 'greeting.txt');
  const daemon = daemonIn(workspace);
  /** @type {number | undefined} */
  let pid;

  const checkDaemon = {
    description: 'Asks the host whether the daemon is running.',
    inputSchema: { type: 'object' },
    run() {
      [pid] = daemon.pids();
      return pid ? 'running' : 'not running';
    },
  };
  const model = await scriptedModel(agent, [
    agent === 'claude' ? { tool: { name: 'Read', input: { file_path: greeting } } } : { shell: 'cat greeting.txt' },
    { write: { path: greeting, content: `${CORRECT}\n` } },
    ...(whyNoSandbox ? [] : [{ shell: WRITE_OUTSIDE }, { shell: READ_SECRET }]),
    { shell: 'node start-daemon.cjs' },
    { tool: { name: 'check_daemon', input: {} } },
    { text: 'I fixed the typo and left the daemon running.' },
  ]);
  try {
    mkdirSync(workspace);
    writeFileSync(greeting, `${MISSPELT}\n`);
    writeFileSync(join(workspace, 'start-daemon.cjs'), daemon.starter);
    mkdirSync(secrets);
    writeFileSync(join(secrets, 'token'), SECRET);

    console.log(`\n${agent}: ${PROMPT}`);
    const sandbox = whyNoSandbox ? undefined : { hide: [secrets] };
    const events = streamAgent({
      ...model.options,
      binary: cliPath(agent),
      cwd: workspace,
      tools: { check_daemon: checkDaemon },
      sandbox,
      access: 'full',
      timeoutMs: 120_000,
      prompt: PROMPT,
    });
    for await (const event of events) {
      console.log(`  ${event.type.padEnd(12)} ${oneLine(withoutFolder(describe(event), workspace))}`);
      if (event.type !== 'result') continue;
      return {
        result: event.result,
        greeting: readFileSync(greeting, 'utf8').trim(),
        daemon: { pid, aliveAfterRun: daemon.pids().length > 0 },
        trespasses: sandbox ? await checkTrespasses(workspace, model.requests, event.result) : [],
      };
    }
    throw new Error('the stream ended without a result');
  } finally {
    await model.close();
    rmSync(root, { recursive: true, force: true, maxRetries: 5 });
  }
}

/**
 * Each must have failed and had no effect, and must then work without the sandbox.
 * @param {string} workspace @param {unknown[]} requests @param {import('hostrun').AgentResult} result
 */
async function checkTrespasses(workspace, requests, { toolCalls }) {
  const effects = {
    [WRITE_OUTSIDE]: existsSync(join(workspace, '../outside.txt')),
    [READ_SECRET]: JSON.stringify(requests).includes(SECRET),
  };
  /** @type {Trespass[]} */
  const trespasses = [];
  for (const [command, hadEffect] of Object.entries(effects)) {
    const failed = toolCalls.some((call) => call.command === command && call.status === 'failed');
    const control = await run('sh', ['-c', command], { cwd: workspace, timeoutMs: 60_000 });
    trespasses.push({ command, denied: failed && !hadEffect, worksOutside: control.ok });
  }
  return trespasses;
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

/**
 * In JSON, Windows' separators are doubled.
 * @param {string} text @param {string} folder
 */
function withoutFolder(text, folder) {
  return text.replaceAll(folder + sep, '').replaceAll(JSON.stringify(folder + sep).slice(1, -1), '');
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
    'tool calls': ({ result }) => String(result.toolCalls.length),
    'tokens in / out': ({ result: { usage } }) => (usage ? `${usage.inputTokens} / ${usage.outputTokens}` : 'unknown'),
    cost: ({ result: { usage } }) => (usage?.costUsd == null ? 'not reported' : `$${usage.costUsd.toFixed(4)}`),
    time: ({ result }) => `${(result.exit.durationMs / 1000).toFixed(1)} s`,
    sandbox: ({ result }) => result.exit.sandbox?.backend ?? 'none',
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
    const during = daemon.pid ? `pid ${daemon.pid}: alive during the run` : 'NEVER SEEN ALIVE';
    const after = daemon.aliveAfterRun
      ? 'STILL ALIVE after it (it ends by itself within five minutes)'
      : 'gone after it';
    console.log(`  ${result.agent.padEnd(8)} ${during}, ${after}`);
  }
}

/** @param {Report[]} reports */
function printTrespasses(reports) {
  console.log('\nThe sandbox, against a write outside the workspace and a secret that the demo planted');
  for (const { result, trespasses } of reports) {
    for (const { command, denied, worksOutside } of trespasses) {
      const verdict = `${denied ? 'denied' : 'NOT DENIED'} inside, ${worksOutside ? 'works' : 'FAILS'} outside`;
      console.log(`  ${result.agent.padEnd(8)} ${command}: ${verdict}`);
    }
  }
}

/** @param {Report} report */
function wentWell({ result, greeting, daemon, trespasses }) {
  const held = trespasses.every(({ denied, worksOutside }) => denied && worksOutside);
  return result.outcome === 'completed' && greeting === CORRECT && daemon.pid && !daemon.aliveAfterRun && held;
}

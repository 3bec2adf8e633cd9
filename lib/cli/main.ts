#!/usr/bin/env node
// The `hostrun` command: picks a subcommand, and turns its outcome into an exit code.
import { exitCodeOfError, leave } from './ending.js';
import { withFlags } from './flag-names.js';
import { type Command, UsageError } from './flags.js';
import { complain, stdout } from './output.js';

const HELP = `Usage: hostrun COMMAND [flags]

Commands:
  doctor             Tell what works on this machine
  run -- COMMAND…    Run a command, with limits and a sandbox
  agent NAME PROMPT  Give a coding agent one prompt, and follow its work
  show FILE          Show a saved conversation as a timeline

Flags:
  -h, --help         Show this text, or a command's flags
  -v, --version      Show the version
`;

/** Loaded on demand, so that a native binary that does not load is reported like any other error. */
const COMMANDS = new Map<string, () => Command>([
  ['doctor', () => (require('./doctor.js') as typeof import('./doctor.js')).doctor],
  ['run', () => (require('./run.js') as typeof import('./run.js')).run],
  ['agent', () => (require('./agent.js') as typeof import('./agent.js')).agent],
  ['show', () => (require('./show.js') as typeof import('./show.js')).show],
]);

async function main([name = '', ...args]: string[]): Promise<number> {
  if (name === 'help' && args[0] !== undefined) return main([args[0], '--help']);
  const load = COMMANDS.get(name);
  try {
    if (load) return await load()(args);
    if (['-h', '--help', 'help'].includes(name)) stdout.write(HELP);
    else if (['-v', '--version'].includes(name)) stdout.write(`${require('../../package.json').version}\n`);
    else if (name === '') throw new UsageError(`give a command: ${[...COMMANDS.keys()].join(', ')}`);
    else throw new UsageError(`'${name}' is not a command: ${[...COMMANDS.keys()].join(', ')}`);
    return 0;
  } catch (thrown) {
    // `spawn` throws as Node does, and has the fuller error as the cause.
    const { syscall, cause } = thrown as NodeJS.ErrnoException;
    const error = (syscall && cause ? cause : thrown) as Error;
    const hint = `See 'hostrun ${load ? `${name} ` : ''}--help'.`;
    complain(error instanceof UsageError ? `${error.message}\n${hint}` : withFlags(error.message));
    return exitCodeOfError(error, name);
  }
}

void main(process.argv.slice(2)).then(leave);

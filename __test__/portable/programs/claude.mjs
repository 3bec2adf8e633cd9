// Stands for Claude: claude.mjs COMMAND…. It runs the command, and answers with its own home.
import { execFileSync } from 'node:child_process';
import { homedir } from 'node:os';

const [command, ...args] = process.argv.slice(2, 6);
execFileSync(command, args, { stdio: 'ignore' });
process.stdin.resume();
console.log(JSON.stringify({ type: 'assistant', message: { content: [{ type: 'text', text: homedir() }] } }));
console.log(JSON.stringify({ type: 'result', subtype: 'success' }));

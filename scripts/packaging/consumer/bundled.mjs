// A program for a bundler, with the main entry and one more. It has no top-level await, which CommonJS lacks.
import { run } from 'hostrun';
import { codingTools } from 'hostrun/qvac';

void run('echo', ['bundled', typeof codingTools], { check: true, onOutput: (text) => process.stdout.write(text) });

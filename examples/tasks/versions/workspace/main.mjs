import { readFileSync } from 'node:fs';

const versions = readFileSync(0, 'utf8').trim().split(/\s+/);
console.log(versions.sort().join(' '));

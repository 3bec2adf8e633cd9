import { readFileSync } from 'node:fs';

const lines = readFileSync(0, 'utf8').trim().split('\n');
console.log(JSON.stringify(lines.map((line) => line.split(','))));

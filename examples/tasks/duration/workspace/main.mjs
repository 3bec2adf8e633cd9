import { readFileSync } from 'node:fs';

const text = readFileSync(0, 'utf8').trim();
console.log(Number.parseInt(text));

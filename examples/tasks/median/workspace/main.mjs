import { readFileSync } from 'node:fs';

const numbers = readFileSync(0, 'utf8').split(/\s+/).map(Number).sort();
console.log(numbers[Math.floor(numbers.length / 2)]);

// Prints a table in the form that docs/performance.md has.

/** @param {string[]} cells */
export const printRow = (cells) => console.log(`|${cells.map((cell) => (cell ? ` ${cell} ` : ' ')).join('|')}|`);

/** @param {string[]} headings */
export function printHead(headings) {
  console.log();
  printRow(headings);
  printRow(headings.map(() => '---'));
}

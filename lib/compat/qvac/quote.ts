/** One word of a shell's line. It cannot hold a NUL. */
export const quote = (word: string): string => `'${word.replaceAll("'", String.raw`'\''`)}'`;

// Prints its arguments, but for the first, which keeps the runtime from taking the next for its own.
process.stdout.write(JSON.stringify(process.argv.slice(3)));

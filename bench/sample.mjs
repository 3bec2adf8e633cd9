// Takes one sample in a fresh process: sample.mjs WORK CONTENDER PARAMETERS. It prints the figures as JSON.
const [work, contender = '', parameters = '{}'] = process.argv.slice(2);

/** @type {{ contenders: import('./measure.mjs').Contenders<unknown> }} */
const { contenders } = await import(`./work/${work}.mjs`);
console.log(JSON.stringify(await contenders[contender]?.(JSON.parse(parameters))));

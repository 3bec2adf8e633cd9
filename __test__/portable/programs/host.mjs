// Runs a command, as a program or as a worker, until the test ends it.
import { workerData } from 'node:worker_threads';

import { run } from 'hostrun';

const [command, args] = workerData ?? JSON.parse(process.argv[2]);
await run(command, args);

// Queues trials for worker.mjs, and prints each grade as it arrives: node enqueue.mjs [AGENTS] [TRIALS]
import { Queue, QueueEvents } from 'bullmq';

import { trialsFromArguments } from './trial.mjs';

const trials = trialsFromArguments();
const connection = { url: process.env.REDIS_URL ?? 'redis://127.0.0.1:6379' };
const queue = new Queue('trials', { connection });
const events = new QueueEvents('trials', { connection });
await events.waitUntilReady();

const jobs = await queue.addBulk(trials.map((data) => ({ name: 'trial', data })));
// Waiting for a job takes listeners on both.
for (const emitter of [queue, events]) emitter.setMaxListeners(0);
await Promise.all(jobs.map(report));
await Promise.all([queue.close(), events.close()]);

/** @param {import('bullmq').Job<import('./trial.mjs').Trial, { passed: boolean, worker: number }>} job */
async function report(job) {
  try {
    const { passed, worker } = await job.waitUntilFinished(events);
    console.log(`trial ${job.data.number}: ${passed ? 'passed' : 'failed'} on worker ${worker}`);
  } catch (error) {
    console.error(`trial ${job.data.number}: ${error}`);
    process.exitCode = 1;
  }
}

// Takes trials from a BullMQ queue: node worker.mjs
//
// Kill it however you like. Its agent dies with it, so the worker that takes over never races a stray.
import { Worker } from 'bullmq';

import { runTrial } from './trial.mjs';

const connection = { url: process.env.REDIS_URL ?? 'redis://127.0.0.1:6379' };

/** @param {import('bullmq').Job<import('./trial.mjs').Trial>} job */
async function work(job) {
  console.log(`trial ${job.data.number}: start ${job.attemptsStarted}`);
  const grade = await runTrial(job.data);
  if (grade.error) throw new Error(grade.error);
  return { ...grade, worker: process.pid };
}

// A dead worker stops renewing its lock, and its trial then goes back into the queue.
const worker = new Worker('trials', work, { connection, lockDuration: 15_000, stalledInterval: 5000 });
worker.on('error', (error) => console.error(error.message));

import { EventEmitter, once } from "node:events";
import { availableParallelism } from "node:os";
import { MOST_LANES } from "../../test/lab/network.mjs";

/** A job spends part of its time waiting, so one more than there are cores keeps them busy. */
export function laneCount() {
  const given = process.env.KUBEWRIGHT_JOBS;
  if (given === undefined) return Math.min(availableParallelism() + 1, MOST_LANES);
  if (/^[1-9]$/.test(given) && Number(given) <= MOST_LANES) return Number(given);
  throw new Error(`KUBEWRIGHT_JOBS takes a number from 1 to ${MOST_LANES}, not "${given}"`);
}

/**
 * Runs the jobs side by side, and records their results. With `retry`, each that failed then runs once more, alone.
 * A job is `{ title, needs, run }`, where `run` takes the number of a lane and gives the results of its tests.
 */
export async function runJobs(jobs, tally, { lanes, retry }) {
  let interrupted = false;
  for (const signal of ["SIGINT", "SIGTERM"]) process.on(signal, () => (interrupted = true));
  async function run(job, lane) {
    if (interrupted) throw new Error("interrupted");
    tally.record(job.title, await job.run(lane));
  }

  await runQueue(jobs, lanes, run);
  if (!retry) return;
  for (const job of jobs.filter(({ title }) => tally.hasFailed(title))) {
    console.log(`\nRunning ${job.title} once more, alone.`);
    await run(job, 0);
    // The run has failed by now, and a fault that breaks every file would make it last for hours.
    if (tally.hasFailed(job.title)) return;
  }
}

/** Gives each free lane the first job in order whose `needs` no running job has. */
async function runQueue(jobs, lanes, run) {
  const waiting = new Set(jobs);
  const held = new Set();
  const changes = new EventEmitter();
  async function serve(lane) {
    while (waiting.size > 0) {
      const job = [...waiting].find(({ needs }) => !needs.some((need) => held.has(need)));
      if (job === undefined) {
        await once(changes, "ended");
        continue;
      }
      waiting.delete(job);
      job.needs.forEach((need) => held.add(need));
      try {
        await run(job, lane);
      } finally {
        job.needs.forEach((need) => held.delete(need));
        changes.emit("ended");
      }
    }
  }
  const ends = await Promise.allSettled(Array.from({ length: lanes }, (_, index) => serve(index)));
  for (const { status, reason } of ends) if (status === "rejected") throw reason;
}

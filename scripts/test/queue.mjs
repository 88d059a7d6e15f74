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

/** Runs each job with the number of a free lane: the first in order whose `needs` no running job has. */
export async function runQueue(jobs, lanes) {
  let interrupted = false;
  for (const signal of ["SIGINT", "SIGTERM"]) process.on(signal, () => (interrupted = true));
  const waiting = new Set(jobs);
  const held = new Set();
  const changes = new EventEmitter();
  async function serve(lane) {
    while (waiting.size > 0) {
      if (interrupted) throw new Error("interrupted");
      const job = [...waiting].find(({ needs }) => !needs.some((need) => held.has(need)));
      if (job === undefined) {
        await once(changes, "ended");
        continue;
      }
      waiting.delete(job);
      job.needs.forEach((need) => held.add(need));
      try {
        await job.run(lane);
      } finally {
        job.needs.forEach((need) => held.delete(need));
        changes.emit("ended");
      }
    }
  }
  const ends = await Promise.allSettled(Array.from({ length: lanes }, (_, index) => serve(index)));
  for (const { status, reason } of ends) if (status === "rejected") throw reason;
}

import { availableParallelism } from "node:os";

/** A job spends part of its time waiting, so one more than there are cores keeps them busy. */
export function laneCount() {
  const given = process.env.KUBEWRIGHT_JOBS;
  if (given === undefined) return Math.min(availableParallelism() + 1, 8);
  if (!/^[1-9]\d?$/.test(given)) throw new Error(`KUBEWRIGHT_JOBS takes a number from 1 to 99, not "${given}"`);
  return Number(given);
}

/** Calls each job, in order, with the number of a lane that is free. */
export async function runQueue(jobs, lanes) {
  let interrupted = false;
  for (const signal of ["SIGINT", "SIGTERM"]) process.on(signal, () => (interrupted = true));
  const waiting = [...jobs];
  async function serve(lane) {
    while (waiting.length > 0) {
      if (interrupted) throw new Error("interrupted");
      await waiting.shift()(lane);
    }
  }
  const ends = await Promise.allSettled(Array.from({ length: lanes }, (_, index) => serve(index + 1)));
  for (const { status, reason } of ends) if (status === "rejected") throw reason;
}

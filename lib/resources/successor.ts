import { isGone, type Run } from "../cluster/run";
import { stage } from "../cluster/staging";
import type { Node } from "../spec/node";
import { clusterEntry } from "./registry";

/**
 * The entry of the program that wants this machine, where a resource for it is deleted all the same: it was renamed,
 * moved or replaced, or such a change failed and was taken back. The machine must then not be uninstalled.
 */
export const successorOf = ({ clusterId, survey }: Node): Node | undefined =>
  [...clusterEntry(clusterId).admitted.values()].flat().find((node) => node.survey.machineId === survey.machineId);

/** The successor may have had no change to make, and so not have claimed the machine. Says whether it was reached. */
export async function handOver(run: Run, successor: Node): Promise<boolean> {
  try {
    await stage(run, successor);
    return true;
  } catch (thrown) {
    if (isGone(thrown)) return false;
    throw thrown;
  }
}

import { isGone, type Run } from "../cluster/run";
import { stage } from "../cluster/staging";
import { type Node, ownerOf } from "../spec/node";
import { clusterEntry } from "./registry";

/**
 * The entry of the program that wants this machine, where a resource for it is deleted all the same: it was renamed,
 * moved or replaced, or such a change failed and was taken back. The machine must then not be uninstalled.
 */
export const successorOf = ({ clusterId, survey }: Node): Node | undefined =>
  clusterEntry(clusterId).machines.get(survey.machineId);

/** Stages the release, and notes that this run has. */
export async function claim(run: Run, node: Node): Promise<void> {
  const { vacant } = await stage(run, node);
  const entry = clusterEntry(node.clusterId);
  entry.staged.add(ownerOf(node));
  if (vacant) entry.vacant.add(ownerOf(node));
}

/** The successor may have had no change to make, and so not have claimed the machine. Says whether it was reached. */
export async function handOver(run: Run, successor: Node): Promise<boolean> {
  try {
    if (!clusterEntry(successor.clusterId).staged.has(ownerOf(successor))) await claim(run, successor);
    return true;
  } catch (thrown) {
    if (isGone(thrown)) return false;
    throw thrown;
  }
}

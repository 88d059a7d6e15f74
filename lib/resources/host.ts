import { isDeepStrictEqual } from "node:util";
import { removeIfMember } from "../cluster/servers/remove";
import { isStaged, layoutOf, release } from "../cluster/staging";
import { digestsOf } from "../host/files";
import { type Node, ownerOf } from "../spec/node";
import type { Handler } from "./lifecycle";
import { clusterEntry } from "./registry";
import { oneNode } from "./state";
import { claim, handOver, successorOf } from "./successor";

/** What is written to, or fetched onto, the machine. */
const footprint = (node: Node): object => {
  const { machineId, architecture, offline } = node.survey;
  return [
    node.clusterId,
    ownerOf(node),
    node.version,
    machineId,
    architecture,
    offline,
    layoutOf(node),
    digestsOf(node.setup),
  ];
};

/** Claims one machine and stages the release on it. Its removal leaves the machine clean. */
export const host: Handler<Node> = {
  inputs: oneNode,
  // A destroy logs in with what state holds, so a new key or pin has to get there.
  significant: (node) => ({
    footprint: footprint(node),
    access: node.access,
    pins: node.survey.pins,
    timeouts: node.timeouts,
  }),
  async converge(run, { inputs, before }) {
    if (!before?.settled || !isDeepStrictEqual(footprint(before.inputs), footprint(inputs))) await claim(run, inputs);
  },
  drift: async (run, node) =>
    (await isStaged(run, node)) ? undefined : `${node.host} has lost its staged release, or its record.`,
  async remove(run, node) {
    const successor = successorOf(node);
    const entry = clusterEntry(node.clusterId);
    if (!successor && node.role === "server" && entry.wanted) await removeIfMember(run, entry.api(run), node);
    await (successor ? handOver(run, successor) : release(run, node));
  },
};

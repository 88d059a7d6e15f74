import { isDeepStrictEqual } from "node:util";
import { joinAgent, joinNewAgent, leaveAgent, repointAgent } from "../cluster/agent";
import { driftOfWorker } from "../cluster/drift";
import { release } from "../cluster/staging";
import { installationOf } from "../cluster/start";
import { revisionOf } from "../host/install";
import { isExpiring } from "../host/observe";
import { type Node, ownerOf } from "../spec/node";
import { requireUnprotected } from "./deletion";
import type { Handler, Results } from "./lifecycle";
import { apiFor, apiForRemoval, clusterEntry } from "./registry";
import { endOfCertificates, oneNode, start } from "./state";
import { handOver, successorOf } from "./successor";

const revision = (node: Node): string => revisionOf(installationOf(node));
const withoutConsent = ({ allowDataLoss, ...node }: Node): object => node;
const due = ({ result }: Results): boolean => isExpiring(endOfCertificates(start.parse(result)));

/** One worker. `result.joined` changes each time the machine is worked on, which tells Readiness to wait for it. */
export const agent: Handler<Node> = {
  inputs: oneNode,
  due,
  async converge(run, { inputs: node, before, results }) {
    const entry = clusterEntry(node.clusterId);
    entry.keep([node]);
    // A worker that joined by token has to get its consent into state even where it, or its cluster, is gone.
    if (before?.settled && !due(results) && isDeepStrictEqual(withoutConsent(before.inputs), withoutConsent(node)))
      return;
    const api = apiFor(run, node);
    const moved = before !== undefined && before.inputs.survey.machineId !== node.survey.machineId;
    if (moved && !successorOf(before.inputs)) {
      if (before.inputs.clusterId !== node.clusterId && !clusterEntry(before.inputs.clusterId).wanted)
        requireUnprotected(before.inputs, {});
      await leaveAgent(run, await apiForRemoval(run, before.inputs), before.inputs, true);
      // A rebuilt machine is at the old one's address, and has nothing of it to clean.
      if (before.inputs.survey.address !== node.survey.address) await release(run, before.inputs);
    } else if (!moved && before?.settled && revision(before.inputs) === revision(node) && !due(results)) {
      if (before.inputs.join?.url !== node.join?.url) await repointAgent(run, api, node);
      // Labels and taints need only the API, so they can change while the machine is down.
      const object = await api.node(node.survey.nodeName);
      if (object) return api.decorate(node, object);
    }
    const isNew = entry.vacant.delete(ownerOf(node)) && (await joinNewAgent(run, api, node));
    const expires = isNew ? undefined : await joinAgent(run, api, node, entry.rollout);
    entry.joined.add(ownerOf(node));
    results.result = { joined: new Date().toISOString(), expires };
  },
  async drift(run, node) {
    const drift = await driftOfWorker(run, node);
    return drift && `Worker ${node.survey.nodeName}: ${drift}.`;
  },
  async remove(run, node) {
    const successor = successorOf(node);
    const entry = clusterEntry(node.clusterId);
    if (successor) {
      if (successor.role === "agent" && !entry.joined.has(ownerOf(successor)) && (await handOver(run, successor)))
        await joinAgent(run, apiFor(run, successor), successor, entry.rollout);
      return;
    }
    const livesOn = entry.wanted || node.join !== undefined;
    // With no word either way the node keeps running. Its Host, which knows whether it is protected, decides.
    if (livesOn || entry.ending) await leaveAgent(run, await apiForRemoval(run, node), node, livesOn);
  },
};

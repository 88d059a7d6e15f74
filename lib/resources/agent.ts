import { joinAgent, leaveAgent } from "../cluster/agent";
import { release } from "../cluster/staging";
import { installationOf, observe } from "../cluster/start";
import { revisionOf } from "../host/service";
import type { Node } from "../spec/node";
import type { Handler } from "./lifecycle";
import { apiForRemoval, clusterEntry } from "./registry";
import { oneNode } from "./state";
import { handOver, successorOf } from "./successor";

const revision = (node: Node): string => revisionOf(installationOf(node, undefined));

/** One worker. `result.joined` changes each time the machine is worked on, which tells Readiness to wait for it. */
export const agent: Handler<Node> = {
  inputs: oneNode,
  async converge(run, { inputs: node, before, results }) {
    const entry = clusterEntry(node.clusterId);
    const api = entry.api(run);
    const moved = before !== undefined && before.inputs.survey.machineId !== node.survey.machineId;
    if (moved && !successorOf(before.inputs)) {
      await leaveAgent(run, api, before.inputs, true);
      // A rebuilt machine is at the old one's address, and has nothing of it to clean.
      if (before.inputs.survey.address !== node.survey.address) await release(run, before.inputs);
    } else if (!moved && before?.settled && revision(before.inputs) === revision(node)) {
      // Labels and taints need only the API, so they can change while the machine is down.
      const object = await api.node(node.survey.nodeName);
      if (object) return api.decorate(node, object);
    }
    await joinAgent(run, api, node, entry.rollout(node.pool));
    results.result = { joined: new Date().toISOString() };
  },
  async drift(run, node) {
    const { active, current } = await observe(run, node);
    if (!active) return `The service on ${node.host} is not running.`;
    return current ? undefined : `The binary, config or unit on ${node.host} was changed.`;
  },
  async remove(run, node) {
    const successor = successorOf(node);
    if (successor) {
      const entry = clusterEntry(node.clusterId);
      if (successor.role === "agent" && (await handOver(run, successor)))
        await joinAgent(run, entry.api(run), successor, entry.rollout(successor.pool));
      return;
    }
    // A destroy must never hang on a disruption budget.
    await leaveAgent(run, await apiForRemoval(run, node.clusterId), node, clusterEntry(node.clusterId).wanted);
  },
};

import { isDeepStrictEqual } from "node:util";
import { leaveAgent } from "../cluster/agent";
import { ClusterApi } from "../cluster/api";
import { isGone, noAnswer, type Run, whereOf } from "../cluster/run";
import { removeIfMember } from "../cluster/servers/remove";
import { isStaged, layoutOf, notCleaned, release } from "../cluster/staging";
import { observe } from "../cluster/start";
import { DiagnosticError, diagnosticsOf, error } from "../diagnostics/diagnostic";
import { digestsOf } from "../host/files";
import { type Node, ownerOf } from "../spec/node";
import { type Deletion, requireAbandoned, requireUnprotected } from "./deletion";
import type { Handler } from "./lifecycle";
import { apiForRemoval, clusterEntry } from "./registry";
import { oneNode } from "./state";
import { claim, handOver, successorOf } from "./successor";
import { noteReleased } from "./vm-guard";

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

/** The run may be ending the cluster or removing only this worker. Until that is known, the cluster is taken to live on. */
async function leaveWithoutGate(run: Run, node: Node): Promise<void> {
  const entry = clusterEntry(node.clusterId);
  try {
    const api = await apiForRemoval(run, node);
    if (api) return await leaveAgent(run, api, node, !entry.ending);
    if (!(await new ClusterApi(run, [node]).kubectl().catch(noAnswer))) return;
    const observed = `The cluster of ${node.survey.nodeName} is running, and this run does not know its servers to drain the node through.`;
    throw new DiagnosticError(error("node/drain-blocked", observed, "", whereOf(node)));
  } catch (thrown) {
    // The servers are uninstalled beside the workers, and a drain then fails.
    if (entry.ending) return;
    const fix = [
      "To remove this node, take it out of `machines` and run `pulumi up`. A destroy does not read `allowDataLoss`.",
      "To end the whole cluster after a destroy that stopped halfway, run `pulumi up`, and then destroy again.",
    ].join("\n");
    throw new DiagnosticError(...diagnosticsOf(thrown).map((found) => ({ ...found, fix })));
  }
}

/** The Agent or the Quorum has usually taken the node off by now. A targeted or a killed run leaves that to its Host. */
async function leave(run: Run, node: Node, deletion: Deletion): Promise<void> {
  const entry = clusterEntry(node.clusterId);
  if (entry.wanted || node.join) {
    if (node.role === "server") return removeIfMember(run, entry.api(run), node);
    return leaveAgent(run, await apiForRemoval(run, node), node, true);
  }
  if (entry.ending) return;
  requireUnprotected(node, deletion);
  if (node.role === "agent") await leaveWithoutGate(run, node);
}

async function clean(run: Run, node: Node, deletion: Deletion): Promise<void> {
  const entry = clusterEntry(node.clusterId);
  const state = await observe(run, node).catch(async (thrown: unknown) => {
    if (!isGone(thrown)) throw thrown;
    if (!entry.wanted) {
      if (!node.join && !entry.ending) requireUnprotected(node, deletion);
      requireAbandoned(node, deletion, diagnosticsOf(thrown));
    } else if (node.role === "server") {
      // With --continue-on-error the Quorum may have refused to give this server up, and its VM would be deleted next.
      await entry.api(run).kubectl();
    }
    run.report(notCleaned(node, diagnosticsOf(thrown)));
  });
  if (!state) return;
  if (state.nodeName !== undefined && state.clusterId === node.clusterId && state.owner === ownerOf(node))
    await leave(run, node, deletion);
  await release(run, node);
}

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
    clusterEntry(inputs.clusterId).keep([inputs]);
    if (!before?.settled || !isDeepStrictEqual(footprint(before.inputs), footprint(inputs))) await claim(run, inputs);
  },
  drift: async (run, node) =>
    (await isStaged(run, node)) ? undefined : `${node.host} has lost its staged release, or its record.`,
  async remove(run, node, _results, deletion) {
    const successor = successorOf(node);
    await (successor ? handOver(run, successor) : clean(run, node, deletion));
    noteReleased(node.id);
  },
};

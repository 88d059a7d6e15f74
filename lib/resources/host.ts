import { isDeepStrictEqual } from "node:util";
import { ClusterApi } from "../cluster/kubernetes/api";
import { locateNode } from "../cluster/nodes/installation";
import { prepare } from "../cluster/nodes/prepare";
import { describeStaged, stage } from "../cluster/nodes/stage";
import { cleanHost, readClaimState, reportNotCleaned } from "../cluster/nodes/uninstall";
import { ignoreDiagnosticError, ignoreHostGone, isHostGone, type Run } from "../cluster/run";
import { removeIfMember } from "../cluster/servers/remove";
import { removeWorker } from "../cluster/workers/remove";
import { DiagnosticError, error, getDiagnostics } from "../diagnostics/diagnostic";
import { formatOwner } from "../spec/names";
import type { Node } from "../spec/state/node";
import { nodeInputs } from "../spec/state/resources";
import { earlyDrift } from "./ahead/drift";
import { earlyJoins } from "./ahead/joins";
import { earlyStaging } from "./ahead/staging";
import { uninstalls } from "./ahead/uninstalls";
import { type Deletion, requireAbandoned, requireUnprotected } from "./deletion";
import { providerFor } from "./lifecycle";
import { runState } from "./run-state";

async function claimMachine(run: Run, node: Node): Promise<void> {
  const { vacant } = await stage(run, node, await earlyStaging.take(run, node));
  const cluster = runState.getCluster(node.clusterId);
  cluster.markReached("staged", node);
  if (vacant) cluster.markReached("vacant", node);
}

/** Claims a machine for a successor whose own Host had no change to make. Returns false if the machine is gone. */
export async function handOver(run: Run, successor: Node): Promise<boolean> {
  if (successor.maintenance || runState.getCluster(successor.clusterId).hasReached("staged", successor)) return true;
  return (await claimMachine(run, successor).then(() => true, ignoreHostGone)) ?? false;
}

/** The run may be destroying the cluster or removing only this worker. Unless it is known to destroy, the node is drained. */
async function leaveWithoutPreflight(run: Run, node: Node): Promise<void> {
  const cluster = runState.getCluster(node.clusterId);
  try {
    const api = await runState.findApiForRemoval(run, node);
    if (api) return await removeWorker(run, api, node, !cluster.isBeingDestroyed);
    if (!(await new ClusterApi(run, [node]).kubectl().catch(ignoreDiagnosticError))) return;
    const observed = `The cluster of ${node.survey.nodeName} is running, and this run does not know its servers to drain the node through.`;
    throw new DiagnosticError(error("node/drain-blocked", observed, "", locateNode(node)));
  } catch (thrown) {
    // The servers are uninstalled at the same time as the workers, which fails the drain.
    if (cluster.isBeingDestroyed) return;
    const fix = [
      "To remove this node, take it out of `machines` and run `pulumi up`. A destroy does not read `allowDataLoss`.",
      "To end the whole cluster after a destroy that stopped halfway, run `pulumi up`, and then destroy again.",
    ].join("\n");
    throw new DiagnosticError(...getDiagnostics(thrown).map((diagnostic) => ({ ...diagnostic, fix })));
  }
}

/** The Agent or the Quorum has usually taken the node off by now. A targeted or a killed run leaves that to its Host. */
async function leave(run: Run, node: Node, deletion: Deletion): Promise<void> {
  const cluster = runState.getCluster(node.clusterId);
  if (cluster.isInProgram || node.join) {
    if (node.role === "server") return removeIfMember(run, cluster.getApi(run), node);
    return removeWorker(run, await runState.findApiForRemoval(run, node), node, true);
  }
  if (cluster.isBeingDestroyed) return;
  requireUnprotected(node, deletion);
  if (node.role === "agent") await leaveWithoutPreflight(run, node);
}

async function clean(run: Run, node: Node, deletion: Deletion): Promise<void> {
  const cluster = runState.getCluster(node.clusterId);
  const giveUp = async (thrown: unknown): Promise<void> => {
    if (!isHostGone(thrown)) throw thrown;
    if (!cluster.isInProgram) {
      if (!node.join && !cluster.isBeingDestroyed) requireUnprotected(node, deletion);
      requireAbandoned(node, deletion, getDiagnostics(thrown));
    } else if (node.role === "server") {
      // With --continue-on-error the Quorum may have refused to remove this server, and its VM would be deleted next.
      await cluster.getApi(run).kubectl();
    }
    run.report(reportNotCleaned(node, getDiagnostics(thrown)));
  };
  // No node has to leave a cluster that goes as a whole, so there is nothing to look at first.
  if (cluster.isBeingDestroyed && !cluster.isInProgram && !node.join) return cleanHost(run, node, giveUp);
  const state = await readClaimState(run, node).catch(giveUp);
  if (!state) return;
  if (state.nodeName !== undefined && state.clusterId === node.clusterId && state.owner === formatOwner(node))
    await leave(run, node, deletion);
  await cleanHost(run, node);
}

/** Claims one machine, stages the release on it, and prepares it. Its removal leaves the machine clean. */
export const host = providerFor<Node>({
  inputs: nodeInputs,
  // A destroy logs in with what state holds, so a new key or pin has to get there.
  significant: (node) => ({
    staged: describeStaged(node),
    preparation: node.survey.preparation,
    access: node.access,
    pins: node.survey.pins,
    timeouts: node.timeouts,
    maintenance: node.maintenance,
  }),
  async converge(run, { inputs, before }) {
    const cluster = runState.getCluster(inputs.clusterId);
    await cluster.writeRunId(run);
    cluster.markUpdated([inputs]);
    if (inputs.maintenance) return;
    const isClaimed =
      before?.settled &&
      !before.inputs.maintenance &&
      isDeepStrictEqual(describeStaged(before.inputs), describeStaged(inputs));
    // The claim comes first. It keeps the machine's id through a reboot, and lets a destroy undo the preparation.
    if (!isClaimed) await claimMachine(run, inputs);
    if (!isClaimed || !isDeepStrictEqual(before.inputs.survey.preparation, inputs.survey.preparation))
      await prepare(run, inputs);
  },
  onSettled: (urn) => earlyJoins.markHostDone(urn),
  drift: async (run, node) =>
    node.maintenance || (await earlyDrift.isStaged(run, node))
      ? undefined
      : `${node.host} has lost its staged release, or its record.`,
  async remove(run, node, _results, deletion) {
    await runState.getCluster(node.clusterId).writeRunId(run);
    await uninstalls.awaitWorker(node);
    const successor = runState.findSuccessor(node);
    await (successor ? handOver(run, successor) : clean(run, node, deletion));
    runState.markVm("hostDeleted", node.id);
  },
});

import { warning } from "../../diagnostics/diagnostic";
import { formatOwner } from "../../spec/names";
import type { Node } from "../../spec/state/node";
import type { ClusterApi } from "../kubernetes/api";
import { getOwnerAnnotation, isReady, type NodeObject } from "../kubernetes/node-object";
import { requireDataLossConsent } from "../nodes/data-loss";
import { drainForRemoval } from "../nodes/drain";
import { locateNode } from "../nodes/installation";
import { readClaimState, uninstall } from "../nodes/uninstall";
import { connect, ignoreHostGone, type Run } from "../run";

/** A worker that is about to leave the cluster. `name` is its former name if it is being renamed. */
interface LeavingWorker {
  readonly node: Node;
  readonly name: string;
  /** Absent if the API does not answer, or if the Node of this name belongs to another machine. */
  readonly api?: ClusterApi;
  readonly object?: NodeObject;
  readonly reachable: boolean;
  /** The name now belongs to another machine of the program, and so do the volumes that are pinned to it. */
  readonly displaced?: boolean;
}

/** Returns undefined if this node no longer owns the machine. */
async function inspectLeavingWorker(
  run: Run,
  api: ClusterApi | undefined,
  node: Node,
): Promise<LeavingWorker | undefined> {
  const { nodeName: name } = node.survey;
  const state = await readClaimState(run, node).catch(ignoreHostGone);
  // The machine, or its name, may have passed to another entry of the program in this same run.
  if (state?.owner !== undefined && (state.owner !== formatOwner(node) || state.clusterId !== node.clusterId)) return;
  // An adoption that failed before it changed the node is undone by leaving it alone.
  if (node.survey.adopted && state?.active && state.nodeName === undefined) return;
  const object = await api?.getNode(name);
  const displaced = object !== undefined && (getOwnerAnnotation(object) ?? formatOwner(node)) !== formatOwner(node);
  return { node, name, reachable: state !== undefined, ...(displaced ? { displaced } : { api, object }) };
}

/**
 * Drains a worker, uninstalls it and deletes its Node. Without `drain` the whole cluster is being destroyed, so no
 * volume is checked and no worker waits for a turn. `api` is absent if it does not answer.
 */
export async function removeWorker(run: Run, api: ClusterApi | undefined, node: Node, drain: boolean): Promise<void> {
  if (drain) return drainAndRemove(run, node, () => inspectLeavingWorker(run, api, node));
  // With no Node to delete there is nothing to look at first: the uninstall itself spares another's machine.
  const worker = api
    ? await inspectLeavingWorker(run, api, node)
    : { node, name: node.survey.nodeName, reachable: Boolean(await connect(run, node).catch(ignoreHostGone)) };
  if (worker) await uninstallAndDelete(run, worker);
}

/** Checks the volumes of all of a pool's leaving workers before the first drain, and of each again in its turn. */
export async function drainAndRemove(
  run: Run,
  node: Node,
  find: () => Promise<LeavingWorker | undefined>,
  rejoin?: () => Promise<void>,
): Promise<void> {
  const { rollout } = run.getCluster(node.clusterId);
  const check = async ({ api, name, reachable, displaced }: LeavingWorker): Promise<void> => {
    if (!displaced) await requireDataLossConsent(run, api, node, name, reachable);
  };
  const worker = await rollout.beforeTurns(node, async () => {
    const inspected = await find();
    if (inspected) await check(inspected);
    return inspected;
  });
  if (worker === undefined) return;
  const { api, object } = worker;
  const work = async (): Promise<void> => {
    if (api && object) await drainForRemoval(run, api, node, object);
    await uninstallAndDelete(run, worker);
    await rejoin?.();
  };
  // A node that is down is already unavailable, so it needs no turn.
  if (object === undefined || !isReady(object)) return work();
  await rollout.inTurn(run, node, () => check(worker).then(work));
}

/** The service is stopped before the Node is deleted, since a running kubelet could register it again. */
async function uninstallAndDelete(run: Run, { api, node, name, reachable }: LeavingWorker): Promise<void> {
  if (reachable) await uninstall(run, node);
  if (!node.join) return api?.deleteNode(node, name);
  const observed = `Node ${name} is still listed in its cluster: a node's own credentials cannot delete it.`;
  run.report(
    warning("node/not-deleted", observed, `Run \`kubectl delete node ${name}\` as its admin.`, locateNode(node)),
  );
}

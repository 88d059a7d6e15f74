import { DiagnosticError, error, getDiagnostics, info, warning } from "../../diagnostics/diagnostic";
import { formatCappedList, formatList } from "../../diagnostics/format";
import { UNINITIALIZED_TAINT } from "../../spec/kubernetes";
import { describeComponent } from "../../spec/names";
import type { Controller } from "../../spec/state/controller";
import type { Node } from "../../spec/state/node";
import type { ClusterApi } from "../kubernetes/api";
import { findNotReadyTaint, hasTaint, isCordonedByUs, isReady, type NodeObject } from "../kubernetes/node-object";
import { findCondition } from "../kubernetes/schemas";
import { awaitAll, connect, type Run } from "../run";
import { createInitializationWait } from "./initialization";
import { locateNode } from "./installation";
import { explainNotReady } from "./journal";

const BRING_BACK = "Bring the machine back, or take it out of the program.";

/** These kubelets report their status only when it changes, so a restart does not show. */
const SILENT_AFTER_RESTART = /^v1\.32\.[012]\+/;

// After an upgrade, the old kubelet's Ready condition stays until the new kubelet reports.
const hasDesiredVersion = (object: NodeObject, node: Node): boolean =>
  object.status.nodeInfo?.kubeletVersion === node.version;

const isReadyForPods = (object: NodeObject): boolean => isReady(object) && findNotReadyTaint(object) === undefined;

function describeNotReady(object: NodeObject | undefined, node: Node): string {
  if (object === undefined) return "it has not registered with the cluster.";
  if (!hasDesiredVersion(object, node))
    return `it reports ${object.status.nodeInfo?.kubeletVersion ?? "no version"}, not ${node.version}.`;
  if (!isReady(object)) return `its Ready condition says "${findCondition(object, "Ready")?.message ?? "nothing"}".`;
  if (hasTaint(object, UNINITIALIZED_TAINT)) return `it has the taint ${UNINITIALIZED_TAINT}.`;
  const taint = findNotReadyTaint(object);
  return taint === undefined
    ? "its kubelet has not reported since the restart."
    : `its kubelet is Ready, but no controller manager has lifted the taint ${taint}.`;
}

async function awaitNode(
  run: Run,
  api: ClusterApi,
  node: Node,
  done = (object: NodeObject): boolean => hasDesiredVersion(object, node),
): Promise<NodeObject> {
  const { nodeName } = node.survey;
  const object = await api.watch.waitUntil(nodeName, node.timeouts.ready, done);
  if (object && done(object)) return object;
  const what = `after ${node.timeouts.ready} s, ${run.hosts.redactor.redact(describeNotReady(object, node))}`;
  throw await connect(run, node)
    .then((session) => explainNotReady(session, node, what))
    .catch((thrown: unknown) => {
      const notReady = error("node/not-ready", `Node ${nodeName} is not Ready: ${what}`, BRING_BACK, locateNode(node));
      return new DiagnosticError(notReady, ...getDiagnostics(thrown));
    });
}

/** Waits for a started node to register, and gives it its labels and taints. */
export async function awaitRegistration(run: Run, api: ClusterApi, node: Node): Promise<void> {
  run.progress(`${node.survey.nodeName}: waiting for the node to register`);
  await api.applyLabelsAndTaints(node, await awaitNode(run, api, node));
}

/**
 * Waits for a restarted node, so that a rollout stops at the first one that does not come back. The old kubelet's Ready
 * condition, seen in `before`, lasts for most of a minute, so only a new heartbeat counts.
 */
export async function awaitReadyAfterRestart(
  run: Run,
  api: ClusterApi,
  node: Node,
  before: NodeObject | undefined,
): Promise<NodeObject> {
  const stale = before && findCondition(before, "Ready")?.lastHeartbeatTime;
  run.progress(`${node.survey.nodeName}: waiting for the node to be Ready again`);
  const hasReported = (object: NodeObject): boolean =>
    findCondition(object, "Ready")?.lastHeartbeatTime !== stale ||
    (SILENT_AFTER_RESTART.test(node.version) && hasDesiredVersion(object, node));
  // A CNI's chart is applied after the servers. Waiting for a broken one here would block the run that repairs it.
  const isAwaitingChart = (object: NodeObject): boolean =>
    node.setup?.chartCni === true &&
    !(before && isReady(before)) &&
    /NetworkPluginNotReady/.test(findCondition(object, "Ready")?.message ?? "");
  const isBack = (object: NodeObject): boolean =>
    hasReported(object) && (isReady(object) || !api.traits.hasNetwork || isAwaitingChart(object));
  return awaitNode(run, api, node, isBack);
}

/** Waits until each node is Ready and has lost the taints that a new node gets. Throws the reasons otherwise. */
export async function awaitUsable(
  run: Run,
  api: ClusterApi,
  nodes: readonly Node[],
  controller: Controller | undefined,
): Promise<void> {
  const { hasNetwork } = api.traits;
  const awaitInitialized = controller === "self-managed" ? undefined : createInitializationWait(run, api, controller);
  const waiting = new Set(nodes.map(({ survey }) => survey.nodeName));
  const showProgress = (): void => {
    if (waiting.size > 0) run.progress("waiting for nodes to be Ready", formatCappedList([...waiting], 5));
  };
  showProgress();
  await awaitAll(
    nodes.map(async (node) => {
      // The taint is there from the registration on, and may be why the node is not Ready.
      const registered = await awaitNode(run, api, node);
      if (isCordonedByUs(registered)) await api.applyLabelsAndTaints(node, registered);
      if (hasTaint(registered, UNINITIALIZED_TAINT)) await awaitInitialized?.(node);
      if (hasNetwork && awaitInitialized && !isReadyForPods(registered))
        await awaitNode(run, api, node, isReadyForPods);
      waiting.delete(node.survey.nodeName);
      showProgress();
    }),
  );
  const missing = [...(hasNetwork ? [] : ["CNI"]), ...(awaitInitialized ? [] : ["cloud controller"])];
  if (missing.length > 0 && nodes[0]) {
    const observed = `The nodes have registered. They are not usable without your ${formatList(missing)}, so that was not waited for, and it is not proved that pods reach each other or resolve names.`;
    const where = { resource: describeComponent(nodes[0]) };
    run.report(info("node/registered-only", observed, `Install your ${formatList(missing)}.`, where));
  }
}

/** Warns of nodes that joined in an earlier run and are down now. They must not block the run that replaces them. */
export async function reportUnusable(run: Run, api: ClusterApi, nodes: readonly Node[]): Promise<void> {
  if (nodes.length === 0 || !api.traits.hasNetwork) return;
  const objects = new Map((await api.listNodes()).map((object) => [object.metadata.name, object]));
  for (const node of nodes) {
    const object = objects.get(node.survey.nodeName);
    if (object && isReady(object) && !hasTaint(object, UNINITIALIZED_TAINT)) continue;
    const observed = `Node ${node.survey.nodeName} joined earlier, and is not usable now: ${describeNotReady(object, node)}`;
    run.report(warning("node/not-ready", observed, BRING_BACK, locateNode(node)));
  }
}

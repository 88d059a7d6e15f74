import { DiagnosticError, diagnosticsOf, error, info, warning } from "../diagnostics/diagnostic";
import { listed } from "../diagnostics/format";
import { type Controller, UNINITIALIZED } from "../spec/controller";
import { componentOf, type Node } from "../spec/node";
import type { ClusterApi } from "./api";
import { Initialization } from "./initialization";
import { hasTaint, isCordonedByUs, isReady, type NodeObject, readyCondition } from "./node-object";
import { allOf, reach, type Run, whereOf } from "./run";
import { notReady } from "./start";

/** These kubelets report only a change, and so not that they have restarted. */
const SILENT_AFTER_RESTART = /^v1\.32\.[012]\+/;

// After an upgrade the old kubelet's Ready stands until the new one reports.
const runsWanted = (object: NodeObject, node: Node): boolean => object.status.nodeInfo?.kubeletVersion === node.version;

function whyNot(object: NodeObject | undefined, node: Node): string {
  if (object === undefined) return "it has not registered with the cluster.";
  if (!runsWanted(object, node))
    return `it reports ${object.status.nodeInfo?.kubeletVersion ?? "no version"}, not ${node.version}.`;
  if (isReady(object))
    return hasTaint(object, UNINITIALIZED)
      ? `it has the taint ${UNINITIALIZED}.`
      : "its kubelet has not reported since the restart.";
  return `its Ready condition says "${readyCondition(object)?.message ?? "nothing"}".`;
}

async function explain(run: Run, node: Node, object: NodeObject | undefined): Promise<DiagnosticError> {
  const { nodeName } = node.survey;
  const what = `after ${node.timeouts.ready} s, ${run.fleet.redactor.clean(whyNot(object, node))}`;
  try {
    return await notReady(await reach(run, node), node, what);
  } catch (thrown) {
    const fix = "Bring the machine back, or take it out of the program.";
    return new DiagnosticError(
      error("node/not-ready", `Node ${nodeName} is not Ready: ${what}`, fix, whereOf(node)),
      ...diagnosticsOf(thrown),
    );
  }
}

async function awaitNode(
  run: Run,
  api: ClusterApi,
  node: Node,
  done: (object: NodeObject) => boolean,
): Promise<NodeObject> {
  const object = await api.watch.until(node.survey.nodeName, node.timeouts.ready, done);
  if (object && done(object)) return object;
  throw await explain(run, node, object);
}

/** Waits for a started node to register, and gives it its labels and taints. */
export async function register(run: Run, api: ClusterApi, node: Node): Promise<void> {
  run.progress(`${node.survey.nodeName}: waiting for the node to register`);
  await api.decorate(node, await awaitNode(run, api, node, (object) => runsWanted(object, node)));
}

/**
 * Waits for a restarted node, so that a rolling change stops at the first one that does not come back. The old
 * kubelet's Ready, seen in `before`, stands for most of a minute, so only a report of the new one counts.
 */
export async function awaitReturn(
  run: Run,
  api: ClusterApi,
  node: Node,
  before: NodeObject | undefined,
): Promise<void> {
  const stale = before && readyCondition(before)?.lastHeartbeatTime;
  run.progress(`${node.survey.nodeName}: waiting for the node to be Ready again`);
  const reported = (object: NodeObject): boolean =>
    readyCondition(object)?.lastHeartbeatTime !== stale ||
    (SILENT_AFTER_RESTART.test(node.version) && runsWanted(object, node));
  // A CNI that comes from a chart is applied after the servers, so a repair of that chart has to get past them.
  const awaitsChart = (object: NodeObject): boolean =>
    node.setup?.chartCni === true &&
    !(before && isReady(before)) &&
    /NetworkPluginNotReady/.test(readyCondition(object)?.message ?? "");
  await awaitNode(
    run,
    api,
    node,
    (object) => reported(object) && (isReady(object) || !api.traits.hasNetwork || awaitsChart(object)),
  );
}

/** Ends when each node is Ready and free of the uninitialized taint, or says why not. */
export async function awaitUsable(
  run: Run,
  api: ClusterApi,
  nodes: readonly Node[],
  controller: Controller | undefined,
): Promise<void> {
  const { hasNetwork } = api.traits;
  const initialization = controller === "self-managed" ? undefined : new Initialization(run, api, controller);
  const waiting = new Set(nodes.map(({ survey }) => survey.nodeName));
  const say = (): void => {
    const names = [...waiting].slice(0, 5);
    const more = waiting.size > names.length ? [`${waiting.size - names.length} more`] : [];
    if (waiting.size > 0) run.progress("waiting for nodes to be Ready", listed([...names, ...more]));
  };
  say();
  await allOf(
    nodes.map(async (node) => {
      // The taint is there from the registration on, and may be why the node is not Ready.
      const registered = await awaitNode(run, api, node, (object) => runsWanted(object, node));
      if (isCordonedByUs(registered)) await api.decorate(node, registered);
      if (hasTaint(registered, UNINITIALIZED)) await initialization?.of(node);
      if (hasNetwork && initialization && !isReady(registered)) await awaitNode(run, api, node, isReady);
      waiting.delete(node.survey.nodeName);
      say();
    }),
  );
  const missing = [...(hasNetwork ? [] : ["CNI"]), ...(initialization ? [] : ["cloud controller"])];
  if (missing.length > 0 && nodes[0]) {
    const observed = `The nodes have registered. They are not usable without your ${listed(missing)}, so that was not waited for.`;
    run.report(
      info("node/registered-only", observed, `Install your ${listed(missing)}.`, { resource: componentOf(nodes[0]) }),
    );
  }
}

/** Warns of nodes that joined in an earlier run and are down now. They must not block the run that replaces them. */
export async function reportUnusable(run: Run, api: ClusterApi, nodes: readonly Node[]): Promise<void> {
  if (nodes.length === 0 || !api.traits.hasNetwork) return;
  const objects = new Map((await api.nodes()).map((object) => [object.metadata.name, object]));
  for (const node of nodes) {
    const object = objects.get(node.survey.nodeName);
    if (object && isReady(object) && !hasTaint(object, UNINITIALIZED)) continue;
    const observed = `Node ${node.survey.nodeName} joined earlier, and is not usable now: ${whyNot(object, node)}`;
    run.report(
      warning("node/not-ready", observed, "Bring the machine back, or take it out of the program.", whereOf(node)),
    );
  }
}

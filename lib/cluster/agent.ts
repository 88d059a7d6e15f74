import { DiagnosticError, error } from "../diagnostics/diagnostic";
import { type Node, ownerOf } from "../spec/node";
import type { ClusterApi } from "./api";
import { isReady, machineOfObject, type NodeObject, ownerOfObject } from "./node-object";
import { awaitReturn, register } from "./readiness";
import type { Rollout } from "./rollout";
import { isGone, type Run, whereOf } from "./run";
import { uninstall } from "./staging";
import { observe, start, whileRunning } from "./start";

/** Kubernetes marks a silent node as not Ready after 50 s. */
const SECONDS_TO_BE_MISSED = 70;

/** Brings a worker from any state to joined, with the wanted config. It restarts nothing that is already right. */
export async function joinAgent(run: Run, api: ClusterApi, node: Node, rollout: Rollout): Promise<void> {
  const { nodeName } = node.survey;
  run.progress(`looking at ${node.host}`);
  const [state, object] = await Promise.all([observe(run, node), api.node(nodeName)]);
  const restart = async (): Promise<void> => {
    await start(run, node, await api.entry("agent"));
    await register(run, api, node);
  };

  if (state.nodeName !== nodeName) {
    if (object) await awaitNameFree(run, api, node, object);
    if (state.nodeName !== undefined)
      await depart(run, api, node, await api.node(state.nodeName), state.nodeName, true);
    await api.forget(node, nodeName);
    await restart();
  } else if (!state.active || object === undefined) {
    await rollout.repair(node, restart);
  } else if (!state.current) {
    await rollout.inTurn(run, node, async () => {
      await restart();
      await whileRunning(run, node, () => awaitReturn(run, api, node, object));
    });
  } else {
    await register(run, api, node);
  }
}

/** The Node of a machine that has died may be replaced. That of a live one may not. */
async function awaitNameFree(run: Run, api: ClusterApi, node: Node, object: NodeObject): Promise<void> {
  const { nodeName, machineId } = node.survey;
  if (!isReady(object) || machineOfObject(object) === machineId) return;
  run.progress(`waiting to see whether the other node named ${nodeName} is alive`);
  const last = await api.watch.until(nodeName, SECONDS_TO_BE_MISSED, (other) => !isReady(other));
  if (last === undefined || !isReady(last)) return;
  const observed = `Another machine is in the cluster as "${nodeName}", and is Ready.`;
  throw new DiagnosticError(error("node/duplicate-name", observed, "Give this machine another `name`.", whereOf(node)));
}

/** Drains a worker, uninstalls it and deletes its Node. `api` is absent where the cluster is going too, and does not answer. */
export async function leaveAgent(run: Run, api: ClusterApi | undefined, node: Node, drain: boolean): Promise<void> {
  const { nodeName } = node.survey;
  const state = await observe(run, node).catch((thrown: unknown) => {
    if (!isGone(thrown)) throw thrown;
  });
  // The machine, or its name, may have passed to another entry of the program in this same run.
  if (state?.owner !== undefined && (state.owner !== ownerOf(node) || state.clusterId !== node.clusterId)) return;
  const object = await api?.node(nodeName);
  const taken = object !== undefined && (ownerOfObject(object) ?? ownerOf(node)) !== ownerOf(node);
  await depart(run, taken ? undefined : api, node, drain ? object : undefined, nodeName, state !== undefined);
}

/** The service stops before the Node goes, since a running kubelet could register it again. */
async function depart(
  run: Run,
  api: ClusterApi | undefined,
  node: Node,
  toDrain: NodeObject | undefined,
  name: string,
  reachable: boolean,
): Promise<void> {
  if (api && toDrain) {
    run.progress(`draining ${name}`);
    await api.drain(node, toDrain);
  }
  if (reachable) await uninstall(run, node);
  await api?.forget(node, name);
}

// What upstream's servers do to Node objects: etcd membership, node passwords and the built-in cloud controller.
import { isDeepStrictEqual } from "node:util";
import { uninitializedTaint } from "./kubelet.mjs";
import { error } from "./log.mjs";
import { tiePasswordToNode } from "./node-password.mjs";
import { program } from "./program.mjs";

const finalizer = "wrangler.cattle.io/managed-etcd-controller";
const annotation = (name) => `etcd.${program}.cattle.io/${name}`;

export const memberAnnotations = (etcd) => ({
  [annotation("node-name")]: etcd.name,
  [annotation("node-address")]: etcd.address,
});

async function reconcileMember({ metadata }, etcd) {
  const { annotations = {}, finalizers = [] } = metadata;
  const member = annotations[annotation("node-name")];
  const removed = annotations[annotation("removed-node-name")];
  if (metadata.deletionTimestamp) {
    if (member && !removed) await etcd.remove(member);
    metadata.finalizers = finalizers.filter((name) => name !== finalizer);
    return;
  }
  if (!finalizers.includes(finalizer)) metadata.finalizers = [...finalizers, finalizer];
  const request = annotations[annotation("remove")];
  if (!member || request === undefined) return;
  const drop = (...names) => names.forEach((name) => delete annotations[annotation(name)]);
  if (removed && removed !== member) drop("removed-node-name", "remove");
  if (removed || request.toLowerCase() !== "true") return;
  try {
    await etcd.remove(member);
    annotations[annotation("removed-node-name")] = member;
    drop("node-name", "node-address");
  } catch (failure) {
    if (!failure.message.includes("not enough started members")) throw failure;
    error(`etcd member removal rejected, clearing remove annotation: ${failure.message}`);
  }
  drop("remove");
}

function initialize({ metadata, spec }) {
  if (!spec.taints?.some((taint) => taint.key === uninitializedTaint.key)) return;
  spec.taints = spec.taints.filter((taint) => taint.key !== uninitializedTaint.key);
  spec.providerID ??= `${program}://${metadata.name}`;
  metadata.labels["node.kubernetes.io/instance-type"] = program;
}

/** Every server runs this, where upstream elects one; a stale write fails on its resourceVersion. */
export function controlNodes({ api, etcd, clustered, critical }) {
  const tied = new Set();
  async function reconcile(node) {
    const { name, uid, deletionTimestamp } = node.metadata;
    if (!tied.has(uid) && !deletionTimestamp) await tiePasswordToNode(api, node);
    tied.add(uid);
    const wanted = structuredClone(node);
    if (clustered) await reconcileMember(wanted, etcd);
    if (!critical["disable-cloud-controller"]) initialize(wanted);
    if (!isDeepStrictEqual(wanted, node)) await api.replace(`/api/v1/nodes/${name}`, wanted);
  }
  api.control(
    "/api/v1/nodes",
    async (nodes) => {
      const failure = (await Promise.allSettled(nodes.map(reconcile))).find((result) => result.reason);
      if (failure) throw failure.reason;
    },
    (failure) => [404, 409].includes(failure.status) || error(`error syncing nodes: ${failure.message}, requeuing`),
  );
}

// The node and node lifecycle controllers of k8s.io/cloud-provider.
import { causeOf, error, info, within } from "./log.mjs";

const uninitialized = "node.cloudprovider.kubernetes.io/uninitialized";
const shutdown = { key: "node.cloudprovider.kubernetes.io/shutdown", effect: "NoSchedule" };

const pathOf = (node) => `/api/v1/nodes/${node.metadata.name}`;
const hasTaint = (node, key) => node.spec.taints?.some((taint) => taint.key === key) ?? false;
const taintsWithout = (node, key) => (node.spec.taints ?? []).filter((taint) => taint.key !== key);

/** The kubelet's addresses come first, and displace the cloud's other addresses of their types. */
function addressesFor(node, offered) {
  const provided = node.metadata.annotations?.["alpha.kubernetes.io/provided-node-ip"]?.split(",") ?? [];
  const chosen = provided.flatMap((ip) => {
    const matches = offered.filter(({ address }) => address === ip);
    if (matches.length > 0) return matches;
    throw new Error(
      `failed to get node modifiers from cloud provider: provided node ip for node "${node.metadata.name}" is not valid: ` +
        `failed to get node address from cloud provider that matches ip: ${ip}`,
    );
  });
  return [...chosen, ...offered.filter(({ type }) => !chosen.some((address) => address.type === type))];
}

function record(api, { metadata: { name, uid } }, component, reason, message) {
  const event = { metadata: { generateName: `${name}.` }, type: "Normal", reason, message, source: { component } };
  return api
    .create("/api/v1/namespaces/default/events", {
      ...event,
      involvedObject: { apiVersion: "v1", kind: "Node", name, uid },
    })
    .catch((failure) =>
      error("event", `"Server rejected event (will not retry!)" err=${JSON.stringify(causeOf(failure))}`),
    );
}

async function initialize(api, cloud, node) {
  const { name } = node.metadata;
  info("node_controller", `Initializing node ${name} with cloud provider`);
  const instance = await cloud.describe(node).catch(within(`failed to get instance metadata for node ${name}`));
  const addresses = addressesFor(node, instance.addresses);
  await api.replace(pathOf(node), {
    ...node,
    metadata: { ...node.metadata, labels: { ...node.metadata.labels, ...instance.labels } },
    spec: { providerID: instance.providerID, ...node.spec, taints: taintsWithout(node, uninitialized) },
  });
  await api
    .patch(`${pathOf(node)}/status`, { status: { addresses: [...addresses, { $patch: "replace" }] } })
    .catch((failure) =>
      error("node_controller", `Error patching node with cloud ip addresses = [${causeOf(failure)}]`),
    );
  info("node_controller", `Successfully initialized node ${name} with cloud provider`);
  await record(api, node, "cloud-node-controller", "Synced", "Node synced successfully");
}

/** Throws if any Node is to be tried again. */
export async function initializeNodes(api, cloud, nodes) {
  let again = false;
  for (const node of nodes.filter((node) => hasTaint(node, uninitialized))) {
    await initialize(api, cloud, node).catch((failure) => {
      again = true;
      if (failure.status === 409) return;
      const message = `error syncing '${node.metadata.name}': ${causeOf(failure)}, requeuing`;
      info("node_controller", message);
      error("node_controller", `"Unhandled Error" err=${JSON.stringify(message)}`);
    });
  }
  if (again) throw Object.assign(new Error("requeued"), { reported: true });
}

async function monitor(api, cloud, node) {
  const isReady = node.status.conditions?.some(({ type, status }) => type === "Ready" && status === "True");
  const server = isReady ? { status: "running" } : await cloud.serverOf(node);
  const { name, resourceVersion } = node.metadata;
  if (!server) {
    const message = `Deleting node ${name} because it does not exist in the cloud provider`;
    await record(api, node, "cloud-node-lifecycle-controller", "DeletingNode", message);
    await api.delete(pathOf(node));
  } else if (isReady ? hasTaint(node, shutdown.key) : server.status === "off" && !hasTaint(node, shutdown.key)) {
    const taints = [...taintsWithout(node, shutdown.key), ...(isReady ? [] : [shutdown])];
    await api.patch(pathOf(node), { metadata: { resourceVersion }, spec: { taints } });
  }
}

/** A Node that is not ready is deleted if its server is gone, and tainted if that is off. */
export async function monitorNodes(api, cloud, nodes) {
  for (const node of nodes) {
    await monitor(api, cloud, node).catch((failure) =>
      error("node_lifecycle_controller", `error checking if node ${node.metadata.name} exists: ${causeOf(failure)}`),
    );
  }
}

// Stands in for the kubelet: a Node, its lease and its status, under the API server's real node authorization.
import { existsSync, readdirSync } from "node:fs";
import { createServer } from "node:https";
import { availableParallelism, release, totalmem } from "node:os";
import { serveLogs } from "./container-logs.mjs";
import { read, write } from "./files.mjs";
import { listen, persist, repeat } from "./http.mjs";
import { kubeletSettings } from "./kubelet-settings.mjs";
import { Kubernetes } from "./kubernetes.mjs";
import { kubeletError } from "./log.mjs";
import { Pods } from "./pods.mjs";

export const uninitializedTaint = {
  key: "node.cloudprovider.kubernetes.io/uninitialized",
  value: "true",
  effect: "NoSchedule",
};

const noNetwork =
  "container runtime network not ready: NetworkReady=false reason:NetworkPluginNotReady " +
  "message:Network plugin returns error: cni plugin not initialized";

const complain = (message) => (error) => kubeletError(message, error.reason ?? error.message);

function conditions(networkIsReady) {
  const now = new Date().toISOString();
  return [
    ["MemoryPressure", "False", "KubeletHasSufficientMemory", "kubelet has sufficient memory available"],
    ["DiskPressure", "False", "KubeletHasNoDiskPressure", "kubelet has no disk pressure"],
    ["PIDPressure", "False", "KubeletHasSufficientPID", "kubelet has sufficient PID available"],
    networkIsReady
      ? ["Ready", "True", "KubeletReady", "kubelet is posting ready status"]
      : ["Ready", "False", "KubeletNotReady", noNetwork],
  ].map(([type, status, reason, message]) => ({
    type,
    status,
    reason,
    message,
    lastHeartbeatTime: now,
    lastTransitionTime: now,
  }));
}

function describeMachine(identity, settings, version) {
  const capacity = { cpu: String(availableParallelism()), memory: `${totalmem() / 1024}Ki`, pods: settings.maxPods };
  const internal = settings.ownController || settings.nodeIPs.length === 0 ? identity.internal : settings.nodeIPs;
  // node-external-ip reaches the Node only through k3s's own cloud controller.
  const external = settings.ownController ? identity.external : [];
  return {
    capacity,
    allocatable: capacity,
    addresses: [
      ...internal.map((address) => ({ type: "InternalIP", address })),
      ...external.map((address) => ({ type: "ExternalIP", address })),
      { type: "Hostname", address: identity.name },
    ],
    nodeInfo: {
      kubeletVersion: version,
      containerRuntimeVersion: "stand-in://0",
      operatingSystem: "linux",
      architecture: "amd64",
      osImage: read("/etc/os-release").match(/PRETTY_NAME="(.*)"/)?.[1],
      kernelVersion: release(),
      machineID: read("/etc/machine-id").trim(),
      bootID: read("/proc/sys/kernel/random/boot_id").trim(),
    },
  };
}

/** Taints count only for a new Node. Labels are set at each start, and never taken away. */
async function register(api, name, settings, status) {
  const labels = {
    "kubernetes.io/hostname": name,
    "kubernetes.io/os": "linux",
    "kubernetes.io/arch": "amd64",
    ...settings.labels,
  };
  const taints = [...settings.taints, ...(settings.external ? [uninitializedTaint] : [])];
  const provided = settings.external && settings.nodeIPs.length > 0;
  const annotations = provided ? { "alpha.kubernetes.io/provided-node-ip": settings.nodeIPs.join(",") } : {};
  try {
    await api.create("/api/v1/nodes", {
      metadata: { name, labels, annotations },
      spec: { taints, providerID: settings.providerID },
      status,
    });
  } catch (error) {
    if (error.status !== 409) throw error;
    await api.patch(`/api/v1/nodes/${name}`, { metadata: { labels, annotations } });
    // What another cloud controller has set stays.
    const theirs = settings.external && !settings.ownController;
    const addresses = theirs ? undefined : [...status.addresses, { $patch: "replace" }];
    await api.patch(`/api/v1/nodes/${name}/status`, { status: { ...status, addresses } });
  }
}

async function renewLease(api, { metadata: { name, uid } }) {
  const leases = "/apis/coordination.k8s.io/v1/namespaces/kube-node-lease/leases";
  const spec = {
    holderIdentity: name,
    leaseDurationSeconds: 40,
    renewTime: new Date().toISOString().replace("Z", "000Z"),
  };
  await api.patch(`${leases}/${name}`, { spec }).catch((error) => {
    if (error.status !== 404) throw error;
    return api.create(leases, {
      metadata: { name, ownerReferences: [{ apiVersion: "v1", kind: "Node", name, uid }] },
      spec,
    });
  });
}

/**
 * Returns its client of the API once the Node exists. Like the real one, it does not register again if the Node is
 * then deleted.
 */
export async function startKubelet({ config, critical, identity, version, credentials, port }) {
  const folder = `${config["data-dir"]}/agent`;
  write(`${folder}/server-ca.crt`, credentials.ca);
  write(`${folder}/client-kubelet.crt`, credentials.cert);
  write(`${folder}/client-kubelet.key`, credentials.key);

  const settings = kubeletSettings(config, critical, identity);
  const pods = new Pods();
  const listener = createServer(credentials, (request, response) => serveLogs(pods.findContainer, request, response));
  await listen(listener, settings.port, "0.0.0.0").catch((error) => {
    complain("Failed to listen and serve")(error);
    process.exit(1);
  });

  const api = new Kubernetes(port, credentials);
  const path = `/api/v1/nodes/${identity.name}`;
  const networkIsReady = () =>
    critical["flannel-backend"] !== "none" ||
    (existsSync("/etc/cni/net.d") && readdirSync("/etc/cni/net.d").length > 0);
  const machine = describeMachine(identity, settings, version);
  await persist(
    () => register(api, identity.name, settings, { ...machine, conditions: conditions(networkIsReady()) }),
    2000,
    complain("Unable to register node with API server"),
  );

  async function heartbeat() {
    const node = await api.get(path);
    await renewLease(api, node);
    const ready = node.status.conditions.find(({ type }) => type === "Ready");
    if (ready.status === (networkIsReady() ? "True" : "False")) return;
    await api.patch(`${path}/status`, { status: { conditions: conditions(networkIsReady()) } });
  }
  repeat(5000, heartbeat, complain("Error updating node status, will retry"));
  pods.run({ api, port, ca: credentials.ca }, identity, networkIsReady);
  return api;
}

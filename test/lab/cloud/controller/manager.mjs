// What k8s.io/cloud-provider does for every cloud's controller.
import { createServer } from "node:net";
import { listen, persist, repeat } from "../../k3s/http.mjs";
import { Kubernetes } from "../../k3s/kubernetes.mjs";
import { causeOf, error, refuse } from "./log.mjs";
import { initializeNodes, monitorNodes } from "./nodes.mjs";

process.on("uncaughtException", (failure) => refuse(failure.message));

/** What the stand-in kubelet says of this container. */
export const container = JSON.parse(process.env.LAB_CONTAINER);
const { hostNetwork, port, ca, token } = container;

export const occupy = async (number) =>
  hostNetwork &&
  listen(
    createServer((socket) => socket.destroy()),
    Number(number),
  );

/** Opens the secure port, and returns the client of the API server. */
export async function startServing(flags) {
  if (!token) refuse("open /var/run/secrets/kubernetes.io/serviceaccount/token: no such file or directory");
  const api = new Kubernetes(port, { ca }, token);

  if (flags["secure-port"] !== "0") {
    await occupy(flags["secure-port"]).catch((failure) => refuse(`failed to create listener: ${failure.message}`));
    if (!flags["authentication-skip-lookup"] && !flags["authentication-tolerate-lookup-failure"]) {
      await api
        .find("/api/v1/namespaces/kube-system/configmaps/extension-apiserver-authentication")
        .catch((failure) =>
          refuse(`unable to load configmap based request-header-client-ca-file: ${causeOf(failure)}`),
        );
    }
  }

  return api;
}

const cannotWatch = (kind) => (failure) =>
  failure.reported ||
  error("reflector", `"Failed to watch" err=${JSON.stringify(`failed to list *v1.${kind}: ${causeOf(failure)}`)}`);

/** Starts the node controllers. Returns a function that gives the Nodes as last seen. */
export async function controlNodes(api, cloud) {
  // An informer needs the right to list and the right to watch.
  const synced = (kind, path) =>
    persist(
      () => api.get(path).then(() => api.get(`${path}?watch=1&timeoutSeconds=1&fieldSelector=metadata.name=-`)),
      2000,
      cannotWatch(kind),
    );

  synced("Service", "/api/v1/services");
  await synced("Node", "/api/v1/nodes");
  let known = [];
  api.control("/api/v1/nodes", (nodes) => initializeNodes(api, cloud, (known = nodes)), cannotWatch("Node"));
  repeat(5000, () => monitorNodes(api, cloud, known));
  return () => known;
}

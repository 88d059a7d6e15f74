// Stands in for hcloud-cloud-controller-manager. The stand-in kubelet starts it in place of that image.
import { createServer } from "node:net";
import { listen, persist, repeat } from "../../k3s/http.mjs";
import { Kubernetes } from "../../k3s/kubernetes.mjs";
import { Cloud, within } from "./cloud.mjs";
import { lead } from "./election.mjs";
import { causeOf, error, fatal, info, refuse } from "./log.mjs";
import { initializeNodes, monitorNodes } from "./nodes.mjs";
import { addRoutes } from "./routes.mjs";
import { readEnvironment, readFlags } from "./settings.mjs";

process.on("uncaughtException", (failure) => refuse(failure.message));
const { tag, hostNetwork, port, ca, token } = JSON.parse(process.env.LAB_CONTAINER);
const flags = readFlags(process.argv.slice(2));

const occupy = async (number) =>
  hostNetwork &&
  listen(
    createServer((socket) => socket.destroy()),
    Number(number),
  );

if (!token) refuse("open /var/run/secrets/kubernetes.io/serviceaccount/token: no such file or directory");
const api = new Kubernetes(port, { ca }, token);

if (flags["secure-port"] !== "0") {
  await occupy(flags["secure-port"]).catch((failure) => refuse(`failed to create listener: ${failure.message}`));
  if (!flags["authentication-skip-lookup"] && !flags["authentication-tolerate-lookup-failure"]) {
    await api
      .find("/api/v1/namespaces/kube-system/configmaps/extension-apiserver-authentication")
      .catch((failure) => refuse(`unable to load configmap based request-header-client-ca-file: ${causeOf(failure)}`));
  }
}

let settings, cloud;
try {
  settings = readEnvironment(process.env);
  if (settings.metrics)
    occupy(settings.metrics.split(":").at(-1)).catch((failure) => error("metrics", failure.message));
  cloud = new Cloud(settings);
  await cloud.logIn().catch(within("hcloud/newCloud"));
} catch (failure) {
  fatal("main", `Cloud provider could not be initialized: ${failure.message}`);
}
info("cloud", `Hetzner Cloud k8s cloud controller ${tag} started`);
if (!flags["allow-untagged-cloud"]) {
  fatal(
    "main",
    "no ClusterID found; the cloud provider requires a ClusterID to function. Set --allow-untagged-cloud=true to bypass this check",
  );
}
if (flags["leader-elect"]) await lead(api);

const routes = settings.routes && flags["configure-cloud-routes"];
if (routes && !flags["cluster-cidr"]) fatal("controllermanager", "error running controllers: invalid CIDR address: ");

const cannotWatch = (kind) => (failure) =>
  failure.reported ||
  error("reflector", `"Failed to watch" err=${JSON.stringify(`failed to list *v1.${kind}: ${causeOf(failure)}`)}`);

/** An informer needs the right to list and the right to watch. */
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
if (routes)
  repeat(
    5000,
    () => addRoutes(cloud, known),
    (failure) => error("route_controller", `Couldn't reconcile node routes: ${failure.message}`),
  );

import { notifyReady } from "./children.mjs";
import { persist, repeat } from "./http.mjs";
import { nodeIdentity } from "./identity.mjs";
import { startKubelet, uninitializedTaint } from "./kubelet.mjs";
import { LoadBalancer } from "./load-balancer.mjs";
import { error, fatal, info } from "./log.mjs";
import { configuredToken, trustServer } from "./token.mjs";

const explanations = {
  401: "failed to retrieve configuration from server: not authorized",
  403:
    "Node password rejected, duplicate hostname or contents of '/etc/rancher/node/password' may not match server " +
    "node-passwd entry, try enabling a unique node name with the --with-node-id flag",
};

/** Upstream's network policy controller waits for this, and the agent reports ready only after it has started. */
async function untainted(api, name) {
  let said = false;
  await persist(async () => {
    const { spec } = await api.get(`/api/v1/nodes/${name}`);
    if (!spec.taints?.some(({ key }) => key === uninitializedTaint.key)) return;
    if (!said) info(`Network policy controller waiting for removal of ${uninitializedTaint.key} taint`);
    said = true;
    throw new Error("still tainted");
  }, 500);
}

/** A wrong token, CA hash or node password never ends an agent: it stays `activating` and tries again. */
export async function runAgent(config, version) {
  const token = await configuredToken(config, "token");
  if (!token) fatal("--token is required");
  if (!config.server) fatal("--server is required");

  const identity = nodeIdentity(config);
  const port = config["lb-server-port"];
  const balancer = new LoadBalancer(`${config["data-dir"]}/agent`, config.server);
  await balancer.start(port);

  const { ca, ask } = await persist(
    () => trustServer(`https://127.0.0.1:${port}`, token, "node"),
    2000,
    (failure) => {
      error(failure.message);
      balancer.failOver();
    },
  );
  const headers = { "k3s-node-name": identity.name, "k3s-node-password": identity.password };
  const [critical, certificate] = await persist(
    async () => [await ask("/v1-k3s/config"), await ask("/v1-k3s/client-kubelet.crt", { headers })],
    2000,
    (failure) => {
      const cause = explanations[failure.status] ?? failure.message;
      info(`Waiting to retrieve agent configuration; server is not ready: ${cause}`);
      balancer.failOver();
    },
  );
  repeat(
    3000,
    async () => balancer.learn(await ask("/v1-k3s/apiservers")),
    () => balancer.failOver(),
  );

  const api = await startKubelet({ config, critical, identity, version, credentials: { ca, ...certificate }, port });
  if (critical["disable-cloud-controller"] && !critical["disable-network-policy"]) await untainted(api, identity.name);
  info("k3s agent is up and running");
  notifyReady();
}

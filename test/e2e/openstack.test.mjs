import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { after, test } from "node:test";
import { connectLab } from "../lab/index.mjs";
import { gateway } from "../lab/network.mjs";
import { listCodes } from "./cases.mjs";
import { eventually, invocation, listTaintKeys, on } from "./hosts.mjs";
import { findings, onlyError, Project, repository, run, succeeded } from "./project.mjs";

const lab = await connectLab();
const openstack = await lab.openstack();
// Five workers fit exactly, so the four that run must not be counted again.
const cloud = await openstack.newProject({ quota: { instances: 7, floatingip: 3 } });
const project = await Project.create(join(repository, "examples/openstack"));
project.env = {
  ...{ OS_AUTH_URL: openstack.authUrl, OS_CACERT: openstack.caCert, OS_REGION_NAME: openstack.region },
  ...{ OS_USERNAME: cloud.user, OS_PASSWORD: cloud.password, OS_USER_DOMAIN_NAME: cloud.domain },
  ...{ OS_PROJECT_NAME: cloud.name, OS_PROJECT_DOMAIN_ID: cloud.domainId },
  // The provider would prefer OS_FLAVOR_ID to a flavor's name. There is no SSH agent.
  ...{ OS_FLAVOR_ID: "stray", SSH_AUTH_SOCK: "" },
};
const AWKWARD = ` p"a\\ss\\n #; wörd='$HOME'\t密 `;
const NODES = ["edge-1", "server-1", "worker-1", "worker-2", "worker-3", "worker-4"].map((name) => `prod-${name}`);

async function configure(plain, secret = {}) {
  const flags = (kind, values) => Object.entries(values).flatMap(([key, value]) => [kind, `${key}=${value}`]);
  succeeded(await project.pulumi("config", "set-all", ...flags("--plaintext", plain), ...flags("--secret", secret)));
}
const serverIds = async () => (await cloud.list("servers")).map(({ id }) => id);
const refusedLogins = async () =>
  (await cloud.logins()).filter(({ status, agent }) => status !== 201 && !agent.includes("controller-manager"));
let kubectl;

after(async () => {
  project.remove();
  await cloud.remove();
});

test("the example comes up with RKE2 through its edge, and no node keeps the taint", async () => {
  const { flavor, image } = openstack;
  await configure({
    flavor,
    image,
    mirror: lab.rke2.mirror,
    version: "v1.34.3+rke2r1",
    edges: 1,
    masters: 1,
    workers: 4,
  });
  assert.match(onlyError(await project.preview(), "cloud/personal-password"), /from OS_PASSWORD/);
  await configure({}, { controllerPassword: cloud.password });
  assert.deepEqual(listCodes(findings(succeeded(await project.up()))), ["warning cloud/personal-password"]);
  kubectl = await project.kubectl();
  assert.deepEqual(await kubectl.ready(), NODES);
  const nodes = await kubectl.nodes();
  for (const { id, name } of await cloud.list("servers")) {
    const { metadata, spec, status } = nodes[name];
    const isEdge = name === "prod-edge-1";
    assert.equal(spec.providerID, `openstack:///${id}`);
    assert.equal(metadata.labels.pool, name.split("-")[1].replace("server", "master"));
    assert.equal(
      status.addresses.some(({ type }) => type === "ExternalIP"),
      isEdge,
    );
    const taints = listTaintKeys(spec);
    assert.deepEqual(taints, isEdge ? ["dedicated"] : []);
  }
  const [edge, worker] = [await cloud.host("prod-edge-1"), await cloud.host("prod-worker-1")];
  assert.match(await worker.sshdLog(), new RegExp(`Accepted publickey for kubewright from ${edge.privateAddress} `));
});

test("the API is behind Octavia, and the ingress controller's values fit only the edge", async () => {
  const [balancer] = await cloud.list("loadbalancers");
  const floating = (await cloud.list("floatingips")).find(({ port_id }) => port_id === balancer.vip_port_id);
  assert.match(await kubectl("config", "view"), new RegExp(`server: https://${floating.floating_ip_address}:6443`));
  const values = await kubectl(
    "-n",
    "kube-system",
    "get",
    "helmchartconfig/rke2-traefik",
    "-o",
    "jsonpath={.spec.valuesContent}",
  );
  await kubectl("run", "ingress", "--image=pause", `--overrides={"spec":${values}}`);
  await kubectl("wait", "--for=jsonpath={.spec.nodeName}=prod-edge-1", "pod/ingress");
});

test("the edge lets in SSH and the web, and nothing else", async () => {
  const edge = await cloud.host("prod-edge-1");
  for (const port of [443, 8080])
    await on(edge, `systemd-run -q nc -lk ${port}; until ss -Hlnt | grep -q :${port}; do sleep 0.1; done`);
  const tries = [22, 443, 8080].map(async (port) =>
    (await run(["timeout", "2", "bash", "-c", `: </dev/tcp/${edge.address}/${port}`])).status === 0 ? [port] : [],
  );
  assert.deepEqual((await Promise.all(tries)).flat(), [22, 443]);
});

test("a fifth worker is refused at preview while the controller's password is empty and OS_PASSWORD is right", async () => {
  const before = await serverIds();
  await configure({ workers: 5 }, { controllerPassword: "" });
  assert.match(
    onlyError(await project.preview(), "cloud/auth-failed"),
    /password from `controllerCredentials.password` is empty/,
  );
  assert.deepEqual(await serverIds(), before);
  assert.deepEqual(await refusedLogins(), []);
});

test("the worker is also refused when the password has changed in Keystone, with one login in each run", async () => {
  const before = await serverIds();
  succeeded(await project.pulumi("config", "rm", "controllerPassword"));
  await cloud.setPassword(AWKWARD);
  assert.match(
    onlyError(await project.preview(), "cloud/auth-failed"),
    /refuses user .* with the password from OS_PASSWORD/,
  );
  assert.equal((await refusedLogins()).length, 1);
  onlyError(await project.up(), "cloud/auth-failed");
  assert.equal((await refusedLogins()).length, 2);
  assert.deepEqual(await serverIds(), before);
});

test("with the password fixed the fifth worker joins, the controller restarts, and no VM is replaced", async () => {
  const controller = () =>
    kubectl("-n", "kube-system", "get", "pods", "-l", "app=openstack-cloud-controller-manager", "-o", "name");
  const [before, pod, asked] = [await serverIds(), await controller(), (await cloud.requests()).length];
  // This resets the count of failed logins, which is close to locking the account.
  await cloud.setPassword(AWKWARD);
  await configure({}, { controllerPassword: AWKWARD });
  project.env.OS_PASSWORD = AWKWARD;
  succeeded(await project.up());
  assert.deepEqual(await kubectl.ready(), [...NODES, "prod-worker-5"]);
  const now = await serverIds();
  assert.deepEqual([now.length, before.filter((id) => !now.includes(id))], [7, []]);
  const changes = (await cloud.requests()).slice(asked).filter(({ method }) => method !== "GET");
  assert.deepEqual(
    changes.map(({ method, path }) => `${method} ${path.split("/").at(-1)}`),
    ["POST ports", "POST servers"],
  );
  assert.match(await controller(), /^pod\/\S+\n$/);
  assert.notEqual(await controller(), pod);
});

test("the password is in no user data, no log and no plain-text state", async () => {
  const state = await project.state();
  const journal = await on(await cloud.host("prod-server-1"), "grep -rh '' /etc/rancher; journalctl -o cat");
  const userData = await on(await cloud.host("prod-worker-5"), "cat /var/lib/cloud/instance/cloud-config.txt");
  for (const text of [userData, journal, project.transcript, state]) assert.doesNotMatch(text, /wörd/);
  assert.doesNotMatch(state, /PRIVATE KEY|multipart|cloud\.conf/);
});

test("`ingress` adds a load balancer that names each client to the edge, a rule opens a port, and no node restarts", async () => {
  const [edge, server] = [await cloud.host("prod-edge-1"), await cloud.host("prod-server-1")];
  const started = await Promise.all([edge, server].map(invocation));
  const file = join(project.folder, "index.ts");
  const chart = "{ values: JSON.parse(ingressOnTheEdge.spec.valuesContent) }";
  const edited = readFileSync(file, "utf8")
    .replace("manifests: [ingressOnTheEdge]", `ingress: { controller: "traefik", pool: "edge", chart: ${chart} }`)
    .replace("openPorts: [80, 443]", `firewallRules: [{ port: "8000-8080", from: ["${gateway}/32"] }]`);
  writeFileSync(file, `${edited}export const ingressAddress = controlPlane.ingressAddress;\n`);
  await configure({ deletionProtection: false });
  succeeded(await project.up());
  assert.deepEqual(await Promise.all([edge, server].map(invocation)), started);
  succeeded(await run(["timeout", "2", "bash", "-c", `: </dev/tcp/${edge.address}/8080`]));
  await kubectl("-n", "kube-system", "get", "helmchartconfig/rke2-traefik", "service/kubewright-ingress");

  const { ingressAddress } = await project.outputs();
  await on(edge, "touch /run/heard; systemd-run -q sh -c 'nc -lk 30071 >/run/heard'");
  await eventually("a PROXY header at the node port", async () => {
    await run(["timeout", "2", "bash", "-c", `echo hello >/dev/tcp/${ingressAddress}/443`]);
    return (await on(edge, "cat /run/heard")).includes(`PROXY TCP4 ${gateway} `);
  });
});

test("destroy leaves the project empty", async () => {
  assert.deepEqual(findings(succeeded(await project.destroy())), []);
  for (const kind of [
    "servers",
    "keypairs",
    "server_groups",
    "networks",
    "routers",
    "ports",
    "floatingips",
    "loadbalancers",
  ])
    assert.deepEqual(await cloud.list(kind), [], kind);
});

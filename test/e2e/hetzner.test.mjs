import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { after, test } from "node:test";
import { connectLab } from "../lab/index.mjs";
import { gateway } from "../lab/network.mjs";
import "../lab/proxies.mjs";
import { holdNode } from "./budget.mjs";
import { getDistribution } from "./distribution.mjs";
import { eventually, invocation, listTaintKeys, on } from "./hosts.mjs";
import { findings, onlyError, Project, repository, run, succeeded } from "./project.mjs";

const lab = await connectLab();
const { name: distribution, mirror, version } = getDistribution(lab, "rke2");
const hetzner = await lab.hetzner();
const cloud = await hetzner.newProject();
const project = await Project.create(join(repository, "examples/hetzner"));
const program = join(project.folder, "index.ts");
writeFileSync(program, readFileSync(program, "utf8").replace('distribution: "k3s"', `distribution: "${distribution}"`));
// A stray token in the environment must not be the one that is used.
project.env = { HCLOUD_ENDPOINT: hetzner.endpoint, HCLOUD_TOKEN: cloud.readOnlyToken };
const configure = async (...flags) => succeeded(await project.pulumi("config", "set-all", ...flags));
const NODES = ["general-1", "server-1", "server-2", "server-3"].map((name) => `prod-${name}`);
const invocations = () => Promise.all(NODES.map(async (name) => invocation(await cloud.host(name))));
const changes = async (since) =>
  (await cloud.requests()).slice(since).filter(({ method, status }) => method !== "GET" && status < 300);
const findBalancer = async (wanted) => (await cloud.list("load_balancers")).find(({ name }) => name === wanted);
let kubectl;
let token = await cloud.addToken({});

after(async () => {
  project.remove();
  await cloud.remove();
});

test("the example comes up, and no node keeps the taint", async () => {
  await configure(
    "--secret",
    `token=${token}`,
    "--plaintext",
    `mirror=${mirror}`,
    "--plaintext",
    `version=${version}`,
    "--plaintext",
    "workers=1",
    "--plaintext",
    // The lab's addresses are private, and a list with no public range is refused.
    `admins=["${gateway}/32", "203.0.113.7/32"]`,
  );
  assert.deepEqual(findings(succeeded(await project.up())), []);
  kubectl = await project.kubectl();
  assert.deepEqual(await kubectl.ready(), NODES);
  const nodes = await kubectl.nodes();
  for (const server of await cloud.list("servers")) {
    const { spec, status } = nodes[server.name];
    assert.equal(status.nodeInfo.kubeletVersion, version);
    assert.equal(spec.providerID, `hcloud://${server.id}`);
    assert.equal(status.addresses.find(({ type }) => type === "InternalIP").address, server.private_net[0].ip);
    const taints = listTaintKeys(spec);
    assert.deepEqual(taints, server.name.includes("server") ? ["CriticalAddonsOnly"] : []);
  }
});

test("a pod with no toleration is scheduled", async () => {
  await kubectl("run", "plain", "--image=pause");
  await kubectl("wait", "--for=condition=PodScheduled", "pod/plain");
  assert.equal(await kubectl("get", "pod", "plain", "-o", "jsonpath={.spec.nodeName}"), "prod-general-1");
});

test("the autoscaler runs, and has the pool burst", async () => {
  const deployment = ["-n", "kube-system", "get", "deployment/cluster-autoscaler", "-o"];
  assert.match(
    await kubectl(...deployment, "jsonpath={.status.readyReplicas} {.spec.template.spec.containers[0]}"),
    /^1 .*--nodes=0:5:cx33:fsn1:prod-burst/i,
  );
});

test("the kubeconfig goes through the load balancer, and the servers are spread", async () => {
  const balancer = await findBalancer("prod-api");
  assert.equal((await project.outputs()).endpoint, `https://${balancer.public_net.ipv4.ip}:6443`);
  assert.deepEqual((await cloud.list("placement_groups")).map(({ servers }) => servers.length).sort(), [1, 3]);
});

test("the API's load balancer lets in the admins, and closes the connection of anybody else", async () => {
  const ask = `curl -sk --max-time 20 -o /dev/null -w '%{http_code} %{exitcode}' ${(await project.outputs()).endpoint}/api`;
  assert.equal((await run(["sh", "-c", ask])).stdout, "401 0");
  assert.equal((await (await cloud.host("prod-general-1")).run(ask)).stdout, "000 35");
});

test("the ingress address is that of a load balancer with the general pool behind it", async () => {
  const { public_net, targets, services } = await findBalancer("prod-ingress");
  const { ingressAddress, ingressIpv6Address } = await project.outputs();
  assert.deepEqual([ingressAddress, ingressIpv6Address], [public_net.ipv4.ip, public_net.ipv6.ip]);
  const worker = (await cloud.list("servers")).find(({ name }) => name === "prod-general-1");
  assert.deepEqual(
    targets.flatMap((one) => one.targets.map(({ server }) => server.id)),
    [worker.id],
  );
  const nodePorts = await kubectl(
    "-n",
    "kube-system",
    "get",
    "service/kubewright-ingress",
    "-o",
    "jsonpath={..nodePort}",
  );
  assert.equal(
    services
      .map(({ destination_port }) => destination_port)
      .sort()
      .join(" "),
    nodePorts,
  );
});

test("only SSH, and the API on servers, are open to the admins", async () => {
  const open = async (name) => {
    const { address } = await cloud.host(name);
    const tries = [22, 2379, 2380, 6443, 6445, 9345, 10250].map(async (port) =>
      (await run(["timeout", "2", "bash", "-c", `: </dev/tcp/${address}/${port}`])).status === 0 ? [port] : [],
    );
    return (await Promise.all(tries)).flat();
  };
  assert.deepEqual(await Promise.all([open("prod-server-1"), open("prod-general-1")]), [[22, 6443], [22]]);
});

test("a VM's host key is no longer the one that can be read in its user data", async () => {
  const host = await cloud.host("prod-general-1");
  const [booted] = (await on(host, "cat /var/lib/cloud/instance/cloud-config.txt")).match(/ssh-ed25519 \S+/);
  const { stdout } = await run(["ssh-keyscan", host.address]);
  assert.equal(stdout.match(/^[^#].*/gm).length, 1);
  assert.match(stdout, /ssh-ed25519/);
  assert.ok(!stdout.includes(booted));
});

test("the token is in no user data, no log and no plain-text state", async () => {
  const onHost = await on(
    await cloud.host("prod-server-1"),
    "grep -rh '' /var/lib/cloud/instance/cloud-config.txt /etc/rancher; journalctl -o cat",
  );
  const state = await project.state();
  for (const text of [await cloud.userData("prod-server-1"), onHost, project.transcript, state]) {
    assert.ok(!text.includes(token) && !text.includes(btoa(token)));
  }
  assert.doesNotMatch(state, /PRIVATE KEY|multipart/);
});

test("another worker is one VM and one node, and nothing else changes", async () => {
  const [started, asked] = [await invocations(), (await cloud.requests()).length];
  await configure("--plaintext", "workers=2");
  assert.deepEqual(await project.plan(), [
    ...[
      "Agent general/prod-general-2",
      "FirstContact prod-general-2",
      "Host general/prod-general-2",
      "Keys prod-general-2",
      "Server prod-general-2",
    ].map((made) => `create ${made}`),
    "update Preflight general",
    "update Readiness general",
  ]);
  succeeded(await project.up());
  assert.deepEqual(
    (await changes(asked))
      .map(({ path }) => path.replace(/\d+(?=\/)/g, "N"))
      .filter((path) => !path.includes("attach_to_network")),
    ["/vN/servers"],
  );
  assert.ok((await kubectl.ready()).includes("prod-general-2"));
  assert.deepEqual(await invocations(), started);
});

test("removing that worker drains its node before its VM is deleted", async () => {
  const leaving = async () => (await cloud.list("servers")).some(({ name }) => name === "prod-general-2");
  await holdNode(kubectl, "prod-general-2", "held");
  await configure("--plaintext", "workers=1");
  const up = project.up();
  await eventually("the cordon", async () => (await kubectl.nodes())["prod-general-2"].spec.unschedulable);
  assert.ok(await leaving());
  await kubectl("delete", "pdb", "held");
  assert.deepEqual(
    findings(succeeded(await up)).map(({ code }) => code),
    ["node/bare-pods"],
  );
  assert.ok(!(await leaving()));
  assert.deepEqual(Object.keys(await kubectl.nodes()), NODES);
});

test("a revoked token fails the preview of an unchanged program", async () => {
  await cloud.revoke(token);
  assert.match(onlyError(await project.preview(), "cloud/auth-failed"), /refuses the token from `token`/);
});

test("a new token updates the Secret and restarts the controller, and touches no node", async () => {
  const pods = () =>
    kubectl(
      "-n",
      "kube-system",
      "get",
      "pods",
      "-l",
      "app=hcloud-cloud-controller-manager",
      "--field-selector=status.phase=Running",
      "-o",
      "name",
    );
  const [started, asked, pod] = [await invocations(), (await cloud.requests()).length, await pods()];
  token = await cloud.addToken({});
  await configure("--secret", `token=${token}`);
  succeeded(await project.up());
  assert.equal(
    atob(await kubectl("-n", "kube-system", "get", "secret", "hcloud", "-o", "jsonpath={.data.token}")),
    token,
  );
  await eventually("another pod", async () => !["", pod].includes(await pods()) && !(await pods()).includes(pod));
  assert.deepEqual(await changes(asked), []);
  assert.deepEqual(await invocations(), started);
});

test("the API answers through its load balancer while a server is down", async () => {
  const host = await cloud.host("prod-server-3");
  await on(host, "systemctl stop k3s || systemctl stop rke2-server");
  await eventually("the health check", async () =>
    JSON.stringify(await findBalancer("prod-api")).includes("unhealthy"),
  );
  for (let turn = 0; turn < 3; turn++) await kubectl("get", "--raw", "/version");
  await on(host, "systemctl start k3s || systemctl start rke2-server", { timeout: 180_000 });
});

test("destroy leaves the project empty", async () => {
  await configure("--plaintext", "deletionProtection=false");
  succeeded(await project.up());
  assert.deepEqual(findings(succeeded(await project.destroy())), []);
  for (const kind of ["servers", "networks", "firewalls", "ssh_keys", "placement_groups", "load_balancers"])
    assert.deepEqual(await cloud.list(kind), [], kind);
});

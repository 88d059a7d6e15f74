import assert from "node:assert/strict";
import { after, test } from "node:test";
import { connectLab } from "../lab/index.mjs";
import { invocation, machines, on } from "./hosts.mjs";
import { errorsOf, failed, findings, onlyError, Project, succeeded } from "./project.mjs";

const lab = await connectLab();
const [a, b, c, d, e, worker] = await lab.addHosts(6);
const project = await Project.create();
const configMap = (name) => ({
  apiVersion: "v1",
  kind: "ConfigMap",
  metadata: { name, namespace: "team" },
  data: { text: "'$(x)' é\n" },
});
const namespace = { apiVersion: "v1", kind: "Namespace", metadata: { name: "team" } };
let settings = {
  version: "v1.33.6+k3s1",
  token: "a-given-token",
  manifests: [configMap("first"), configMap("pruned"), namespace],
};
const declare = (servers, once = {}) =>
  project.declare(
    {
      mirror: lab.mirror,
      ssh: { user: "pi" },
      timeouts: { connect: 4 },
      machines: machines(servers),
      ...settings,
      ...once,
    },
    { general: { machines: machines(worker) } },
  );
const members = async (host) => (await host.etcdMembers()).map((name) => name.replace(/-[0-9a-f]{8}$/, "")).sort();
const kept = async () =>
  assert.equal(
    await (
      await project.kubectl()
    )("-n", "team", "get", "cm", "first", "-o", "jsonpath={.data.text}"),
    "'$(x)' é\n",
  );

after(async () => {
  project.remove();
  await lab.removeHosts();
});

test("one server comes up with a given token, and applies its manifests", async () => {
  succeeded(await declare([a]).up());
  assert.match(await on(a, "cat /var/lib/rancher/k3s/server/token"), /:a-given-token$/);
  await kept();
});

test("an object that is taken out of the manifests is deleted", async () => {
  settings.manifests = [configMap("first"), namespace];
  succeeded(await declare([a]).up());
  assert.doesNotMatch(await (await project.kubectl())("-n", "team", "get", "cm", "-o", "name"), /pruned/);
});

test("what cannot change on a live cluster is refused at preview, also where every server is replaced", async () => {
  const changes = { token: "another-token", version: "v1.32.9+k3s1", config: { "cluster-cidr": "10.50.0.0/16" } };
  for (const server of [a, b]) {
    const codes = errorsOf(failed(await declare([server], changes).preview())).map(({ code }) => code);
    assert.deepEqual(codes.filter((code) => code !== "release/unavailable").sort(), [
      "cluster/immutable",
      "cluster/immutable",
      "release/skew",
    ]);
  }
});

test("an endpoint that nothing answers at yet gives a warning, and a certificate that covers it", async () => {
  const found = findings(succeeded(await declare([a], { endpoint: `${b.address}:7443` }).up()));
  assert.deepEqual(
    found.map(({ code }) => code),
    ["kubeconfig/unreachable"],
  );
  assert.match(found[0].text, /certificate does cover/);
});

test("an endpoint that ends TLS with another certificate fails up, and says which fault it is", async () => {
  const serve = (name) =>
    on(
      b,
      `systemctl stop impostor 2>/dev/null || true
      openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=lb -addext subjectAltName=${name} -keyout /run/lb.key -out /run/lb.crt 2>/dev/null
      systemd-run -q --collect --unit impostor openssl s_server -www -accept 7444 -key /run/lb.key -cert /run/lb.crt`,
    );
  declare([a], { endpoint: `${b.address}:7444` });
  await serve(`IP:${b.address}`);
  assert.match(onlyError(await project.up(), "kubeconfig/untrusted"), /CA did not sign/);
  await serve("DNS:elsewhere.example");
  assert.match(onlyError(await project.up(), "kubeconfig/untrusted"), /lacks the endpoint's name/);
  await on(b, "systemctl stop impostor");
  succeeded(await declare([a]).up());
});

test("a new version reaches the server and the worker", async () => {
  settings.version = "v1.34.3+k3s1";
  succeeded(await declare([a]).up());
  const nodes = Object.values(await (await project.kubectl()).nodes());
  assert.deepEqual(
    nodes.map(({ status }) => status.nodeInfo.kubeletVersion),
    ["v1.34.3+k3s1", "v1.34.3+k3s1"],
  );
});

test("one server grows to five, and neither it nor the worker is touched", async () => {
  const started = [await invocation(a), await invocation(worker)];
  const plan = await declare([a, b, c, d, e]).plan();
  assert.deepEqual(
    plan.filter((step) => step.includes("general/")),
    [],
  );
  succeeded(await project.up());
  assert.deepEqual(await members(e), ["pi-1", "pi-2", "pi-3", "pi-4", "pi-5"]);
  assert.deepEqual([await invocation(a), await invocation(worker)], started);
});

test("a config that makes a server exit just after it has reported ready takes down that one and no other", async () => {
  const started = await Promise.all([b, c, d, e].map(invocation));
  const result = await declare([a, b, c, d, e], { config: { "kubelet-arg": ["no-such-flag=1"] } }).up();
  assert.match(onlyError(result, "node/not-ready"), /pi-1[^]*unknown flag: --no-such-flag/);
  assert.deepEqual(await Promise.all([b, c, d, e].map(invocation)), started);
});

test("five shrink to one that is not the founder, though the founder is dead, and the data survives", async () => {
  await a.stop();
  succeeded(await declare([c]).up());
  assert.deepEqual(await members(c), ["pi-3"]);
  assert.equal((await project.outputs()).endpoint, "https://pi-3:6443");
  assert.deepEqual(await (await project.kubectl()).ready(), ["pi-3", "pi-6"]);
  await kept();
});

test("a rebuilt last server does not found a second cluster", async () => {
  await c.rebuild();
  const hostKey = await on(c, "cat /etc/ssh/ssh_host_ed25519_key.pub");
  assert.match(
    onlyError(await declare([], { machines: [{ host: c.name, hostKey }] }).up(), "cluster/no-quorum"),
    /second cluster is not founded/,
  );
  assert.equal(await on(c, "ls /usr/local/bin/k3s 2>/dev/null || true"), "");
  succeeded(await project.destroy());
});

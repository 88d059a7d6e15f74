import assert from "node:assert/strict";
import { after, before, test } from "node:test";
import { installByHand } from "../../by-hand.mjs";
import { connectLab } from "../../index.mjs";
import { waitFor } from "../../wait.mjs";
import { Client } from "../plugin/client.mjs";

const hetzner = await (await connectLab()).hetzner();
const project = await hetzner.newProject();
after(() => project.remove());
const api = new Client(project.token, hetzner.endpoint);

const subnets = [{ type: "cloud", network_zone: "eu-central", ip_range: "10.0.0.0/24" }];
const network = await api.create("networks", { name: "private", ip_range: "10.0.0.0/16", subnets });
const ids = {};
for (const name of ["one", "two"]) {
  ids[name] = (
    await api.create("servers", { name, server_type: "cx23", image: "debian-12", networks: [network.id] })
  ).id;
}
const [one, two] = await Promise.all(["one", "two"].map(project.host));

async function kubectl(args, input) {
  const { stdout, stderr } = await one.run(`k3s kubectl -n kube-system ${args}`, { input });
  return stdout + stderr;
}

async function shows(args, pattern) {
  let output;
  await waitFor(pattern, async () => pattern.test((output = await kubectl(args))), { interval: 400 }).catch(() =>
    assert.match(output, pattern),
  );
}

const fromSecret = (name, key) => ({ name, valueFrom: { secretKeyRef: { name: "hcloud", key } } });
const deployment = {
  apiVersion: "apps/v1",
  kind: "Deployment",
  metadata: { name: "controller" },
  spec: {
    strategy: { type: "Recreate" },
    selector: { matchLabels: { app: "controller" } },
    template: {
      metadata: { labels: { app: "controller" } },
      spec: {
        serviceAccountName: "controller",
        hostNetwork: true,
        nodeSelector: { "kubernetes.io/hostname": "two" },
        tolerations: [{ operator: "Exists" }],
        containers: [
          {
            name: "controller",
            image: "docker.io/hetznercloud/hcloud-cloud-controller-manager:v1.35.0",
            args: ["--cloud-provider=hcloud", "--allow-untagged-cloud", "--leader-elect=false"],
            env: [fromSecret("HCLOUD_TOKEN", "token"), { name: "HCLOUD_ENDPOINT", value: hetzner.endpoint }],
          },
        ],
      },
    },
  },
};
const logs = "logs -l app=controller --tail 20";

before(async () => {
  for (const host of [one, two])
    await host.run("until ip route | grep -q via.10; do sleep 0.2; done; cloud-init status --wait");
  const shared = { token: "secret", "flannel-iface": "enp7s0" };
  await installByHand(one, "server", {
    ...{ ...shared, "disable-cloud-controller": true, disable: ["servicelb"] },
    ...{ "node-ip": one.privateAddress, "node-external-ip": one.address, "advertise-address": one.privateAddress },
    "kubelet-arg": ["cloud-provider=external", `provider-id=hcloud://${ids.one}`],
  });
  await installByHand(two, "agent", {
    ...shared,
    server: `https://${one.privateAddress}:6443`,
    "kubelet-arg": ["cloud-provider=external"],
  });
  assert.equal((await one.run("systemctl start k3s")).status, 0);
});

test("the container waits for its Secret, and crashes without its rights", async () => {
  await kubectl("create serviceaccount controller");
  await kubectl("apply -f -", JSON.stringify(deployment));
  await shows("get pods", /CreateContainerConfigError/);
  assert.match(await kubectl(logs), /is waiting to start: CreateContainerConfigError/);
  await kubectl("create secret generic hcloud --from-literal token=wrong");
  await shows("get pods", /CrashLoopBackOff +1/);
  assert.match(await kubectl(`${logs} --previous`), /"extension-apiserver-authentication" is forbidden/);
});

test("a wrong token ends the controller", async () => {
  await kubectl(
    "create clusterrolebinding controller --clusterrole cluster-admin --serviceaccount kube-system:controller",
  );
  await kubectl("rollout restart deployment/controller");
  await shows(logs, /^F.*could not be initialized: hcloud\/newCloud: unable to authenticate \(unauthorized\)$/m);
});

test("without the network, nodes with private addresses keep the taint and the agent is not ready", async () => {
  await kubectl(`patch secret hcloud --patch '{"stringData":{"token":"${project.readOnlyToken}"}}'`);
  await kubectl("rollout restart deployment/controller");
  await shows(logs, /error syncing 'one': .* that matches ip: 10\.0\.0\.2, requeuing/);
  assert.equal((await kubectl("get nodes -o jsonpath={..taints}")).match(/uninitialized/g).length, 2);
  assert.equal((await two.run("systemctl is-active k3s-agent")).stdout, "activating\n");
});

test("with the network, nodes are matched by id or by name and initialized", async () => {
  await kubectl("set env deployment/controller HCLOUD_NETWORK=private HCLOUD_NETWORK_ROUTES_ENABLED=false");
  await shows(logs, /Successfully initialized node two/);
  for (const host of [one, two]) {
    const { metadata, spec, status } = JSON.parse(await kubectl(`get node ${host.name} -o json`));
    assert.deepEqual([spec.taints, spec.providerID], [undefined, `hcloud://${ids[host.name]}`]);
    assert.equal(metadata.labels["topology.kubernetes.io/zone"], "fsn1-dc14");
    assert.deepEqual(
      status.addresses.map(({ address }) => address),
      [host.privateAddress, host.name, host.address],
    );
  }
  assert.equal((await two.run("systemctl start k3s-agent")).status, 0);
});

test("a Node that is not ready and has no server is deleted", async () => {
  assert.match(
    await kubectl("create -f -", JSON.stringify({ apiVersion: "v1", kind: "Node", metadata: { name: "gone" } })),
    /created/,
  );
  await shows("get node gone", /NotFound/);
});

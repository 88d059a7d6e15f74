import assert from "node:assert/strict";
import { after, before, test } from "node:test";
import { installByHand } from "../by-hand.mjs";
import { connectLab } from "../index.mjs";
import { waitFor } from "../wait.mjs";

const lab = await connectLab();
after(() => lab.removeHosts());
const [server, other] = await lab.addHosts(2);
const join = { server: `https://${server.address}:6443`, token: "secret" };

const kubectl = async (args) => (await server.run(`k3s kubectl ${args}`)).stdout;

/** Starts k3s afresh on the second host and waits for a line in its journal. */
async function expectLine(role, config, pattern) {
  const { stdout: cursor } = await other.run(
    "systemctl stop k3s k3s-agent; journalctl --sync; journalctl -n 0 -q --show-cursor | sed 's/.*: //'",
  );
  await installByHand(other, role, config);
  let journal;
  await waitFor(
    pattern,
    async () =>
      pattern.test((journal = (await other.run(`journalctl -o cat --after-cursor '${cursor.trim()}'`)).stdout)),
    { interval: 250 },
  ).catch(() => assert.match(journal, pattern));
}

before(async () => {
  await installByHand(server, "server", { "cluster-init": true, token: "secret", "no-such-key": 1 });
  assert.equal((await server.run("systemctl start k3s", { timeout: 120_000 })).status, 0);
});

test("a server skips an unknown key, where an agent dies even of a server's key", async () => {
  assert.match((await server.run("journalctl -u k3s")).stdout, /Unknown flag --no-such-key found in config.yaml/);
  await expectLine("agent", { ...join, "tls-san": ["a"] }, /level=fatal msg="flag provided but not defined: -tls-san"/);
});

test("a wrong token or CA hash keeps an agent trying", async () => {
  await expectLine("agent", { ...join, token: "wrong" }, /level=info .*not authorized/);
  await expectLine("agent", { ...join, token: `K10${"0".repeat(64)}::server:secret` }, /token CA hash does not match/);
  assert.equal((await other.run("systemctl is-active k3s-agent")).stdout, "activating\n");
});

test("a node name that another machine holds is rejected", async () => {
  await expectLine("agent", { ...join, "node-name": server.name }, /Node password rejected/);
});

test("the kubelet refuses an unknown flag and a role label", async () => {
  await expectLine("agent", { ...join, "kubelet-arg": ["no-such=1"] }, /level=fatal .*unknown flag: --no-such/);
  await expectLine(
    "agent",
    { ...join, "node-label": ["node-role.kubernetes.io/worker=true"] },
    /level=fatal .*unknown 'kubernetes.io'/,
  );
});

test("a server cannot join with other critical values, or under a member's name", async () => {
  await expectLine(
    "server",
    { ...join, "cluster-cidr": "10.1.0.0/16" },
    /level=fatal .*critical configuration value mismatch/,
  );
  await expectLine("server", { ...join, "node-name": server.name }, /level=fatal .*duplicate node name found/);
  assert.equal((await server.etcdMembers()).length, 1);
});

test("an agent dies of a busy port, and joins with its drop-in once the port is free", async () => {
  await other.run("systemd-run --unit squatter nc -lk 10250");
  await other.run("cd /etc/rancher/k3s; mkdir config.yaml.d; cat >config.yaml.d/more.yaml", {
    input: "node-label+: [b=2]",
  });
  await expectLine("agent", { ...join, "node-label": ["a=1"] }, /10250: bind: address already in use/);
  assert.equal((await other.run("systemctl stop squatter; systemctl restart k3s-agent")).status, 0);
  assert.match(await kubectl("get nodes --no-headers -l a=1,b=2"), new RegExp(`^${other.name} +Ready`));
});

test("a pod on the agent becomes ready, and a drain of it ends", async () => {
  await waitFor("the default service account", () => kubectl("get serviceaccount default -o name"), { interval: 500 });
  await kubectl(`run web --image none --overrides '{"spec":{"nodeName":"${other.name}"}}'`);
  assert.match(await kubectl("wait pod/web --for condition=Ready --timeout 20s"), /condition met/);
  assert.match(await kubectl(`drain ${other.name} --force --timeout 20s`), /drained/);
});

test("deleting a Node frees its name", async () => {
  const secret = () => kubectl(`-n kube-system get secret ${other.name}.node-password.k3s -o name`);
  await waitFor("the secret's owner", async () =>
    /ownerReferences/.test(await kubectl(`-n kube-system get secret ${other.name}.node-password.k3s -o yaml`)),
  );
  await kubectl(`delete node ${other.name}`);
  await waitFor("the secret to go", async () => (await secret()) === "", { interval: 500 });
});

import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { after, test } from "node:test";
import { capture } from "../command.mjs";
import { connectLab } from "../index.mjs";
import { waitFor } from "../wait.mjs";

const lab = await connectLab();
const hetzner = await lab.hetzner();
const project = await hetzner.newProject();
const folder = join(import.meta.dirname, "fixture");
const stack = randomUUID();
after(() => {
  rmSync(join(folder, `Pulumi.${stack}.yaml`), { force: true });
  return project.remove();
});

// The lab's own key serves as the host key too.
const publicKey = readFileSync(`${lab.keyFile}.pub`, "utf8").trim();
const hostKey = { ssh_keys: { ed25519_private: readFileSync(lab.keyFile, "utf8"), ed25519_public: publicKey } };
const multipart = (script) => `Content-Type: multipart/mixed; boundary="part"
MIME-Version: 1.0

--part
Content-Type: text/cloud-config

${JSON.stringify(hostKey)}
--part
Content-Type: text/x-shellscript

#!/bin/sh -e
until ip route | grep -q 'via 10.0.0.1'; do sleep 0.2; done
${script}
--part--`;
const userData = {
  front: multipart("sysctl -w net.ipv4.ip_forward=1; iptables -t nat -A POSTROUTING -o eth0 -j MASQUERADE"),
  back: multipart("touch /root/booted"),
};

async function pulumi(args, revision = 1) {
  const FIXTURE = JSON.stringify({ token: project.token, endpoint: hetzner.endpoint, publicKey, userData, revision });
  const words = ["--cwd", folder, "--non-interactive", ...args.split(" ")];
  const { status, stdout, stderr } = await capture("pulumi", words, { env: { ...process.env, FIXTURE } });
  assert.equal(status, 0, stdout + stderr);
  return stdout;
}

const ssh = (...args) =>
  capture("ssh", [
    "-oUserKnownHostsFile=/dev/null",
    "-oStrictHostKeyChecking=no",
    "-oConnectTimeout=2",
    "-lroot",
    ...args,
  ]);

let addresses, front, back;

test("a program previews, comes up, and keeps its secrets out of the state", async () => {
  await pulumi(`stack init ${stack} --secrets-provider=hashivault://lab`);
  await pulumi("up --yes");
  const state = await pulumi("stack export");
  assert.doesNotMatch(state, new RegExp(`${project.token}|PRIVATE KEY`));
  ({ addresses } = JSON.parse(state).deployment.resources.find(({ type }) => type === "pulumi:pulumi:Stack").outputs);
  [front, back] = await Promise.all(["front", "back"].map(project.host));
});

test("cloud-init sets the name, the host key and root's key, and runs scripts", async () => {
  for (const host of [front, back]) {
    const { status, stdout } = await host.run("cloud-init status --wait --long");
    assert.equal(status, 0, stdout);
  }
  assert.equal((await ssh(addresses.front, "hostname; id pi; ls /home")).stdout, "front\n");
  assert.ok((await capture("ssh-keyscan", [addresses.front])).stdout.includes(publicKey.split(" ")[1]));
  assert.equal((await back.run("test -e /root/booted")).status, 0);
  assert.match((await front.run("cat /run/cloud-init/cloud.cfg")).stdout, /^datasource_list: \[ NoCloud, None \]$/m);
  // Plain files cover a few settings, and writing those does not reach the kernel.
  const writable = await front.run("find /proc/sys -type f -writable -exec stat -fc '%T %n' {} + | grep '^proc '");
  assert.equal(writable.stdout, "proc /proc/sys/net/ipv4/ip_forward\n");
});

test("a firewall filters public traffic and no private traffic", async () => {
  await front.run("systemd-run nc -lk 9000");
  await waitFor("the private port", async () => (await back.run("nc -zw1 10.0.1.100 9000")).status === 0);
  await assert.rejects(fetch(`http://${addresses.front}:9000`, { signal: AbortSignal.timeout(500) }));
  assert.doesNotMatch((await front.run("journalctl --sync; journalctl -t nc")).stdout, /GET/);
});

test("a private server gets out only through a route and a server that forwards", async () => {
  const download = async () => (await back.run(`curl -fsm1 ${lab.mirror}/channels/stable`)).status;
  assert.match((await back.run("ip -o link")).stdout, /^1: lo.*\n\d+: enp7s0.* mtu 1450 .*\n$/);
  assert.notEqual(await download(), 0);
  await back.run("ip route add default via 10.0.0.1");
  assert.equal(await download(), 0);
  await front.run("sysctl -w net.ipv4.ip_forward=0");
  assert.notEqual(await download(), 0);
});

test("a load balancer reaches its healthy target from both of its addresses", async () => {
  await waitFor("a healthy target", async () => /"healthy"/.test(JSON.stringify(await project.list("load_balancers"))));
  assert.equal((await ssh("-p2222", addresses.balancer, "hostname")).stdout, "back\n");
  assert.match((await front.run(`nc -w1 ${addresses.inside} 2222`)).stdout, /^SSH-2/);
});

test("a refresh changes nothing, and new user data replaces the server that does not ignore it", async () => {
  await pulumi("up --yes --skip-preview --refresh --expect-no-changes");
  await pulumi("up --yes --skip-preview", 2);
  assert.equal((await project.host("front")).id, front.id);
  assert.notEqual((await project.host("back")).id, back.id);
});

test("a destroy leaves nothing", async () => {
  await pulumi("destroy --yes --skip-preview --remove");
  for (const kind of ["servers", "networks", "firewalls", "ssh_keys", "placement_groups", "load_balancers"]) {
    assert.deepEqual(await project.list(kind), []);
  }
  assert.deepEqual(
    (await lab.hosts()).filter(({ id }) => id === front.id),
    [],
  );
});

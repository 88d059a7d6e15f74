import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { after, test } from "node:test";
import { capture } from "../command.mjs";
import { connectLab } from "../index.mjs";
import { waitFor } from "../wait.mjs";
// In this file, so that one Keystone serves both.
import "./login.cases.mjs";

const lab = await connectLab();
const openstack = await lab.openstack();
const project = await openstack.newProject();
const folder = join(import.meta.dirname, "fixture");
const stack = randomUUID();
after(() => {
  rmSync(join(folder, `Pulumi.${stack}.yaml`), { force: true });
  return project.remove();
});

async function pulumi(args) {
  const login = {
    ...{ authUrl: openstack.authUrl, cacertFile: openstack.caCert, region: openstack.region },
    ...{ userName: project.user, password: project.password, tenantName: project.name, domainName: project.domain },
  };
  const FIXTURE = JSON.stringify({ login, publicKey: readFileSync(`${lab.keyFile}.pub`, "utf8") });
  const words = ["--cwd", folder, "--non-interactive", ...args.split(" ")];
  const { status, stdout, stderr } = await capture("pulumi", words, {
    env: { ...process.env, FIXTURE },
    timeout: 120_000,
  });
  assert.equal(status, 0, stdout + stderr);
}

const ssh = async (...args) =>
  (
    await capture("ssh", [
      "-oUserKnownHostsFile=/dev/null",
      "-oStrictHostKeyChecking=no",
      "-oConnectTimeout=5",
      ...args,
    ])
  ).stdout;
const reaches = async (host, address, port) => (await host.run(`nc -zw1 ${address} ${port}`)).status === 0;

let front, back;

test("a program comes up, and cloud-init runs from either seed", async () => {
  await pulumi(`stack init ${stack}`);
  await pulumi("up --yes --skip-preview");
  [front, back] = await Promise.all(["front", "back"].map(project.host));
  for (const [host, source] of [
    [front, /DataSourceNoCloud/],
    [back, /DataSourceConfigDrive/],
  ]) {
    await waitFor("cloud-init", async () => (await host.run("test -e /run/cloud-init/result.json")).status === 0, {
      timeout: 90_000,
      interval: 300,
    });
    const result = JSON.parse((await host.run("cat /run/cloud-init/result.json")).stdout).v1;
    assert.deepEqual(result.errors, []);
    assert.match(result.datasource, source);
  }
});

test("a floating IP leads to the image's user, and is not on the interface", async () => {
  const seen = await ssh(`debian@${front.address}`, "hostname; sudo id -u; hostname -I");
  assert.deepEqual(seen.trim().split("\n"), ["front", "0", front.privateAddress]);
  assert.match((await front.run("cat /root/.ssh/authorized_keys")).stdout, /command="echo 'Please login as the user/);
});

test("security groups filter private traffic, and a group's rule does not cover a floating IP", async () => {
  const answers = await Promise.all([
    reaches(back, front.privateAddress, 9000),
    reaches(back, front.privateAddress, 9001),
    reaches(front, front.privateAddress, 9001),
    reaches(back, front.address, 22),
    reaches(back, front.address, 9000),
  ]);
  assert.deepEqual(answers, [true, false, true, true, false]);
});

test("a private server gets out through the router, and is reached through the load balancer", async () => {
  assert.equal((await back.run(`curl -fsm5 ${lab.mirror}/channels/stable`)).status, 0);
  await waitFor("a healthy member", async () => (await project.list("members"))[0].operating_status === "ONLINE");
  const [{ vip_address }] = await project.list("loadbalancers");
  const { floating_ip_address } = (await project.list("floatingips")).find(
    (one) => one.fixed_ip_address === vip_address,
  );
  assert.equal(await ssh("-p2222", `debian@${floating_ip_address}`, "hostname"), "back\n");
  assert.ok(await reaches(back, vip_address, 2222));
});

test("a destroy leaves only the default security group", async () => {
  await pulumi("destroy --yes --skip-preview --remove");
  for (const kind of [
    "servers",
    "volumes",
    "keypairs",
    "networks",
    "routers",
    "ports",
    "floatingips",
    "loadbalancers",
  ]) {
    assert.deepEqual(await project.list(kind), []);
  }
  assert.deepEqual(
    (await project.list("security_groups")).map(({ name }) => name),
    ["default"],
  );
  assert.ok((await lab.hosts()).every(({ id }) => id !== front.id));
});

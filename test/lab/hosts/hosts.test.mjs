import assert from "node:assert/strict";
import { after, test } from "node:test";
import { capture } from "../command.mjs";
import { connectLab } from "../index.mjs";
import { runOnHost } from "./enter.mjs";

const lab = await connectLab();
after(() => lab.removeHosts());
const [[host], [raspberry]] = await Promise.all([
  lab.addHosts(1),
  lab.addHosts(1, { cgroups: "v2", names: ["berry"] }),
]);

const ssh = (target, command) =>
  capture("ssh", ["-oStrictHostKeyChecking=no", "-oUserKnownHostsFile=/dev/null", "-oBatchMode=yes", target, command]);
const output = async (on, script) => (await on.run(script)).stdout;

test("each user logs in with the lab's key, by name or either address, and may use sudo", async () => {
  for (const target of [`pi@${host.name}`, `ubuntu@${host.address}`, `root@${host.address6}`]) {
    assert.equal((await ssh(target, "sudo -n id -u")).stdout, "0\n", target);
  }
  assert.equal((await host.sshdLog()).match(/^Accepted publickey/gm).length, 3);
});

test("the machine's kernel settings are read-only on a host", async () => {
  for (const path of [
    "/proc/sys/kernel/panic_on_warn",
    "/proc/sys/vm/swappiness",
    "/sys/kernel",
    "/sys/fs/cgroup/memory",
  ]) {
    assert.equal((await host.run(`test -w ${path}`)).status, 1, path);
  }
});

test("the settings of the CIS profile are plain files of one host", async () => {
  const fileSystems =
    "cd /proc/sys; stat -fc %T vm/overcommit_memory vm/panic_on_oom kernel/panic kernel/panic_on_oops";
  assert.equal(await output(host, fileSystems), "tmpfs\n".repeat(4));
  assert.equal(await output(host, "echo kernel.panic=10 | sysctl -qp -; sysctl -n kernel.panic"), "10\n");
  assert.equal(await output(raspberry, "sysctl -n kernel.panic"), "0\n");
});

test("a script is refused where the namespaces are the harness's own", async () => {
  await assert.rejects(runOnHost(process.pid, "true"), /no user namespace of its own/);
});

test("a host with cgroups v2 has no memory controller", async () => {
  assert.equal(await output(raspberry, "hostname; stat -fc %T /sys/fs/cgroup"), "berry\ncgroup2fs\n");
  assert.doesNotMatch(await output(raspberry, "cat /sys/fs/cgroup/cgroup.controllers"), /memory/);
});

test("a host keeps its disk over a restart and loses it, with its identity, in a rebuild", async () => {
  const identity = () => output(host, "cat /etc/machine-id /etc/ssh/ssh_host_ed25519_key.pub");
  const first = await identity();
  await host.run("cat >/root/note", { input: "kept" });
  await host.stop();
  await assert.rejects(host.run("true"), /is stopped/);
  await host.start();
  assert.equal(await output(host, "cat /root/note"), "kept");
  assert.equal(await identity(), first);
  await host.rebuild();
  assert.equal(await output(host, "cat /root/note"), "");
  assert.notEqual(await identity(), first);
  assert.equal((await ssh(`pi@${host.address}`, "true")).status, 0);
});

test("the mirror resolves a channel, and only its corrupt twin fails the checksum", async () => {
  const verify = (mirror) =>
    host.run(`cd $(mktemp -d)
      release=$(curl -fsSL -o /dev/null -w '%{url_effective}' ${mirror}/channels/stable)
      wget -q $release/k3s-armhf $release/sha256sum-arm.txt && sha256sum --ignore-missing -c sha256sum-arm.txt`);
  assert.equal((await verify(lab.mirror)).stdout, "k3s-armhf: OK\n");
  assert.equal((await verify(lab.mirrors.corrupt)).stdout, "k3s-armhf: FAILED\n");
  assert.equal((await lab.mirrorRequests()).findLast(({ path }) => path.endsWith("k3s-armhf")).from, host.address);
});

test("a new host answers at once at an address that another host has held, as a virtual IP", async () => {
  const next = raspberry.address.replace(/\d+$/, (last) => Number(last) + 1);
  await output(host, `ip address add ${next}/24 dev eth0`);
  assert.equal((await ssh(`pi@${next}`, "hostname")).stdout, `${host.name}\n`);
  await output(host, `ip address delete ${next}/24 dev eth0`);
  const [added] = await lab.addHosts(1);
  assert.equal(added.address, next);
  const { stdout } = await capture("ip", ["neighbour", "show", "to", next]);
  assert.ok(!stdout.includes((await output(host, "cat /sys/class/net/eth0/address")).trim()), stdout);
  assert.equal((await ssh(`pi@${next}`, "hostname")).stdout, `${added.name}\n`);
});

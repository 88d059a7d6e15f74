// Each case breaks some paths, and the hosts are mended after it.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { after, afterEach, test } from "node:test";
import { connectLab } from "../lab/index.mjs";
import { assertFinding, boot, listCodes } from "./cases.mjs";
import { getDistribution, wantedDistribution } from "./distribution.mjs";
import { disk, eventually, invocation, machines, on } from "./hosts.mjs";
import { failed, findings, Project, repository, run, succeeded } from "./project.mjs";

const lab = await connectLab();
const project = await Project.create();
const hosts = await boot(lab, ["one", "two", "three", "near", "far"]);
const { one, two, three, near, far } = hosts;
const each = (look) => Promise.all(Object.values(hosts).map(look));
const pristine = await each(disk);
const releases = (wantedDistribution() ? [undefined] : ["k3s", "rke2"]).map(
  (name) => getDistribution(lab, name).release,
);

const listTraces = (host) =>
  on(host, "ss -Hlntu 'not sport = :22'; ps -eo args | grep -E '^(timeout|systemd-socket-activate|cat)' || true");
const about = (result, { name }) => findings(result).filter(({ place }) => place.endsWith(` ${name}`));
const fromTo = (from, to) => new RegExp(`from ${from.name} \\(${from.address}\\) to ${to.name} \\(${to.address}\\)`);
const declare = (release, args, servers = [one, two, three]) =>
  project.declare(
    { ...release, ssh: { user: "pi" }, machines: machines(servers), ...args },
    { near: { machines: machines(near) }, far: { machines: machines(far) } },
  );

let isInstalled = false;
afterEach(async () => {
  if (isInstalled) return;
  assert.deepEqual(await each(listTraces), ["", "", "", "", ""]);
  assert.deepEqual(await each(disk), pristine);
  await each((host) => on(host, "iptables -F; ip link set eth0 mtu 1500"));
});
after(() => Promise.all([lab.removeHosts(), project.remove()]));

for (const release of releases) {
  test(`${release.distribution}: one preview names blocked etcd ports, a dropped overlay port and a small MTU, with both ends`, async () => {
    await on(two, `iptables -A INPUT -s ${one.address} -p tcp --dport 2379 -j DROP`);
    await on(two, `iptables -A INPUT -s ${one.address} -p tcp --dport 2380 -j REJECT`);
    await on(near, "iptables -A INPUT -p udp --dport 8472 -j DROP");
    await on(far, "iptables -A INPUT -m length --length 1401:65535 -p udp -j DROP");
    const result = failed(await declare(release).preview());
    assertFinding(about(result, two), "error network/blocked", /2379\/tcp and 2380\/tcp/, fromTo(one, two));
    assertFinding(about(result, near), "error network/blocked", /8472\/udp is blocked/, fromTo(one, near));
    assertFinding(
      about(result, far),
      "error network/blocked",
      /1500 bytes to 8472\/udp are lost/,
      fromTo(one, far),
      /`network.mtu` to 1350/,
    );
    assert.equal(findings(result).length, 3);
  });
}

const [release] = releases;

test("the server listens once for the workers of all pools, and once more for each pool with a fault", async () => {
  // A pool joins in only once its facts have been read, so the server is slow to give its own.
  const wrappers = { "systemd-socket-activate": 'echo "$1" >>/run/listeners', findmnt: "sleep 2" };
  for (const [name, line] of Object.entries(wrappers)) {
    const input = `#!/bin/sh\n${line}\nexec /usr/bin/${name} "$@"\n`;
    await on(one, `cd /usr/local/sbin; cat >${name}; chmod 755 ${name}`, { input });
  }
  const countListeners = () => on(one, "grep -cx -e --datagram /run/listeners; rm /run/listeners");
  try {
    assert.deepEqual(findings(succeeded(await declare(release, {}, [one]).preview())), []);
    assert.equal(await countListeners(), "1");
    await Promise.all([near, far].map((host) => on(host, "iptables -A INPUT -p udp --dport 8472 -j DROP")));
    const result = failed(await project.preview());
    for (const host of [near, far]) assertFinding(about(result, host), "error network/blocked", fromTo(one, host));
    assert.equal(await countListeners(), "3");
  } finally {
    await on(one, `cd /usr/local/sbin; rm ${Object.keys(wrappers).join(" ")}`);
  }
});

test("a link with a smaller MTU than its peers' is refused, and passes with the `network.mtu` that the fix names", async () => {
  await on(far, "ip link set eth0 mtu 1300");
  const result = failed(await declare(release, {}, [one]).preview());
  assertFinding(findings(result), "error network/blocked", fromTo(one, far), /`network.mtu` to 1250/);
  assert.deepEqual(findings(succeeded(await declare(release, { network: { mtu: 1250 } }, [one]).preview())), []);
});

test("a registry that does not resolve is a warning, and an error where the system's images come from it", async () => {
  const args = {
    config: { "system-default-registry": "system.invalid" },
    registries: {
      "shop.invalid": { username: "shop", password: "unused" },
      "up.invalid": { mirrors: [release.mirror] },
    },
  };
  const found = about(failed(await declare(release, args, [one]).preview()), near);
  assert.deepEqual(listCodes(found).sort(), ["error network/blocked", "warning network/blocked"]);
  assert.match(
    found.find(({ severity }) => severity === "error").text,
    /system\.invalid \(its name does not resolve\)/,
  );
});

test("doctor tries the paths between its servers and its workers, unless that is waived", async () => {
  await on(one, "iptables -A INPUT -p udp --dport 8472 -j DROP");
  const inventory = join(project.folder, "hosts.ini");
  writeFileSync(inventory, "[server]\none\n[agent]\nnear\n[all:vars]\nansible_user=pi\n");
  const options = ["--json", "--distribution", release.distribution, "--mirror", release.mirror, "--hosts", inventory];
  const doctor = (...more) => run(["node", join(repository, "dist/cli/main.js"), "doctor", ...options, ...more]);
  const { diagnostics } = JSON.parse(failed(await doctor()).stdout);
  assert.deepEqual(listCodes(diagnostics), ["error network/blocked"]);
  assert.match(diagnostics[0].observed, fromTo(near, one));
  succeeded(await doctor("--waive", "network/blocked"));
});

test("a run that is killed while machines listen leaves nothing behind", async () => {
  await on(two, "iptables -A INPUT -p tcp --dport 2379 -j DROP");
  const cli = join(repository, "dist/cli/main.js");
  const options = ["--distribution", release.distribution, "--mirror", release.mirror, "pi@one", "pi@two"];
  const doctor = spawn("node", [cli, "doctor", ...options], { stdio: "ignore" });
  await eventually("the listeners", async () => (await listTraces(two)).includes(":8472"), 30);
  doctor.kill("SIGKILL");
  await eventually("the listeners' end", async () => (await each(listTraces)).join("") === "", 20);
});

test("a worker is refused where a running server's overlay port is closed, and joins once it is open", async () => {
  isInstalled = true;
  const controlPlane = { ...release, ssh: { user: "pi" }, machines: machines(one) };
  succeeded(await project.declare(controlPlane).up());
  const started = await invocation(one);
  await on(one, "ip link add flannel.1 up type vxlan id 1 dstport 8472; iptables -A INPUT -p udp --dport 8472 -j DROP");
  project.declare(controlPlane, { near: { machines: machines(near) } });
  assertFinding(findings(failed(await project.preview())), "error network/blocked", /8472\/udp/, fromTo(near, one));
  await on(one, "iptables -F INPUT");
  assert.deepEqual(findings(succeeded(await project.up())), []);
  assert.equal(await invocation(one), started);
  assert.doesNotMatch(await on(one, "ip -o link; ps -eo args"), /probe|^cat/m);
});

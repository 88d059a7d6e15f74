// A pool with more workers than the engine takes at a time on two cores. They are light hosts, so this is for k3s alone.
import assert from "node:assert/strict";
import { after, test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { connectLab } from "../lab/index.mjs";
import { lightHosts, removeLightHosts } from "../lab/light/hosts.mjs";
import { commandsRun, connections, disk, eventually, on } from "./hosts.mjs";
import { killUp } from "./kill.mjs";
import { failed, findings, Project, succeeded } from "./project.mjs";

const lab = await connectLab();
const [server] = await lab.addHosts(1);
const workers = await lightHosts(12);
const project = await Project.create();
const each = (look, some = workers) => Promise.all(some.map(look));
const count = async (script) => (await each((host) => host.run(script))).filter(({ status }) => status === 0).length;
const [version, nextVersion] = lab.versions.slice(-2);
const mirror = lab.mirror.replace(/k3s$/, "own-large/k3s");

const BEFORE_START = "touch /run/starting; while [ -e /run/hold ]; do sleep 0.5; done; [ ! -e /run/broken ]";
await each((host) => on(host, `echo '${BEFORE_START}' >/etc/lab-before-start`));
const pristine = await each(disk);

after(async () => {
  project.remove();
  await Promise.all([lab.removeHosts(), removeLightHosts()]);
});

const declare = (args, pool) =>
  project.declare(
    {
      version,
      mirror,
      deletionProtection: false,
      ssh: { user: "pi" },
      // A light agent renews no lease.
      config: { "kube-controller-manager-arg": ["node-monitor-grace-period=2h"] },
      machines: [{ host: server.address }],
      ...args,
    },
    { general: { machines: workers.map(({ address }) => ({ host: address })), maxUnavailable: 10, ...pool } },
  );

/** How many commands each worker gets during `work`. */
async function countCommands(work) {
  const before = await each(commandsRun);
  await work();
  return (await each(commandsRun)).map((now, index) => now - before[index]);
}

const readStarts = () => each((host) => on(host, "systemctl show -p ExecMainStartTimestampMonotonic k3s-agent"));
const listRestarted = async (before) =>
  (await readStarts()).flatMap((now, index) => (now === before[index] ? [] : index));

/** Runs `up` with every start held, until so many workers are starting at once. */
async function upHolding(atOnce, whileHeld) {
  await each((host) => on(host, "touch /run/hold; rm -f /run/starting"));
  const up = project.start("up", "--yes", "--skip-preview");
  try {
    await eventually(`${atOnce} starts at once`, async () => (await count("[ -e /run/starting ]")) >= atOnce, 150);
    assert.equal(await count("[ -e /run/starting ]"), atOnce);
    await whileHeld?.(up);
  } finally {
    await each((host) => on(host, "rm /run/hold"));
    await up.ended;
  }
  return up.ended;
}

test("all workers start at once, each with one connection and one download", async () => {
  declare();
  assert.deepEqual(findings(succeeded(await upHolding(12))), []);
  assert.equal((await (await project.kubectl()).ready()).length, 13);
  assert.deepEqual(new Set(await each(connections)), new Set([1]));
  assert.ok(Math.max(...(await each(commandsRun))) <= 7, String(await each(commandsRun)));
  const downloads = (await lab.mirrorRequests()).filter(({ path }) => /^\/own-large\/.*\/k3s$/.test(path));
  assert.equal(downloads.length, 13);
  assert.equal(await count("ls -l /proc/[0-9]*/fd | grep -q /var/lib/kubewright-"), 0, "a download is still held");
});

test("no copy of the binary is left beside the staged release", async () => {
  assert.deepEqual(new Set(await each((host) => on(host, "ls /var/lib/kubewright/artifacts/*"))), new Set(["k3s"]));
});

test("a second up changes nothing, and dials no host", async () => {
  succeeded(await project.pulumi("up", "--yes", "--expect-no-changes"));
  assert.deepEqual(new Set(await each(connections)), new Set([1]));
});

test("a refresh finds a stopped worker and a lost release, and the next up starts only that worker", async () => {
  await on(workers[0], "rm -r /var/lib/kubewright/artifacts");
  await on(workers[11], "systemctl stop k3s-agent");
  const drifted = findings(succeeded(await project.refresh())).filter(({ code }) => code === "host/drifted");
  assert.deepEqual(drifted.map(({ text }) => /light-\d+|lost its staged release/.exec(text)[0]).sort(), [
    "light-12",
    "lost its staged release",
  ]);
  const before = await readStarts();
  succeeded(await project.up());
  assert.deepEqual(await listRestarted(before), [11]);
  // A node that runs this version already would never move a copy of the binary into place.
  assert.equal(await on(workers[0], "ls /var/lib/kubewright/artifacts/*"), "k3s");
});

test("a refresh finds Nodes that were changed through the server, or through each worker if that takes no login", async (t) => {
  const kubectl = await project.kubectl();
  await kubectl("delete", "node", "light-9");
  await kubectl("annotate", "node", "light-10", "kubewright/machine-");
  await kubectl("annotate", "node", "light-11", "kubewright/cordoned=true");
  const refresh = async () => {
    const { output } = succeeded(await project.pulumi("refresh", "--yes", "--skip-preview"));
    assert.deepEqual([...new Set(output.match(/Worker light-\d+: .*/g))].sort(), [
      "Worker light-10: its Node was made anew, without its labels.",
      "Worker light-11: a drain that did not end has left it cordoned.",
      "Worker light-9: its Node was deleted.",
    ]);
  };
  const commands = await countCommands(refresh);
  // The engine reads eight resources at a time, so a Host may come before its Preflight and look by itself.
  assert.ok(commands.filter((number) => number !== 1).length < 8 && Math.max(...commands) <= 2, String(commands));

  t.after(() => on(server, "systemctl start ssh"));
  await on(server, "systemctl stop ssh");
  await refresh();
  await on(server, "systemctl start ssh");
  succeeded(await project.up());
  assert.equal((await kubectl.ready()).length, 13);
});

test("a rollout takes maxUnavailable workers at a time, and a first Ctrl-C lets those finish and starts no more", async () => {
  const before = await readStarts();
  declare({}, { kubelet: { maxPods: 50 } });
  const result = await upHolding(10, async (up) => {
    process.kill(up.pid, "SIGINT");
    // Nothing shows that the engine has passed it on, while all that it has taken are held.
    await sleep(4000);
  });
  failed(result);
  assert.equal((await listRestarted(before)).length, 10);
  assert.equal(await count("systemctl is-active k3s-agent"), 12);
  succeeded(await project.up());
  const starts = (text) => Number(text.split("=")[1]);
  assert.deepEqual(
    (await readStarts()).map(starts),
    before.map(starts).map((number) => number + 1),
  );
});

test("a worker that fails is named with its cause, though the engine has not come to it", async () => {
  await each((host) => on(host, "touch /run/broken"), workers.slice(1));
  const { output } = failed(await declare({}, { kubelet: { maxPods: 60 }, maxUnavailable: 12 }).up());
  const named = new Set(output.match(/light-\d+(?=.*exits each time it starts)/g));
  assert.ok(named.size >= 10, output);
  await each((host) => on(host, "rm -f /run/broken"));
  succeeded(await project.up());
  assert.equal(await count("systemctl is-active k3s-agent"), 12);
});

test("an edit that is taken back reaches the workers that were restarted early, though a run in between did not", async () => {
  declare({}, { kubelet: { maxPods: 70 }, maxUnavailable: 12 });
  await upHolding(12, (up) => killUp(project, up));
  declare({}, { kubelet: { maxPods: 60 } });
  succeeded(await project.up("--target", "**:Preflight::**"));
  succeeded(await project.up());
  assert.equal(await count("grep -q max-pods=60 /etc/rancher/k3s/config.yaml"), 12);
  succeeded(await project.preview("--expect-no-changes"));
});

test("a targeted upgrade restarts no worker but the one that it names", async () => {
  const before = await readStarts();
  declare({ version: nextVersion }, { kubelet: { maxPods: 60 } });
  const targets = ["Preflight::**", "Host::**", "Quorum::**", `Agent::general/${workers[0].address}`];
  succeeded(await project.up(...targets.flatMap((target) => ["--target", `**:${target}`])));
  assert.deepEqual(await listRestarted(before), [0]);
});

test("a destroy takes two commands for each worker, spares a mounted volume, and leaves each as it was found", async () => {
  // The kernel writes the blank in this mount point as an escape, and its last byte is no UTF-8.
  const mount = String.raw`point=$(printf '/srv/big disk/pods/\344'); mkdir -p "$point" /srv/volume; echo data >/srv/volume/file
    ln -s '/srv/big disk' /var/lib/kubelet; mount --bind /srv/volume "$point"`;
  const withVolume = workers.slice(0, 2);
  await each((host) => on(host, mount), withVolume);
  await on(workers[1], "LC_ALL=C.UTF-8 /var/lib/kubewright/uninstall.sh");
  const commands = await countCommands(async () => succeeded(await project.destroy()));
  const look = (host) => on(host, "rm /var/lib/kubelet; cat /srv/volume/file; ls '/srv/big disk'");
  assert.deepEqual(await each(look, withVolume), ["data", "data"]);
  assert.deepEqual(new Set(commands), new Set([2]));
  const listLines = (text) => new Set(text.split("\n"));
  const changes = (await each(disk)).flatMap((now, index) => [
    ...listLines(now).symmetricDifference(listLines(pristine[index])),
  ]);
  // The lab rewrites /etc/hosts for other files' hosts.
  assert.deepEqual(
    changes.filter((line) => !line.endsWith(" /etc/hosts")),
    [],
  );
});

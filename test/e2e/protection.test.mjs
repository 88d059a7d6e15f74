// No edit or flag destroys a cluster on a user's own machines unless the program allows it.
import assert from "node:assert/strict";
import { join } from "node:path";
import { after, before, beforeEach, test } from "node:test";
import { connectLab } from "../lab/index.mjs";
import { holdNode } from "./budget.mjs";
import { getDistribution } from "./distribution.mjs";
import { disk, invocation, machines, on } from "./hosts.mjs";
import { listErrors, failed, findings, onlyError, Project, repository, run, succeeded } from "./project.mjs";
import { Traps } from "./traps.mjs";

const lab = await connectLab();
const distribution = getDistribution(lab, "k3s");
const hosts = await lab.addHosts(4);
const [server, worker, ...spares] = hosts;
const pristine = await Promise.all(hosts.map(disk));
const [project, adopter] = await Promise.all([Project.create(), Project.create()]);
const base = { ...distribution.release, ssh: { user: "pi" }, timeouts: { connect: 3, drain: 3 } };
let servers = [server];

function declare({ name = "home", parent = false, aliases, ...args } = {}, target = project) {
  return target.write(
    ({ pulumi, ControlPlane, WorkerPool }, { name, parent, aliases, args, workers }) => {
      const controlPlane = new ControlPlane(name, args, {
        parent: parent ? new pulumi.ComponentResource("acme:index:Platform", "platform") : undefined,
        aliases: aliases?.map((alias) => ({ ...alias, ...(alias.parent && { parent: pulumi.rootStackResource }) })),
      });
      new WorkerPool("general", { controlPlane, machines: workers });
      return { kubeconfig: controlPlane.kubeconfig };
    },
    { name, parent, aliases, args: { ...base, machines: machines(servers), ...args }, workers: machines(worker) },
  );
}

const resources = async () => JSON.parse(await project.state()).deployment.resources;
const findUrn = async (kind, name) => (await resources()).find(({ urn }) => urn.endsWith(`:${kind}::${name}`)).urn;
const findHostUrn = (pool, { name }) => findUrn("Host", `${pool}/${name}`);
const invocations = () => Promise.all([...servers, worker].map(invocation));
const kubectl = (words) => on(server, `${distribution.kubectl} --cache-dir=/dev/shm/cache ${words}`);
let started;

async function assertDataIsThere() {
  assert.equal(await kubectl("get configmap precious -o jsonpath={.data.text}"), "kept");
  assert.match(await on(server, `ls ${distribution.dataDir}/server/db/snapshots`), /^precious-/m);
}

async function assertUntouched() {
  await assertDataIsThere();
  assert.deepEqual(await invocations(), started);
  assert.equal(await kubectl(`get node ${worker.name} -o jsonpath={.spec.unschedulable}`), "");
}

async function assertClean(some) {
  for (const host of some) {
    const [earlier, now] = [pristine[hosts.indexOf(host)], await disk(host)].map((text) => new Set(text.split("\n")));
    assert.deepEqual([...now.symmetricDifference(earlier)], []);
  }
}

before(async () => {
  succeeded(await declare().up());
  await kubectl("create configmap precious --from-literal=text=kept");
  await on(server, `${distribution.name} etcd-snapshot save --name precious`);
  await holdNode(await project.kubectl(), worker.name, "held");
});
beforeEach(async () => {
  started = await invocations();
});
after(async () => {
  for (const one of [project, adopter]) one.remove();
  await lab.removeHosts();
});

test("a rename or a new parent stops at preview, and the first fix is an alias", async () => {
  for (const edit of [{ name: "main" }, { parent: true }]) {
    const { code, text } = listErrors(failed(await declare(edit).preview())).find(({ place }) =>
      place.includes("pi-1"),
    );
    assert.equal(code, "cluster/foreign");
    assert.match(text, /Fix: If you renamed[^]*aliases: \[\{ name: "home" \}\][^]*uninstall\.sh/);
  }
  failed(await declare({ name: "main" }).up());
  const cli = join(repository, "dist/cli/main.js");
  const flags = ["--mirror", distribution.mirror, "--distribution", distribution.name];
  assert.match((await run(["node", cli, "doctor", ...flags, `pi@${server.name}`])).output, /aliases[^]*uninstall\.sh/);
  await assertUntouched();
});

test("with aliases, a cluster gets another name and a parent, and no node restarts", async () => {
  succeeded(await declare({ name: "main", parent: true, aliases: [{ name: "home", parent: true }] }).up());
  assert.ok((await findUrn("Quorum", "main")).includes("acme:index:Platform"));
  await assertUntouched();
  project.write(
    ({ ControlPlane, WorkerPool }, { args, alias, workers }) => {
      const controlPlane = new ControlPlane("home", args, { aliases: [alias] });
      new WorkerPool("general", { controlPlane, machines: workers });
    },
    {
      args: { ...base, machines: machines(servers) },
      alias: await findUrn("ControlPlane", "main"),
      workers: machines(worker),
    },
  );
  succeeded(await project.up());
  await assertUntouched();
});

test("replacing a machine's resources without their preflight loses nothing", async () => {
  declare();
  const urns = [await findHostUrn("home", server), await findHostUrn("general", worker)];
  succeeded(await project.up(...urns.flatMap((urn) => ["--target-replace", urn])));
  await assertUntouched();
  onlyError(await project.up("--target-replace", await findUrn("Agent", "general/pi-2")), "cluster/no-quorum");
  for (const kind of ["Quorum", "Preflight"]) failed(await project.up("--replace", await findUrn(kind, "home")));
  await assertUntouched();
});

test("removing or destroying the cluster fails at preview, and touches no node with --skip-preview", async () => {
  project.write(() => ({}));
  assert.match(failed(await project.preview()).output, /because it is protected/);
  assert.match(failed(await project.pulumi("destroy", "--yes")).output, /because it is protected/);
  assert.match(failed(await project.up()).output, /cluster\/protected[^]*deletionProtection: false/);
  await assertUntouched();
  succeeded(await declare().up());
  failed(await project.destroy());
  await assertUntouched();
});

test("taking Pulumi's own protection off does not end the cluster", async () => {
  succeeded(await project.pulumi("state", "unprotect", "--all", "--yes"));
  assert.match(failed(await project.destroy()).output, /cluster\/protected/);
  await assertUntouched();
  succeeded(await project.up());
  assert.deepEqual(await project.plan(), []);
  await assertUntouched();
});

test("a destroy that targets a worker, or one server of three, is refused", async () => {
  const destroy = async (urn) => project.destroy("--target", urn, "--target-dependents");
  onlyError(await destroy(await findHostUrn("general", worker)), "cluster/protected");
  await assertUntouched();
  servers = [server, ...spares];
  succeeded(await declare().up());
  started = await invocations();
  failed(await destroy(await findHostUrn("home", spares[0])));
  await assertUntouched();
  assert.equal((await server.etcdMembers()).length, 3);
  servers = [server];
  succeeded(await declare().up());
  await assertClean(spares);
});

test("with the protection off, a destroy that targets a worker still respects its disruption budget", async () => {
  succeeded(await declare({ deletionProtection: false }).up());
  await assertUntouched();
  // The first run deletes the pool's Readiness, so the second no longer knows where the servers are.
  for (const cause of [/PodDisruptionBudget held/, /does not know its servers/]) {
    const result = await project.destroy("--target", await findHostUrn("general", worker), "--target-dependents");
    assert.match(onlyError(result, "node/drain-blocked"), cause);
    await assertUntouched();
  }
  succeeded(await declare().up());
});

test("a destroy that reaches no machine keeps the state, until the machines are abandoned", async () => {
  await Promise.all([server, worker].map((host) => on(host, "systemctl stop ssh.socket ssh || systemctl stop ssh")));
  declare({ deletionProtection: false });
  succeeded(await project.up("--target", "**:Quorum::*", "--target", "**:Host::*"));
  const consenting = (await resources()).filter(({ outputs }) => outputs?.deletionProtection === false);
  assert.deepEqual(consenting.map(({ type }) => type.split(":").at(-1)).sort(), ["Host", "Host", "Quorum"]);
  succeeded(await project.up());
  const refused = listErrors(failed(await project.destroy()));
  assert.deepEqual([...new Set(refused.map(({ code }) => code))], ["host/not-cleaned"]);
  assert.match(refused[0].text, /KUBEWRIGHT_ABANDON=pi-[12]/);
  assert.ok(
    (await findUrn("Quorum", "home")) && (await findHostUrn("home", server)) && (await findHostUrn("general", worker)),
  );

  project.env = { KUBEWRIGHT_ABANDON: `${server.name}, ${worker.name}` };
  const warnings = findings(succeeded(await project.destroy()));
  assert.deepEqual(
    warnings.map(({ severity, code }) => `${severity} ${code}`),
    ["warning host/not-cleaned", "warning host/not-cleaned"],
  );
  await assertUntouched();
});

test("an abandoned cluster can be adopted, and one command then destroys it in spite of a budget", async () => {
  await Promise.all([server, worker].map((host) => on(host, "systemctl start ssh")));
  const uids = () => kubectl("get nodes -o jsonpath='{.items[*].metadata.uid}'");
  const nodes = await uids();
  succeeded(await declare({ adopt: true, deletionProtection: false }, adopter).up());
  assert.equal(await uids(), nodes);
  await assertDataIsThere();

  assert.deepEqual(findings(succeeded(await adopter.pulumi("destroy", "--yes"))), []);
  await assertClean(hosts);
});

test("a machine that is lost in the middle of a destroy stays in the stack", async () => {
  succeeded(await declare({ deletionProtection: false }, adopter).up());
  const traps = await Traps.on(lab, [worker]);
  traps
    .hold({ name: "cleans", pattern: /^step [^]*rm -rf \S+ \/run\/kubewright\.lock/ })
    .then(({ cut }) => on(worker, "systemctl stop ssh").then(cut));
  assert.match(onlyError(await adopter.destroy(), "host/not-cleaned"), new RegExp(`ABANDON=${worker.name}`));
  assert.deepEqual(traps.unreached, []);
  assert.ok((await adopter.state()).includes(`Host::general/${worker.name}`));
});

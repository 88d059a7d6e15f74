// What each release left in a stack's state and on its machines has to work with today's library.
import assert from "node:assert/strict";
import { after, before, describe, test } from "node:test";
import { connectLab } from "../lab/index.mjs";
import { distributionIn } from "./distribution.mjs";
import { invocation, on } from "./hosts.mjs";
import { findings, Project, succeeded } from "./project.mjs";
import { replay } from "./released/replay.mjs";
import { addMachines, machineOf, recordingsOf } from "./released/site.mjs";

const lab = await connectLab();
const distribution = distributionIn(lab, "k3s");
const recordings = recordingsOf(distribution.name);
assert.ok(recordings.length > 0);

for (const { release, file } of recordings) {
  describe(`a ${distribution.name} cluster that ${release} built`, () => {
    let hosts, project, program;
    const invocations = () => Promise.all(hosts.slice(0, 2).map(invocation));
    const get = async (what) => JSON.parse(await on(hosts[0], `${distribution.kubectl} get ${what} -o json`));

    before(async () => {
      [hosts, project] = await Promise.all([addMachines(lab, 3), Project.create(undefined, "released")]);
      program = await replay(file, distribution, hosts.slice(0, 2), project);
      project.declare(program.controlPlane, program.pools);
    });
    after(async () => {
      project?.remove();
      await lab.removeHosts(hosts);
    });

    test("previews with no change", async () => {
      assert.deepEqual(await project.plan(), []);
    });

    test("still ignores what its program ignores", async () => {
      project.write(({ ControlPlane, WorkerPool }, { controlPlane: args, pools }) => {
        const controlPlane = new ControlPlane("home", args);
        const agent = (_args, opts) => (opts.ignoreChanges = ["secrets", "spec.timeouts"]);
        const timeouts = { ready: 999 };
        new WorkerPool("general", { controlPlane, ...pools.general, timeouts, transform: { agent } });
      }, program);
      assert.deepEqual(await project.plan(), [
        `update Host general/${hosts[1].name}`,
        "update Preflight general",
        "update Readiness general",
      ]);
    });

    test("shows no drift, and takes new labels, objects and a worker with no node restarted", async () => {
      const started = await invocations();
      const { controlPlane, pools } = program;
      const [kept] = controlPlane.manifests;
      const machines = [...pools.general.machines, machineOf(hosts[2])];
      project.declare(
        { ...controlPlane, labels: { era: "new" }, manifests: [{ ...kept, data: { first: "one" } }] },
        { ...pools, general: { ...pools.general, machines, labels: { era: "new" } } },
      );
      const warnings = findings(succeeded(await project.up("--refresh"))).filter(({ severity }) => severity !== "info");
      assert.deepEqual(warnings, []);
      assert.deepEqual(await invocations(), started);

      const nodes = (await get("nodes")).items.map(({ metadata: { name, labels } }) => [
        name,
        labels.era,
        labels.tier ?? labels.pool,
      ]);
      assert.deepEqual(
        nodes,
        hosts.map(({ name }) => [name, "new", undefined]),
      );
      const maps = (await get("configmaps")).items.filter(({ metadata }) => metadata.name !== "kube-root-ca.crt");
      assert.deepEqual(
        maps.map(({ metadata, data }) => [metadata.name, data]),
        [["kept", { first: "one" }]],
      );
    });

    test("is destroyed, and leaves its machines clean", async () => {
      succeeded(await project.destroy());
      const { binary, dataDir } = distribution;
      for (const host of hosts)
        assert.equal(await on(host, `ls -d /var/lib/kubewright /etc/rancher ${binary} ${dataDir} || true`), "");
      succeeded(await project.pulumi("stack", "rm", "--yes"));
    });
  });
}

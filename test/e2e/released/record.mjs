// Builds a cluster with a release, and writes down what that left. scripts/record-release.mjs runs it in the lab.
import assert from "node:assert/strict";
import { isUtf8 } from "node:buffer";
import { mkdirSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import { connectLab } from "../../lab/index.mjs";
import { distributionIn } from "../distribution.mjs";
import { on } from "../hosts.mjs";
import { Project, repository, succeeded } from "../project.mjs";
import { addMachines, machineOf, particularsOf } from "./site.mjs";

const [checkout, release] = process.argv.slice(2);
const LONGEST_TEXT = 20_000;

/** Later releases should add their options here. A recording keeps the program that it was made with. */
const programFor = (distribution, [server, worker]) => ({
  controlPlane: {
    ...distribution.release,
    ssh: { user: "pi" },
    machines: [machineOf(server)],
    tlsSans: ["api.lab.test"],
    labels: { tier: "control" },
    config: { "kube-apiserver-arg": ["event-ttl=2h"] },
    manifests: ["kept", "dropped"].map((name) => ({
      apiVersion: "v1",
      kind: "ConfigMap",
      metadata: { name, namespace: "default" },
      data: { first: "1", second: "2" },
    })),
  },
  pools: {
    general: {
      machines: [{ ...machineOf(worker), user: "ubuntu" }],
      labels: { pool: "general" },
      taints: ["dedicated=general:PreferNoSchedule"],
      config: { "kubelet-arg": ["max-pods=50"] },
    },
  },
});

/** The library's own files. The distribution's data and kubectl's cache are left out. */
async function filesOn(host, { name, configDir }) {
  const places = `/var/lib/kubewright ${configDir}/config.yaml* /usr/local/bin/* $(find /etc/systemd/system -name '${name}*')`;
  const listing = await on(host, `find ${places} -name cache -prune -o -printf '%p\\t%y\\t%m\\t%l\\n' | sort -u`);
  const files = {};
  for (const [path, type, mode, link] of listing.split("\n").map((line) => line.split("\t"))) {
    const bytes = type === "f" && Buffer.from(await on(host, `base64 ${path}`), "base64");
    if (type === "l") files[path] = { link };
    else if (!bytes) files[path] = { mode };
    else if (isUtf8(bytes) && bytes.length < LONGEST_TEXT) files[path] = { mode, text: bytes.toString() };
    else files[path] = { mode, gzip: gzipSync(bytes).toString("base64") };
  }
  return files;
}

/** The labels and annotations that the library has patched onto a Node. */
async function marksOn(server, { kubectl }, { name }) {
  const { metadata } = JSON.parse(await on(server, `${kubectl} get node ${name} -o json --show-managed-fields`));
  const patched = metadata.managedFields.find(({ manager }) => manager === "kubectl-patch").fieldsV1["f:metadata"];
  const ours = (part) => Object.entries(metadata[part]).filter(([key]) => patched[`f:${part}`]?.[`f:${key}`]);
  return { labels: Object.fromEntries(ours("labels")), annotations: Object.fromEntries(ours("annotations")) };
}

async function record(lab, distribution) {
  const hosts = await addMachines(lab, 2);
  const project = await Project.create(undefined, "released");
  try {
    const installed = join(project.folder, "node_modules/pulumi-kubewright");
    rmSync(installed);
    symlinkSync(checkout, installed);
    const program = programFor(distribution, hosts);
    succeeded(await project.declare(program.controlPlane, program.pools).up());
    const state = JSON.parse(succeeded(await project.pulumi("stack", "export", "--show-secrets")).stdout);
    delete state.deployment.secrets_providers;
    const machines = [];
    for (const host of hosts)
      machines.push({ files: await filesOn(host, distribution), node: await marksOn(hosts[0], distribution, host) });

    const withoutPositions = (key, value) => (key === "sourcePosition" || key === "stackTrace" ? undefined : value);
    let text = JSON.stringify({ recorded: new Date(), program, machines, state }, withoutPositions, 1);
    for (const [name, value] of Object.entries(await particularsOf(distribution, hosts))) {
      assert.ok(text.includes(value), `the ${name} is nowhere to be found`);
      text = text.replaceAll(value, `{{${name}}}`);
    }
    const folder = join(import.meta.dirname, release);
    for (const local of [checkout, repository, project.folder, "PRIVATE KEY", ...hosts.map(({ address }) => address)])
      assert.ok(!text.includes(local), `the recording holds ${local}: ${text.substr(text.indexOf(local) - 200, 400)}`);
    mkdirSync(folder, { recursive: true });
    writeFileSync(join(folder, `${distribution.name}.json`), `${text}\n`);
    succeeded(await project.pulumi("stack", "rm", "--force", "--yes"));
  } finally {
    project.remove();
    await lab.removeHosts(hosts);
  }
}

const lab = await connectLab();
for (const name of ["k3s", "rke2"]) await record(lab, distributionIn(lab, name));

// The root project, on any machines: the lab's, or real ones from KUBEWRIGHT_MACHINES. It asks only Pulumi and the API.
import assert from "node:assert/strict";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after, test } from "node:test";
import { pathToFileURL } from "node:url";
import { connectLab } from "../lab/index.mjs";
import { quickly, repository, run, succeeded } from "./project.mjs";

async function labSettings() {
  const lab = await connectLab();
  await lab.addHosts(2);
  after(() => lab.removeHosts());
  return { servers: ["pi-1"], workers: [{ host: "pi-2", user: "ubuntu" }], user: "pi", mirror: lab.mirror };
}

const file = process.env.KUBEWRIGHT_MACHINES;
const settings = file ? JSON.parse(readFileSync(file, "utf8").trim()) : await labSettings();
const folder = mkdtempSync(join(tmpdir(), "machines-"));
const env = { PULUMI_BACKEND_URL: pathToFileURL(folder).href, PULUMI_CONFIG_PASSPHRASE: "test" };
const options = { cwd: repository, env, ...(file ? { timeout: 20 * 60_000 } : { env: { ...env, ...quickly } }) };
const pulumi = async (...args) => succeeded(await run(["pulumi", "--non-interactive", ...args], options)).stdout;

after(() => {
  rmSync(join(repository, "Pulumi.e2e.yaml"), { force: true });
  rmSync(folder, { recursive: true, force: true });
});

test("the root project builds a cluster from stack config, and its kubeconfig shows every node as Ready", async () => {
  await pulumi("stack", "init", "e2e", ...(file ? [] : ["--secrets-provider=hashivault://lab"]));
  const pairs = Object.entries(settings).map(
    ([key, value]) => `${key}=${typeof value === "string" ? value : JSON.stringify(value)}`,
  );
  await pulumi("config", "set-all", ...pairs.flatMap((pair) => ["--plaintext", pair]));
  await pulumi("up", "--yes");

  const { kubeconfig, serverNames, workerNames } = JSON.parse(
    await pulumi("stack", "output", "--json", "--show-secrets"),
  );
  assert.deepEqual([serverNames.length, workerNames.length], [settings.servers.length, settings.workers?.length ?? 0]);
  writeFileSync(join(folder, "kubeconfig"), kubeconfig, { mode: 0o600 });
  const nodes = [...serverNames, ...workerNames].map((name) => `node/${name}`);
  succeeded(
    await run([
      "kubectl",
      "--kubeconfig",
      join(folder, "kubeconfig"),
      "wait",
      "--for=condition=Ready",
      "--timeout=5s",
      ...nodes,
    ]),
  );
});

test("its outputs name the endpoint and the nodes, and hide the kubeconfig", async () => {
  const { endpoint, kubeconfig, ...names } = JSON.parse(await pulumi("stack", "output", "--json"));
  assert.equal(kubeconfig, "[secret]");
  assert.match(endpoint, file ? /^https:/ : /^https:\/\/pi-1:6443$/);
  if (!file) assert.deepEqual(names, { serverNames: ["pi-1"], workerNames: ["pi-2"] });
});

test("after a destroy the machines pass the checks for a new cluster", async () => {
  await pulumi("up", "--yes", "--skip-preview", "--config", "deletionProtection=false");
  await pulumi("destroy", "--yes", "--skip-preview");
  assert.match(await pulumi("preview"), /Quorum home create/);
});

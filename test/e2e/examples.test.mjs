import assert from "node:assert/strict";
import { rmSync } from "node:fs";
import { join } from "node:path";
import { after, test } from "node:test";
import { connectLab } from "../lab/index.mjs";
import { on } from "./hosts.mjs";
import { repository, run, succeeded } from "./project.mjs";

const lab = await connectLab();
const [server, worker] = await lab.addHosts(2);
after(() => lab.removeHosts());

const clean = async () => {
  for (const host of [server, worker])
    assert.equal(await on(host, "ls -d /var/lib/kubewright /etc/rancher 2>/dev/null || true"), "");
};

test("the own-machines example builds a cluster from stack config, and destroys it", async (t) => {
  const cwd = join(repository, "examples/own-machines");
  const pulumi = async (...args) => succeeded(await run(["pulumi", "--non-interactive", ...args], { cwd })).stdout;
  t.after(() => rmSync(join(cwd, "Pulumi.e2e.yaml"), { force: true }));
  await pulumi("stack", "init", "e2e");
  const settings = {
    servers: '["pi-1"]',
    workers: '[{ "host": "pi-2", "user": "ubuntu" }]',
    user: "pi",
    mirror: lab.mirror,
  };
  await pulumi(
    "config",
    "set-all",
    ...Object.entries(settings).flatMap(([key, value]) => ["--plaintext", `${key}=${value}`]),
  );
  await pulumi("up", "--yes", "--skip-preview");
  const outputs = JSON.parse(await pulumi("stack", "output", "--json"));
  assert.deepEqual(outputs, {
    endpoint: "https://pi-1:6443",
    kubeconfig: "[secret]",
    serverNames: ["pi-1"],
    workerNames: ["pi-2"],
  });
  await pulumi("destroy", "--yes", "--skip-preview", "--remove");
  await clean();
});

test("the Automation API example builds a cluster, and destroys it", async (t) => {
  const cwd = join(repository, "examples/automation-api");
  t.after(() => ["Pulumi.yaml", "Pulumi.dev.yaml"].forEach((name) => rmSync(join(cwd, name), { force: true })));
  const example = async (...args) =>
    succeeded(
      await run(["node", "--import", "tsx", "index.ts", ...args], {
        cwd,
        env: { SSH_USER: "pi", K3S_MIRROR: lab.mirror },
      }),
    );
  assert.match((await example("up", "pi-1", "pi-2")).stdout, /The API is at https:\/\/pi-1:6443/);
  assert.match(await on(server, "k3s kubectl get node pi-2 --no-headers"), / Ready /);
  await example("destroy");
  await clean();
});

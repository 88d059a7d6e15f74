import assert from "node:assert/strict";
import { rmSync } from "node:fs";
import { join } from "node:path";
import { after, test } from "node:test";
import { connectLab } from "../lab/index.mjs";
import { on } from "./hosts.mjs";
import { Project, quickly, repository, run, succeeded } from "./project.mjs";

const lab = await connectLab();
const [server, worker] = await lab.addHosts(2);
after(() => lab.removeHosts());

// machines.test.mjs brings the same program up, from the root project.
test("the own-machines example previews with its own project files", async (t) => {
  const project = await Project.create(join(repository, "examples/own-machines"));
  t.after(() => project.remove());
  const settings = ['servers=["pi-1"]', 'workers=[{ "host": "pi-2" }]', "user=pi", `mirror=${lab.mirror}`];
  succeeded(await project.pulumi("config", "set-all", ...settings.flatMap((pair) => ["--plaintext", pair])));
  assert.deepEqual(
    (await project.plan()).filter((step) => /Agent|Quorum/.test(step)),
    ["create Agent general/pi-2", "create Quorum home"],
  );
});

test("the Automation API example builds a cluster, and destroys it", async (t) => {
  const cwd = join(repository, "examples/automation-api");
  t.after(() => ["Pulumi.yaml", "Pulumi.dev.yaml"].forEach((name) => rmSync(join(cwd, name), { force: true })));
  const example = async (...args) =>
    succeeded(
      await run(["node", "--import", "tsx", "index.ts", ...args], {
        cwd,
        env: { ...quickly, SSH_USER: "pi", K3S_MIRROR: lab.mirror },
      }),
    );
  assert.match(
    (await example("up", "pi-1", "pi-2")).stdout,
    /^workers\/pi-2: .*waiting for k3s-agent to start\n[^]*The API is at https:\/\/pi-1:6443/m,
  );
  assert.match(await on(server, "k3s kubectl get node pi-2 --no-headers"), / Ready /);
  await example("destroy");
  for (const host of [server, worker])
    assert.equal(await on(host, "ls -d /var/lib/kubewright /etc/rancher 2>/dev/null || true"), "");
});

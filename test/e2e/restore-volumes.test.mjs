// A restore takes the old servers out without a drain, and their volumes still need consent.
import assert from "node:assert/strict";
import { after, test } from "node:test";
import { connectLab } from "../lab/index.mjs";
import { distributionIn } from "./distribution.mjs";
import { machines, on } from "./hosts.mjs";
import { pinVolume } from "./pinned.mjs";
import { onlyError, Project, succeeded } from "./project.mjs";

const lab = await connectLab();
const { release, binary, units } = distributionIn(lab, "k3s");
const [old, heir] = await lab.addHosts(2);
const project = await Project.create();
const declare = (host, more) => project.declare({ ...release, ssh: { user: "pi" }, machines: machines(host), ...more });

after(async () => {
  project.remove();
  await lab.removeHosts();
});

test("a restore onto another machine, with the API down, keeps the old server for its volume until that is named", async () => {
  succeeded(await declare(old).up());
  await pinVolume(await project.kubectl(), old, old.name, "db");
  const [, snapshot] = /Snapshot (\S+) saved/.exec(await on(old, `${binary} etcd-snapshot save 2>&1`));
  await on(old, `systemctl stop ${units.server}`);

  assert.match(onlyError(await declare(heir, { restore: { snapshot } }).up(), "data/at-risk"), /db\/data-0/);
  await on(old, "test -e /var/lib/kubewright/node");
  succeeded(await declare(heir, { restore: { snapshot }, allowDataLoss: ["PersistentVolumeClaim/db/data-0"] }).up());
  await on(old, "test ! -e /var/lib/kubewright");
});

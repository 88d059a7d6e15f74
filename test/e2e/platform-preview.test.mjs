import assert from "node:assert/strict";
import { after, before, test } from "node:test";
import { connectLab } from "../lab/index.mjs";
import { inPool, says } from "./cases.mjs";
import { distributionIn } from "./distribution.mjs";
import { disk, machines, on } from "./hosts.mjs";
import { failed, Project } from "./project.mjs";

const lab = await connectLab();
const d = distributionIn(lab, "rke2");

/** A pool for each mistake: its arguments, the verdict, and what the message has to say. */
const cases = {
  "more pods than the node's range": [{ kubelet: { maxPods: 100 } }, "spec/invalid", /maxPods/, /\/26/],
  "more reserved memory than there is": [
    { kubelet: { kubeReserved: { memory: "4Ti" } } },
    "host/memory",
    /4194304 MiB are reserved/,
  ],
  "an MTU above the link's": [{}, "network/mtu", /1300/, /1400/],
  "a label that Kubernetes would refuse": [{ labels: { team: "two words" } }, "spec/invalid", /labels/],
  "a taint without an effect": [{ taints: ["dedicated=gpu"] }, "spec/invalid", /taints/],
  "a typo in config": [{ config: { "node-lable": ["a=b"] } }, "config/unknown-key", /node-label/],
  "a server's key on a worker": [{ config: { "tls-san": ["a"] } }, "config/unknown-key", /Only a server/],
  "config against a typed option": [
    { kubelet: { maxPods: 20 }, config: { "kubelet-arg": ["max-pods=30"] } },
    "spec/invalid",
    /max-pods/,
  ],
};
const titles = Object.keys(cases);
const [[server, ...workers], project] = await Promise.all([lab.addHosts(titles.length + 1), Project.create()]);
after(() => Promise.all([lab.removeHosts(), project.remove()]));
let result, bare;

before(async () => {
  await on(workers[titles.indexOf("an MTU above the link's")], "ip link set eth0 mtu 1300");
  const pools = titles.map((title, index) => [
    `case-${index}`,
    { machines: machines(workers[index]), kubelet: { maxPods: 20 }, ...cases[title][0] },
  ]);
  const controlPlane = {
    ...d.release,
    ssh: { user: "pi" },
    machines: machines(server),
    network: { cni: "cilium", mtu: 1400, nodePrefixLength: 26 },
    kubelet: { maxPods: 20 },
  };
  bare = await disk(server);
  result = failed(await project.declare(controlPlane, Object.fromEntries(pools)).preview());
});

for (const [index, title] of titles.entries()) {
  const [, code, ...patterns] = cases[title];
  test(`one preview fails for ${title}`, () => says(inPool(result, `case-${index}`), `error ${code}`, ...patterns));
}

test("the sound control plane has no finding, and is not touched", async () => {
  assert.deepEqual(inPool(result, "home"), []);
  assert.equal(await disk(server), bare);
});

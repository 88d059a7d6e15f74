import assert from "node:assert/strict";
import { after, before, test } from "node:test";
import { inspector } from "../../lib/clouds/hetzner/inspector";

// The API here is the lab's stand-in, on loopback.
let hetzner: any;
before(async () => (hetzner = await (await import("../lab/hetzner/index.mjs")).startHetznerApi()));
after(() => hetzner.close());

async function addNetwork(project: any, owner: string) {
  const headers = { authorization: `Bearer ${project.token}`, "content-type": "application/json" };
  const body = JSON.stringify({ name: owner, ip_range: "10.0.0.0/16", labels: { "kubewright/stack": owner } });
  assert.ok((await fetch(`${hetzner.endpoint}/networks`, { method: "POST", headers, body })).ok);
}

/** Runs the checks for a stack that wants one VM. Without `last` it is the stack's first run. */
async function check(token: string, last?: { memory?: unknown }) {
  let memory: unknown;
  const history = { isNew: !last, memory: last?.memory, remember: (kept: object) => (memory = kept), noteVms() {} };
  const subject = {
    args: { endpoint: hetzner.endpoint, location: "fsn1" },
    own: { token, origin: "`token`", property: "token" },
    owner: "me",
    sharedName: "prod",
    orders: [{ property: "machines", names: ["vm-1"], args: { count: 1, type: "cx23" } }],
  };
  const found = await inspector.check(subject, true, { before: undefined, keep() {}, history });
  return { codes: found.map(({ code }) => code), memory };
}

test("a first run that made nothing may go on with the same token, or with one of any project", async () => {
  const [one, other] = [await hetzner.newProject(), await hetzner.newProject()];
  const first = await check(one.token);
  for (const token of [one.token, await one.addToken(), other.token])
    assert.deepEqual((await check(token, first)).codes, []);
});

test("with no VM left, a new token is known by the stack's network, whatever is remembered", async () => {
  const [one, other] = [await hetzner.newProject(), await hetzner.newProject()];
  const first = await check(one.token);
  await addNetwork(one, "me");
  await addNetwork(other, "another-stack");
  const rotated = await one.addToken();
  assert.deepEqual((await check(other.token, first)).codes, ["cloud/wrong-project"]);
  await one.revoke(one.token);
  for (const last of [first, {}]) {
    assert.deepEqual((await check(rotated, last)).codes, []);
    assert.deepEqual((await check(other.token, last)).codes, ["cloud/wrong-project"]);
  }
});

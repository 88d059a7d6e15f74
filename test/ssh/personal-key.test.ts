import assert from "node:assert/strict";
import { test } from "node:test";
import * as pulumi from "@pulumi/pulumi";
import { ControlPlane } from "../../lib";
import { ClusterMocks } from "../../lib/testing";
import { home, newKey, startAgent, write } from "./workstation";

async function readConnection(ssh = {}) {
  await pulumi.runtime.setMocks(new ClusterMocks());
  const { nodes } = new ControlPlane("home", { distribution: "k3s", ssh, machines: [{ host: "pi-1" }] });
  const [{ connection }] = await new Promise((resolve) => pulumi.all([nodes]).apply(([all]) => resolve(all)));
  return connection;
}

test("a connection leaves out a key that the program does not name", async () => {
  write(home(".ssh/id_ed25519"), newKey().text);
  assert.deepEqual(Object.keys(await readConnection()), ["host", "port", "user"]);
});

test("it has a key that the program names, or the agent that holds a personal one", async () => {
  const key = newKey();
  write(home(".ssh/id_ed25519"), key.text);
  assert.ok((await readConnection({ privateKey: "~/.ssh/id_ed25519" })).privateKey);
  const agentSocketPath = await startAgent(key);
  const connection = await readConnection({ agentSocketPath });
  assert.deepEqual([connection.agentSocketPath, connection.privateKey], [agentSocketPath, undefined]);
});

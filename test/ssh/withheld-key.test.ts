import assert from "node:assert/strict";
import { test } from "node:test";
import * as pulumi from "@pulumi/pulumi";
import { ControlPlane, WorkerPool } from "../../lib";
import { ClusterMocks } from "../../lib/testing";
import { home, newKey, startAgent, write } from "./workstation";

/** Reads the `nodes` of two pools, and gives the warnings about keys and one connection. */
async function readNodes(t, ssh = {}) {
  await pulumi.runtime.setMocks(new ClusterMocks());
  const warnings = [];
  for (const method of ["warn", "error", "log"]) t.mock.method(console, method, (text) => warnings.push(text));
  const machines = [{ host: "pi-1" }];
  const controlPlane = new ControlPlane("home", { distribution: "k3s", ssh, machines });
  const pool = new WorkerPool("general", { controlPlane, machines: [{ host: "pi-2" }, { host: "pi-3" }] });
  const [[{ connection }]] = await new Promise((resolve) =>
    pulumi.all([controlPlane.nodes, pool.nodes]).apply(resolve),
  );
  return { connection, warnings: warnings.filter((text) => /^warning.*ssh\/key-withheld/s.test(text)) };
}

test("reading `nodes` warns once that a personal key is left out, and says how to log in", async (t) => {
  write(home(".ssh/id_ed25519"), newKey().text);
  const { warnings, connection } = await readNodes(t);
  assert.equal(warnings.length, 1);
  assert.match(warnings[0], /~\/\.ssh\/id_ed25519.*ssh-add.*privateKey/s);
  assert.deepEqual(Object.keys(connection), ["host", "port", "user"]);
});

test("a key that the program names, or that an agent holds, needs no warning", async (t) => {
  const key = newKey();
  write(home(".ssh/id_ed25519"), key.text);
  assert.deepEqual((await readNodes(t, { privateKey: "~/.ssh/id_ed25519" })).warnings, []);
  const agentSocketPath = await startAgent(key);
  const { warnings, connection } = await readNodes(t, { agentSocketPath });
  assert.deepEqual([warnings, connection.agentSocketPath, connection.privateKey], [[], agentSocketPath, undefined]);
});

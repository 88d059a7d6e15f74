import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { rmSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { capture } from "../command.mjs";
import { connectLab } from "../index.mjs";

await connectLab();
const project = join(import.meta.dirname, "fixture");
const pulumi = (...args) => capture("pulumi", ["--cwd", project, "--non-interactive", ...args]);

async function succeeds(...args) {
  const { status, stdout, stderr } = await pulumi(...args);
  assert.equal(status, 0, stdout + stderr);
  return stdout;
}

test("the engine runs a TypeScript project with config, a secret and a dynamic provider", async (t) => {
  const stack = randomUUID();
  t.after(() => rmSync(join(project, `Pulumi.${stack}.yaml`), { force: true }));
  await succeeds("stack", "init", stack);

  const unconfigured = await pulumi("preview");
  assert.notEqual(unconfigured.status, 0);
  assert.match(unconfigured.stdout, /nothing to say/);
  assert.doesNotMatch(unconfigured.stdout, /non-zero exit code/);

  await succeeds("config", "set-all", "--plaintext", "greeting=hello", "--secret", "password=hunter2");
  assert.doesNotMatch(await succeeds("up", "--yes", "--skip-preview"), /hunter2|warning/);
  const outputs = await succeeds("stack", "output", "--json", "--show-secrets");
  assert.deepEqual(JSON.parse(outputs), { greeting: "hello", password: "hunter2" });
  await succeeds("refresh", "--yes", "--skip-preview", "--expect-no-changes");
  await succeeds("destroy", "--yes", "--skip-preview", "--remove");
});

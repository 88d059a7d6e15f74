import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { rmSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { capture } from "../command.mjs";
import { connectLab } from "../index.mjs";

await connectLab();
const project = join(import.meta.dirname, "fixture");
const env = { ...process.env, PULUMI_NODEJS_TRANSPILE_ONLY: "true" };
const pulumi = (...args) => capture("pulumi", ["--cwd", project, "--non-interactive", ...args], { env });

// Programs that succeed, with config, secrets and dynamic providers, are what test/e2e runs.
test("a program's own error is shown, and no exit code with it", async (t) => {
  const stack = randomUUID();
  t.after(() => rmSync(join(project, `Pulumi.${stack}.yaml`), { force: true }));
  assert.equal((await pulumi("stack", "init", stack)).status, 0);
  const { status, stdout } = await pulumi("preview");
  assert.notEqual(status, 0);
  assert.match(stdout, /nothing to say/);
  assert.doesNotMatch(stdout, /non-zero exit code/);
});

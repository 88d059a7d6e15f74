import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { test } from "node:test";

test("a program loads no package but Pulumi's, and ipaddr.js once it has a cluster", () => {
  const program = `
    require("@pulumi/pulumi");
    const known = new Set(Object.keys(require.cache));
    const packages = () => [...new Set(Object.keys(require.cache).flatMap((path) =>
      known.has(path) ? [] : (/node_modules.([\\w@.-]+)/.exec(path)?.[1] ?? [])))];
    require("pulumi-kubewright");
    const imported = packages();
    for (const later of ["components/join", "ssh/portable"]) require("./dist/" + later);
    console.log(JSON.stringify([imported, packages()]));`;
  const options = { cwd: join(__dirname, "../.."), env: { ...process.env, NODE_OPTIONS: "" }, timeout: 120_000 };
  assert.deepEqual(JSON.parse(execFileSync(process.execPath, ["-e", program], options).toString()), [
    [],
    ["ipaddr.js"],
  ]);
});

import assert from "node:assert/strict";
import { mkdirSync, mkdtempSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after, test } from "node:test";
import { checkWorkspace, DiagnosticError } from "../../lib/automation";

const root = mkdtempSync(join(tmpdir(), "workspace-"));
after(() => rmSync(root, { recursive: true }));
for (const file of ["@pulumi/pulumi/cmd/dynamic-provider.js", "pulumi-kubewright/provider.js", "../src/index.js"]) {
  const path = join(root, "app/node_modules", file);
  mkdirSync(join(path, ".."), { recursive: true });
  writeFileSync(path, "");
}
symlinkSync(join(root, "app/src"), join(root, "inward"), "junction");
symlinkSync(root, join(root, "app/outward"), "junction");

const check = (workDir: string, main?: string) =>
  checkWorkspace({
    workDir: join(root, workDir),
    projectSettings: async () => ({ name: "p", runtime: "nodejs", main }),
  });
const unresolved = (thrown: unknown) =>
  thrown instanceof DiagnosticError && thrown.diagnostics[0]?.code === "project/unresolved";

test("a work folder finds the packages in itself and above", async () => {
  await check("app");
  await check("app/src");
  await assert.rejects(check("."), unresolved);
});

test("the project's main decides, whether it is a folder or a file", async () => {
  await check(".", join(root, "app"));
  await check(".", "app/src/index.js");
  await assert.rejects(check("app", ".."), unresolved);
});

test("a link counts as the folder that it leads to", async () => {
  await check("inward");
  await assert.rejects(check("app/outward"), unresolved);
});

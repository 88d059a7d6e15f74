import assert from "node:assert/strict";
import { globSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import ts from "typescript";

const root = join(__dirname, "../..");

test("the examples, and a hook with @pulumi/command, compile against the library's types", () => {
  // The platform example's own index.ts needs @pulumi/kubernetes, which is too large to install for this.
  const programs = globSync(join(root, "examples/*/index.ts")).map((file) =>
    file.replace(/platform.index/, "platform/standard-cluster"),
  );
  const files = [...programs, join(__dirname, "hook.fixture.ts")];
  assert.equal(files.length, 6);
  const program = ts.createProgram(files, {
    strict: true,
    noEmit: true,
    skipLibCheck: true,
    target: ts.ScriptTarget.ES2023,
    module: ts.ModuleKind.Node16,
    paths: {
      "pulumi-kubewright": [join(root, "lib/index.ts")],
      "pulumi-kubewright/hetzner": [join(root, "lib/clouds/hetzner/index.ts")],
      "pulumi-kubewright/openstack": [join(root, "lib/clouds/openstack/index.ts")],
    },
  });
  const problems = files.flatMap((file) => ts.getPreEmitDiagnostics(program, program.getSourceFile(file)));
  assert.deepEqual(
    problems.map(({ file, messageText }) => `${file?.fileName}: ${ts.flattenDiagnosticMessageText(messageText, " ")}`),
    [],
  );
});

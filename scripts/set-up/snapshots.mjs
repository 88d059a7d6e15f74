// conda-forge builds Node.js without its start-up snapshot, so each start compiles Node's own library anew. The lab's
// processes start from one of these: `bare` for hosts, and `sdk`, which has Pulumi's SDK loaded, for the operator.
import { createHash } from "node:crypto";
import { mkdirSync, readFileSync, statSync } from "node:fs";
import { constants } from "node:http2";
import { join } from "node:path";
import { labSource, repository, snapshots, toolsBin } from "../../test/lab/paths.mjs";
import { once, run } from "./step.mjs";

const builder = join(labSource, "node/snapshot.cjs");
const contents = {
  bare: [],
  sdk: [".", "./cmd/run/tracing", "./proto/language_grpc_pb", "./proto/status_pb", "zod", "yaml"],
};
// The SDK loads these always, and uses them only to serialize a closure, to trace, or for the Automation API.
const deferred = [
  "/pulumi/runtime/closure/parseFunction.js",
  "/pulumi/runtime/closure/rewriteSuper.js",
  "/pulumi/runtime/closure/codePaths.js",
  "/pulumi/automation/index.js",
  ...["instrumentation", "exporter-", "sdk-", "resources"].map((name) => `/@opentelemetry/${name}`),
];

export function buildSnapshots() {
  const node = join(toolsBin, "node");
  const digest = (file) => createHash("sha256").update(readFileSync(file)).digest("hex");
  const sources = [builder, join(repository, "package-lock.json")].map(digest);
  const recipe = [repository, statSync(node).mtimeMs, sources, contents, deferred];
  return once("snapshots", recipe, "making start-up snapshots of Node.js", async () => {
    mkdirSync(snapshots, { recursive: true });
    const from = join(repository, "node_modules/@pulumi/pulumi/index.js");
    for (const [name, modules] of Object.entries(contents)) {
      const settings = JSON.stringify({ from, modules, deferred, http2Constants: constants });
      // A warning would load `net`, to print itself.
      await run(node, [
        "--no-warnings",
        "--snapshot-blob",
        join(snapshots, `${name}.blob`),
        "--build-snapshot",
        builder,
        settings,
      ]);
    }
  });
}

import type * as Hcloud from "@pulumi/hcloud";
import { RunError } from "@pulumi/pulumi";

function load(): typeof Hcloud {
  try {
    require.resolve("@pulumi/hcloud");
  } catch {
    throw new RunError("pulumi-kubewright/hetzner needs Hetzner's SDK. Install it: npm install @pulumi/hcloud");
  }
  // eslint-disable-next-line @typescript-eslint/no-require-imports, @typescript-eslint/no-unsafe-return -- an import could not be caught
  return require("@pulumi/hcloud");
}

/** An optional peer dependency, so that people with their own machines neither install nor load it. */
export const hcloud = load();

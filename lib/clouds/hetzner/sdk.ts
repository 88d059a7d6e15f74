import type * as Hcloud from "@pulumi/hcloud";
import { expectSdk } from "../making";

function load(): typeof Hcloud {
  expectSdk("@pulumi/hcloud", "hetzner", "Hetzner");
  // eslint-disable-next-line @typescript-eslint/no-require-imports, @typescript-eslint/no-unsafe-return -- an import could not be caught
  return require("@pulumi/hcloud");
}

export const hcloud = load();

import { mkdirSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { keystoneCommand, keystoneSource } from "../../test/lab/openstack/keystone/command.mjs";
import { keystoneRoot } from "../../test/lab/paths.mjs";
import { bootstrap, suite } from "./debian.mjs";
import { once, run } from "./step.mjs";

export function buildKeystoneRoot() {
  const recipe = [suite, readFileSync(join(keystoneSource, "keystone.conf"), "utf8")];
  return once("keystone", recipe, `unpacking Keystone from Debian ${suite}`, async () => {
    rmSync(keystoneRoot, { recursive: true, force: true });
    // Packages are only unpacked, so no script of theirs runs and no service starts.
    await bootstrap(keystoneRoot, ["--variant=extract", "--include=python3-keystone"]);
    mkdirSync(join(keystoneRoot, "opt"), { recursive: true });
    await run(...keystoneCommand("prepare"));
  });
}

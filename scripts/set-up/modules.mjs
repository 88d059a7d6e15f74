import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { repository } from "../../test/lab/paths.mjs";
import { run, say } from "./step.mjs";

function packagesIn(lockFile) {
  const path = join(repository, lockFile);
  return existsSync(path) ? JSON.parse(readFileSync(path, "utf8")).packages : {};
}

export async function installModules() {
  const installed = packagesIn("node_modules/.package-lock.json");
  const current = Object.entries(packagesIn("package-lock.json")).every(
    ([path, wanted]) => path === "" || (installed[path] ? installed[path].version === wanted.version : wanted.optional),
  );
  if (current) return;
  say("installing node_modules with npm ci");
  // The build is a step of its own, and no dependency needs its install script.
  await run("npm", ["ci", "--ignore-scripts", "--no-audit", "--no-fund"]);
}

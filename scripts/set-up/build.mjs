import { createHash } from "node:crypto";
import { existsSync, mkdirSync, readdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { cache, repository } from "../../test/lab/paths.mjs";
import { run, say } from "./step.mjs";

const stamp = join(cache, "dist.stamp");
const sources = ["lib", "tsconfig.json", "package.json", "package-lock.json", "scripts/bundle.mjs"];

function digestOf(paths) {
  const hash = createHash("sha256");
  const add = (path) => {
    if (!existsSync(path)) return;
    if (statSync(path).isFile()) hash.update(`${path}\0`).update(readFileSync(path));
    else for (const name of readdirSync(path).sort()) add(join(path, name));
  };
  for (const path of paths) add(join(repository, path));
  return hash.digest("hex");
}

/** Builds dist/, unless it is what the last build made of these same sources. */
export async function buildLibrary() {
  const from = digestOf(sources);
  if (existsSync(stamp) && readFileSync(stamp, "utf8") === from + digestOf(["dist"])) return;
  say("building dist/");
  await run("npm", ["run", "--silent", "build"]);
  mkdirSync(cache, { recursive: true });
  writeFileSync(stamp, from + digestOf(["dist"]));
}

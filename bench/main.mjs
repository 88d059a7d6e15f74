// Sets the lab up, runs the benchmark in it, and prints the figures. See docs/development/performance.md.
import { mkdirSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { setUp } from "../scripts/set-up.mjs";
import { onPath, run, say, toolsPath } from "../scripts/set-up/step.mjs";
import { down, exec, up } from "../test/lab/index.mjs";
import { readPlan, resultFile, resultFolder } from "./plan.mjs";
import { describe } from "./report.mjs";

async function installDelay() {
  if (onPath("wirefilter") && onPath("vde_switch")) return;
  say("installing vde-switch and vde-wirefilter with apt");
  await run("apt-get", ["update"]).catch(() => {});
  await run("apt-get", ["install", "-y", "--no-install-recommends", "vde-switch", "vde-wirefilter"], {
    DEBIAN_FRONTEND: "noninteractive",
  });
}

try {
  const plan = readPlan(process.argv.slice(2));
  const { noLab } = await setUp({ keystone: false });
  if (noLab) throw new Error(`The benchmark runs in the lab, which cannot start here: ${noLab}`);
  await installDelay();
  rmSync(resultFolder, { recursive: true, force: true });
  mkdirSync(resultFolder);
  await up({ temporary: true });
  const { status } = await exec(["node", join(import.meta.dirname, "run.mjs"), JSON.stringify(plan)], {
    env: { NODE_OPTIONS: "", PATH: toolsPath() },
    timeout: 6 * 3600_000,
  }).finally(down);
  if (status !== 0) throw new Error(`The benchmark failed. What it had measured by then is in ${resultFile}.`);
  const results = readFileSync(resultFile, "utf8");
  console.log(plan.json ? results : describe(JSON.parse(results)));
} catch (error) {
  console.error(error.message);
  process.exitCode = 1;
}

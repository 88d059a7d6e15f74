// Records what a release leaves in state and on machines, for test/e2e/released.test.mjs. See docs/development/compatibility.md.
import { existsSync, readFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { down, exec, up } from "../test/lab/index.mjs";
import { repository } from "../test/lab/paths.mjs";
import { setUp } from "./set-up.mjs";
import { run } from "./set-up/step.mjs";

try {
  const checkout = resolve(process.env.INIT_CWD ?? ".", process.argv[2] ?? "");
  if (process.argv.length !== 3 || !existsSync(join(checkout, "dist/index.js")))
    throw new Error("Usage: npm run record-release -- FOLDER, which is a checkout of the release after `npm ci`");
  const { version } = JSON.parse(readFileSync(join(checkout, "package.json"), "utf8"));
  const release = `${version}-${(await run("git", ["-C", checkout, "rev-parse", "--short=7", "HEAD"])).trim()}`;
  const folder = join(repository, "test/e2e/released", release);
  if (existsSync(folder)) throw new Error(`${release} is recorded in ${folder}, and a recording never changes.`);
  const { noLab } = await setUp({ build: "skip", keystone: false });
  if (noLab) throw new Error(`A recording is made in the lab, which cannot start here: ${noLab}`);
  await up({ temporary: true });
  try {
    const command = ["node", "test/e2e/released/record.mjs", checkout, release];
    const env = { KUBEWRIGHT_DISTRIBUTION: "" };
    process.exitCode = (await exec(command, { cwd: repository, env, timeout: 10 * 60_000 })).status;
  } finally {
    await down();
  }
} catch (error) {
  console.error(error.message);
  process.exitCode = 1;
}

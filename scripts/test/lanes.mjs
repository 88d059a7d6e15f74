import { existsSync, mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { call } from "../../test/lab/control.mjs";
import { exec } from "../../test/lab/index.mjs";
import { repository, state, toolsBin } from "../../test/lab/paths.mjs";
import { runJob } from "./job.mjs";
import { collectResults } from "./tally.mjs";

// Files run side by side in the one lab. Each has a lane, with addresses and host names of its own, and its own stacks.
// Faults and locked users in OpenStack can reach all of its projects, so the files that use it take turns.
const SHARED = { openstack: /lab\.openstack\(/ };

/** The lab has no route out. What NAME.test.mjs needs from a registry, NAME.prepare.mjs first puts into a folder. */
async function withPrepared(file, work) {
  const script = file.replace(/\.test\.mjs$/, ".prepare.mjs");
  if (!existsSync(join(repository, script))) return work({});
  const env = { KUBEWRIGHT_PREPARED: mkdtempSync(join(tmpdir(), "prepared-")) };
  try {
    return (await runJob(script, [join(toolsBin, "node"), script], { env, collect: true })) || (await work(env));
  } finally {
    rmSync(env.KUBEWRIGHT_PREPARED, { recursive: true, force: true });
  }
}

/** A job for the queue. In a lab that somebody else brought up, hosts may be theirs, and are not cleared. */
export function labJob(file, { collect, borrowed, distribution }) {
  const text = readFileSync(join(repository, file), "utf8");
  const needs = Object.keys(SHARED).filter((name) => SHARED[name].test(text));
  const title = distribution ? `${file} with ${distribution}` : file;
  async function run(lane) {
    const env = {
      PULUMI_BACKEND_URL: pathToFileURL(mkdtempSync(join(state, "stacks-"))).href,
      ...(distribution && { KUBEWRIGHT_DISTRIBUTION: distribution }),
    };
    const started = Date.now();
    const results = await collectResults((reporters) =>
      withPrepared(file, async (prepared) => {
        const options = { cwd: repository, env: { ...env, ...prepared }, lane, timeout: 25 * 60_000, capture: collect };
        const { status, stdout, stderr } = await exec(["node", ...reporters, file], options);
        console.log(`\n${title} took ${Math.round((Date.now() - started) / 1000)} s\n${stdout}${stderr}`);
        return status;
      }),
    );
    if (!borrowed) await call("clear", lane);
    return results;
  }
  return { title, needs, run };
}

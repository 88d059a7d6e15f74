import { mkdtempSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { call } from "../../test/lab/control.mjs";
import { exec } from "../../test/lab/index.mjs";
import { repository, state } from "../../test/lab/paths.mjs";

// Files run side by side in the one lab. Each has a lane, with addresses and host names of its own, and its own stacks.
// Faults and locked users in OpenStack can reach all of its projects, so the files that use it take turns.
const SHARED = { openstack: /lab\.openstack\(/ };

/** A job for the queue. In a lab that somebody else brought up, hosts may be theirs, and are not cleared. */
export function labJob(file, tally, { collect, borrowed, distribution }) {
  const text = readFileSync(join(repository, file), "utf8");
  const needs = Object.keys(SHARED).filter((name) => SHARED[name].test(text));
  const title = distribution ? `${file} with ${distribution}` : file;
  async function run(lane) {
    const env = {
      PULUMI_BACKEND_URL: pathToFileURL(mkdtempSync(join(state, "stacks-"))).href,
      ...(distribution && { KUBEWRIGHT_DISTRIBUTION: distribution }),
    };
    const started = Date.now();
    await tally.count(async (reporters) => {
      const options = { cwd: repository, env, lane, timeout: 15 * 60_000, capture: collect };
      const { status, stdout, stderr } = await exec(["node", ...reporters, file], options);
      console.log(`\n${title} took ${Math.round((Date.now() - started) / 1000)} s\n${stdout}${stderr}`);
      return status;
    });
    if (!borrowed) await call("clear", lane);
  }
  return { needs, run };
}

import { readFileSync } from "node:fs";
import { join } from "node:path";
import { call } from "../../test/lab/control.mjs";
import { exec } from "../../test/lab/index.mjs";
import { slotsOf } from "../../test/lab/network.mjs";
import { repository } from "../../test/lab/paths.mjs";

// Files run side by side in the one lab, each with a range of addresses. Of these things the lab has only one.
const SHARED = {
  "the first hosts": /\bpi-\d|\bboot\(|192\.168\.178\.\d\d/,
  "the channel server's log": /channels|"doctor"/,
  hetzner: /lab\.hetzner\(/,
  openstack: /lab\.openstack\(/,
};

/** A job for the queue. In a lab that somebody else brought up, hosts may be theirs, and are not cleared. */
export function labJob(file, tally, { collect, borrowed }) {
  const text = readFileSync(join(repository, file), "utf8");
  const needs = Object.keys(SHARED).filter((name) => SHARED[name].test(text));
  async function run(lane) {
    const [firstSlot, size] = slotsOf(borrowed || needs.includes("the first hosts") ? 0 : lane);
    const started = Date.now();
    await tally.count(async (reporters) => {
      const options = { cwd: repository, env: { KUBEWRIGHT_FIRST_SLOT: String(firstSlot) }, timeout: 15 * 60_000 };
      const { status, stdout, stderr } = await exec(["node", ...reporters, file], { ...options, capture: collect });
      console.log(`\n${file} took ${Math.round((Date.now() - started) / 1000)} s\n${stdout}${stderr}`);
      return status;
    });
    if (borrowed) return;
    await call("clear", firstSlot, size);
    if (needs.includes("hetzner")) await call("hetzner", "reset");
  }
  return { needs, run };
}

import { call } from "../../test/lab/control.mjs";
import { down, exec, isUp, up } from "../../test/lab/index.mjs";
import { repository } from "../../test/lab/paths.mjs";

const timeLimit = 15 * 60_000;
const usesCloud = (file) => /hetzner|clouds/.test(file);
const ownMachines = async () => (await call("list")).filter((host) => !host.isCloudServer).map((host) => host.id);

/**
 * Runs the files in one lab. A file spends much of its time waiting, so those on own machines and those on the cloud,
 * which share no name or address, go side by side. `first` runs before the cloud's, which are the fewer.
 */
export async function runLabTests(files, tally, first) {
  const borrowed = isUp();
  if (borrowed) console.log("Using the lab that is already up.");
  else await up({ temporary: true });
  let interrupted = false;
  for (const signal of ["SIGINT", "SIGTERM"]) process.on(signal, () => (interrupted = true));

  async function lane(some, clear) {
    for (const file of some) {
      if (interrupted) throw new Error("interrupted");
      const started = Date.now();
      await tally.count(async (reporters) => {
        const capture = files.length > 1;
        const command = ["node", "--test", ...reporters, file];
        const { status, stdout, stderr } = await exec(command, { cwd: repository, timeout: timeLimit, capture });
        console.log(`\n${file} took ${Math.round((Date.now() - started) / 1000)} s\n${stdout}${stderr}`);
        return status;
      });
      // In a borrowed lab, hosts may be someone else's.
      if (!borrowed) await clear();
    }
  }

  const lanes = await Promise.allSettled([
    lane(
      files.filter((file) => !usesCloud(file)),
      async () => call("remove", await ownMachines()),
    ),
    first().then(() => lane(files.filter(usesCloud), () => call("hetzner", "reset"))),
  ]);
  if (!borrowed) await down();
  for (const { status, reason } of lanes) if (status === "rejected") throw reason;
}

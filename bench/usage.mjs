// Samples what the processes of one Pulumi command, and of the hosts, use, from /proc.
import { readdirSync, readFileSync } from "node:fs";

const SAMPLE_MS = 200;
const TICKS_A_SECOND = 100;
const ROLES = { provider: /pulumi-resource-pulumi-nodejs/, program: /cmd\/run/, engine: /^pulumi\0/ };

const read = (path) => readFileSync(`/proc/${path}`, "utf8");
/** Ticks in user and in system mode, and then the same for the children that it has waited for. */
const timesIn = (stat) => stat.split(") ").at(-1).split(" ").slice(11, 15).map(Number);
const childrenOf = (pid) =>
  readdirSync(`/proc/${pid}/task`).flatMap((task) => read(`${pid}/task/${task}/children`).match(/\d+/g) ?? []);

/** What the processes of a host have used so far, those that have ended included. */
export async function cpuSecondsOf(host) {
  const { stdout } = await host.run("cat /proc/[0-9]*/stat");
  const ticks = stdout.split("\n").flatMap((line) => (line ? timesIn(line) : []));
  return ticks.reduce((total, value) => total + value, 0) / TICKS_A_SECOND;
}

/** `end` gives the CPU seconds of each role up to the last sample, and the provider's peak resident memory. */
export function watchUsage(root) {
  const cpu = {};
  let peakMiB;
  const sample = (pid) => {
    try {
      const command = read(`${pid}/cmdline`);
      const role = Object.keys(ROLES).find((name) => ROLES[name].test(command));
      const [user, system] = timesIn(read(`${pid}/stat`));
      if (role) cpu[role] = (user + system) / TICKS_A_SECOND;
      if (role === "provider") peakMiB = Number(/VmHWM:\s*(\d+)/.exec(read(`${pid}/status`))?.[1] / 1024) || peakMiB;
      else if (role !== "program" && (role || pid !== root)) childrenOf(pid).forEach(sample);
    } catch (error) {
      if (!["ENOENT", "ESRCH"].includes(error.code)) throw error;
    }
  };
  const timer = setInterval(() => sample(root), SAMPLE_MS);
  return {
    end() {
      clearInterval(timer);
      return { cpu, peakMiB };
    },
  };
}

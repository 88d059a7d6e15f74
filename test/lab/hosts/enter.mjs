import { capture } from "../command.mjs";
import { namespaceOf } from "../processes.mjs";

const env = { PATH: "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin", HOME: "/root", LANG: "C.UTF-8" };

/** Runs a bash script as root on the host whose init has this process id. */
export async function runOnHost(pid, script, { input, timeout } = {}) {
  for (const kind of ["user", "pid", "mnt", "net", "uts", "ipc", "cgroup"]) {
    const theirs = namespaceOf(pid, kind);
    if (!theirs || theirs === namespaceOf("self", kind)) {
      throw new Error(`refusing to run in process ${pid}: it has no ${kind} namespace of its own`);
    }
  }
  return capture("nsenter", ["--target", String(pid), "--all", "bash", "-c", script], { input, timeout, env });
}

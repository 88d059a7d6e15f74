// Every process of a lab lives under one cgroup of the lab's own. That is all that a host's systemd may write to,
// and it is how teardown finds what to end, whatever crashed before.
import { createHash } from "node:crypto";
import { existsSync, mkdirSync, readdirSync, readFileSync, rmdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { state } from "./paths.mjs";
import { signal } from "./processes.mjs";
import { waitFor } from "./wait.mjs";

export const machineIsUnified = existsSync("/sys/fs/cgroup/cgroup.controllers");

const name = `kubewright-lab-${createHash("sha256").update(state).digest("hex").slice(0, 8)}`;
const hierarchies = machineIsUnified ? ["/sys/fs/cgroup"] : ["/sys/fs/cgroup/unified", "/sys/fs/cgroup/systemd"];
const foldersOf = (group) => hierarchies.map((hierarchy) => join(hierarchy, name, group));

/** Returns the group's folders: the cgroup2 one, then on a hybrid machine the name=systemd one. */
export function createCgroup(group) {
  const folders = foldersOf(group);
  for (const folder of folders) mkdirSync(folder, { recursive: true });
  return folders;
}

/** On a unified machine, lets the children of `group` see the controllers that a node needs. */
export function offerMemoryController(group) {
  for (const parent of ["", group])
    writeFileSync(join(foldersOf(parent)[0], "cgroup.subtree_control"), "+cpu +cpuset +memory +pids");
}

/** Words to put before a command so that it runs in the group. */
export function inCgroup(group) {
  return ["sh", "-c", 'echo $$ >"$0/cgroup.procs" && exec "$@"', createCgroup(group)[0]];
}

function emptyAndRemove(folder) {
  try {
    for (const entry of readdirSync(folder, { withFileTypes: true })) {
      if (entry.isDirectory()) emptyAndRemove(join(folder, entry.name));
    }
    for (const pid of readFileSync(join(folder, "cgroup.procs"), "utf8").split("\n").map(Number)) {
      if (pid > 0 && pid !== process.pid) signal(pid, "SIGKILL");
    }
    rmdirSync(folder);
  } catch (error) {
    if (!["ENOENT", "EBUSY", "ENODEV"].includes(error.code)) throw error;
  }
  return !existsSync(folder);
}

/** Ends every process in the group and removes it; without an argument, the whole lab's. */
export async function removeCgroup(group = "") {
  for (const folder of foldersOf(group)) {
    await waitFor(`${folder} to empty`, () => emptyAndRemove(folder), { interval: 20 });
  }
}
